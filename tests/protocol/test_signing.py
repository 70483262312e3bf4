from hypothesis import given
from hypothesis import strategies as st

from protocol import signing

KEY, TOPIC = bytes(range(32)), "tw/1/cam/up"


@given(st.binary(max_size=300), st.data())
def test_a_signed_body_comes_back_and_any_flipped_bit_is_caught(body, data):
    payload = bytearray(signing.sign(KEY, TOPIC, body))
    assert signing.verify(KEY, TOPIC, bytes(payload)) == body
    payload[data.draw(st.integers(0, len(payload) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    assert signing.verify(KEY, TOPIC, bytes(payload)) is None


def test_a_signature_holds_for_one_key_one_node_and_one_direction():
    payload = signing.sign(KEY, TOPIC, b"report")
    assert signing.verify(bytes(32), TOPIC, payload) is None
    assert signing.verify(KEY, "tw/1/other/up", payload) is None
    assert signing.verify(KEY, "tw/1/cam/down", payload) is None


def test_short_and_oversized_payloads_are_refused():
    assert signing.verify(KEY, TOPIC, b"") is None
    assert signing.verify(KEY, TOPIC, signing.sign(KEY, TOPIC, b"")[:-1]) is None
    assert signing.verify(KEY, TOPIC, signing.sign(KEY, TOPIC, bytes(2 * 1024 * 1024))) is None
