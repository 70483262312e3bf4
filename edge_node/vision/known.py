"""What is known of a camera over a saw line before a picture is looked at."""

from dataclasses import dataclass

from protocol.vocabulary import Scale


@dataclass
class Known:
    """Hand the same one in with each picture from a fixed camera: what is learned of that camera is kept here."""

    upright: bool | None = None  # whether the boards' length runs up the picture
    scale: Scale | None = None
