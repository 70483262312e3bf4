"""What is known of a camera over a saw line before a picture is looked at."""

from dataclasses import dataclass, field

from protocol.vocabulary import Scale

LINE_SCAN = 2.5  # the network learned from pixels that cover this many times more along the board than across it
TRAINED_MM = 0.27  # and about this much across it
FADING = 0.8  # of the votes so far, at each picture
MOST_MEMORY = 3  # log odds: what a picture clearly shows outweighs it


@dataclass
class Known:
    """Hand the same one in with each picture from a fixed camera: what is learned of that camera is kept here."""

    upright: bool | None = None  # whether the boards' length runs up the picture
    scale: Scale | None = None
    _size: tuple[int, ...] = field(default=(), init=False, repr=False, compare=False)
    _votes: float = field(default=0, init=False, repr=False, compare=False)

    def square_odds(self, width: int, height: int) -> float:
        """The log odds of square pixels, from the latest pictures of this size."""
        return min(max(self._votes, -MOST_MEMORY), MOST_MEMORY) if self._size == self._steady(width, height) else 0

    def note(self, width: int, height: int, square_odds: float) -> None:
        """What one picture showed, by itself."""
        size = self._steady(width, height)
        before = FADING * self._votes if size == self._size else 0
        self._size, self._votes = size, before + min(max(square_odds / MOST_MEMORY, -1), 1)

    def _steady(self, width: int, height: int) -> tuple[int, ...]:
        """The slabs of a moving board differ in length."""
        return (width, height) if self.upright is None else (width,) if self.upright else (height,)
