import warnings

shrinkage = 1


def complain(how):
    if how == "error":
        raise ValueError("something is amiss")
    warnings.warn("something is amiss", stacklevel=1)
