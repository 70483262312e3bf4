"""Topics, and the signature that every message carries in both directions."""

import hashlib
import hmac
import re
import secrets
from base64 import b64decode

MQTT_PORT, MQTT_TLS_PORT = 1883, 8883
KEY_BYTES = 32
TAG_BYTES = 16
MAX_MESSAGE_BYTES = 2 * 1024 * 1024
MAX_MODEL_BYTES = 100_000_000
MODEL_PART_BYTES, MOST_PARTS_WANTED = 32 * 1024, 8
MAX_LISTED = 100  # runs or ranges, in a heartbeat or its answer
LONGEST_PAUSE_MS = 10_000  # that a receipt may ask for

# No / + or #, which would change the meaning of a topic.
NODE_NAME = re.compile(r"\w[\w.-]{0,63}")
NODE_NAME_RULE = "1 to 64 letters, digits, '_', '.' or '-', not starting with '.' or '-'"


def up_topic(node: str) -> str:
    return f"tw/1/{node}/up"


def down_topic(node: str) -> str:
    return f"tw/1/{node}/down"


def node_of(topic: str) -> str:
    return topic.split("/")[2]


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def new_id() -> int:
    """For a stream, run, boot or epoch: random, positive and within a signed 64-bit field."""
    return 1 + secrets.randbelow(2**63 - 1)


def broker_password(key: bytes) -> str:
    """Derived, so that a node has one secret and a broker never learns the signing key."""
    return hmac.digest(key, b"broker login", "sha256").hex()


def next_key(key: bytes, salt: bytes) -> bytes:
    """Neither one who has only the old key nor one who only listens can know it."""
    return hmac.digest(key, b"next key" + salt, "sha256")


def id_of(content: bytes) -> int:
    """Like `new_id`, but the same for the same content."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1 or 1


def fingerprint(pem: str) -> bytes:
    """Of a certificate, however its lines are broken."""
    return hashlib.sha256(b64decode(re.sub("-----.*?-----", "", pem))).digest()


def tag(key: bytes, topic: str, body: bytes) -> bytes:
    return hmac.digest(key, topic.encode() + b"\0" + body, "sha256")[:TAG_BYTES]


def sign(key: bytes, topic: str, body: bytes) -> bytes:
    return body + tag(key, topic, body)


def verify(key: bytes, topic: str, payload: bytes) -> bytes | None:
    """The body, or None unless the holder of `key` signed it for this topic."""
    if len(payload) > MAX_MESSAGE_BYTES:
        return None
    body = payload[:-TAG_BYTES]
    return body if hmac.compare_digest(sign(key, topic, body), payload) else None
