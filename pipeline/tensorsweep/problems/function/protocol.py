"""A function makes its own data, so every parameter is its own and an instance is empty."""

from tensorsweep.problems.api import Context, Instance, Protocol, Source


class NoData(Source):
    """The function draws its own."""

    def instance(self, context: Context) -> Instance:
        return Instance(train=())


class Call(Protocol):
    """`fit()` calls the function, and keeps its dict as `returned_`."""
