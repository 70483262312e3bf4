"""The names that people give to tokens, lines and piles."""

from unicodedata import normalize

from protocol.errors import SetupError

MAX_LENGTH = 100


class Conflict(SetupError):
    """The name is taken, or the thing is in use."""


class NotFound(SetupError):
    pass


def tidied(text: str) -> str:
    """An accent can be typed in two ways, and a space in many."""
    return " ".join(normalize("NFC", text).split())


def plain(name: str) -> str:
    """By which names are compared."""
    return tidied(name).casefold()


def checked_name(name: str, what: str) -> str:
    name = tidied(name)
    if not 0 < len(name) <= MAX_LENGTH or not name.isprintable():
        raise SetupError(f"the name of a {what} must be 1 to {MAX_LENGTH} printable characters")
    return name
