"""Cuts a stream of JPEG pictures apart, whatever lies between them."""

from protocol.errors import InputError

START, END = b"\xff\xd8\xff", b"\xff\xd9"
START_OF_SCAN = 0xDA
MAX_PICTURE_BYTES = 50_000_000


class Splitter:
    def __init__(self) -> None:
        self._bytes = bytearray()
        self._searched = 0  # for the end of the picture that the bytes start with

    def feed(self, chunk: bytes) -> list[bytes]:
        """The pictures that it completes."""
        self._bytes += chunk
        pictures = []
        while (start := self._bytes.find(START)) >= 0:
            del self._bytes[:start]
            self._searched = self._searched or self._past_headers()
            end = self._bytes.find(END, self._searched) if self._searched else -1
            if end < 0:
                self._searched = self._searched and max(self._searched, len(self._bytes) - 1)
                break
            pictures.append(bytes(self._bytes[: end + len(END)]))
            del self._bytes[: end + len(END)]
            self._searched = 0
        else:
            del self._bytes[: 1 - len(START)]
        if len(self._bytes) > MAX_PICTURE_BYTES:
            raise InputError(f"sends a picture of over {MAX_PICTURE_BYTES // 10**6} MB")
        return pictures

    def _past_headers(self) -> int:
        """They may hold a thumbnail, with an end of its own. 0 if they have not all come."""
        data, at = self._bytes, 2
        while at + 4 <= len(data):
            if data[at] != 0xFF or data[at + 1] == START_OF_SCAN:
                return at
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        return 0
