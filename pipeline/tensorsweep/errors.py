"""The errors whose message is meant for the user."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the likely fix."""


class MissingDataError(InputError):
    """A file or named dataset is not on this machine. The message says how to get it."""


class InfeasibleError(ValueError):
    """Well-formed parameters that are impossible for this data, such as a rank above a size."""


class DivergedError(ArithmeticError):
    """A fit left the finite numbers."""


class PluginWarning(UserWarning):
    """What the report should say of a plug-in's run, though the run stands."""


class SweepError(RuntimeError):
    """A sweep cannot go on, for a reason outside any one run."""
