"""Passwords are stored as a salt and their scrypt hash."""

import hashlib
import hmac
import secrets
from threading import Lock
from typing import Annotated
from unicodedata import normalize

from pydantic import Field

SALT_BYTES = 16
SHORTEST, LONGEST = 10, 200

Password = Annotated[str, Field(min_length=SHORTEST, max_length=LONGEST)]

_hashing = Lock()  # each takes 32 MB and a core


def hashed(password: str, salt: bytes | None = None) -> bytes:
    salt, typed = salt or secrets.token_bytes(SALT_BYTES), normalize("NFKC", password).encode(errors="replace")
    with _hashing:
        return salt + hashlib.scrypt(typed, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)


def matches(password: str, stored: bytes | None) -> bool:
    """It takes as long without a stored one, so that the time does not tell which names exist."""
    return hmac.compare_digest(hashed(password, stored and stored[:SALT_BYTES]), stored or b"")
