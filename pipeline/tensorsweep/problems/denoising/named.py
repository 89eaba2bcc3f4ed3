"""Each named image as a source of its own."""

from tensorsweep.problems.denoising.sources import Options


class House(Options):
    """The talk's House, 256×256 in colour. It is downloaded on first use."""

    named = "house"


class Castle(Options):
    """The talk's Castle, 481×321 in colour. It is downloaded on first use."""

    named = "castle"


class Mushroom(Options):
    """The talk's Mushroom, 481×321 in colour. It is downloaded on first use."""

    named = "mushroom"


class Astronaut(Options):
    """scikit-image's astronaut, 512×512 in colour."""

    named = "astronaut"


class Chelsea(Options):
    """scikit-image's cat, 300×451 in colour."""

    named = "chelsea"


class Coffee(Options):
    """scikit-image's cup of coffee, 400×600 in colour."""

    named = "coffee"


class Rocket(Options):
    """scikit-image's rocket, 427×640 in colour."""

    named = "rocket"
