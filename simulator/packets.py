"""MQTT's framing, for links and crowds that have to handle its packets themselves."""

import asyncio

PUBLISH = 0x30


def packet(kind: int, body: bytes) -> bytes:
    length, left = bytearray(), len(body)
    while left or not length:
        left, digit = divmod(left, 128)
        length.append(digit | (128 if left else 0))
    return bytes([kind]) + length + body


def text(value: str) -> bytes:
    return len(encoded := value.encode()).to_bytes(2) + encoded


def publication(topic: str, payload: bytes) -> bytes:
    return packet(PUBLISH, text(topic) + payload)


async def read_packet(source: asyncio.StreamReader) -> tuple[bytes, bytes | None]:
    """All of it, and its payload if it is a message."""
    head = await source.readexactly(2)
    while head[-1] & 128:
        head += await source.readexactly(1)
    body = await source.readexactly(sum((byte & 127) << 7 * at for at, byte in enumerate(head[1:])))
    return head + body, body[2 + int.from_bytes(body[:2]) :] if head[0] == PUBLISH else None
