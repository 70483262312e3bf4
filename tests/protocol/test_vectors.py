"""The vectors in docs/protocol.md were made with protoc and OpenSSL, not with this code."""

import re
from pathlib import Path

import pytest
from google.protobuf import text_encoding, text_format

from aggregator.store.tables import nodes, site
from protocol import codec, signing
from protocol import wire_pb2 as wire
from tests.support.bench import Bench

MANUAL = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
KEY = bytes.fromhex(re.search(r"\| Key \| `(\w+)`", MANUAL)[1])
VECTORS = {
    title: (kind, fields, bytes.fromhex(body), bytes.fromhex(tag))
    for title, kind, fields, body, tag in re.findall(
        r"### ([^\n]+)\n\n```text\n(\w+)\n(.*?)\nbody:([\s0-9a-f]+)(?:tag:([\s0-9a-f]+))?```", MANUAL, re.DOTALL
    )
}
BOARD = VECTORS["A board with one dead knot"][2]


def payload(title):
    return b"".join(VECTORS[title][2:])


def test_the_broker_password():
    assert f"| Broker password | `{signing.broker_password(KEY)}` |" in MANUAL


@pytest.mark.parametrize("title", VECTORS)
def test_fields_bytes_and_tag_agree(title):
    kind, fields, body, _ = VECTORS[title]
    fields = fields.replace("REPORT_ABOVE", f'"{text_encoding.CEscape(BOARD, as_utf8=False)}"')
    assert text_format.Parse(fields, getattr(wire, kind)()).SerializeToString() == body
    if kind == "Report":
        report, look = codec.parse_report(body)
        report.ClearField("captured")
        report.ClearField("picture")
        assert codec.to_report(look) == report
    else:
        assert signing.sign(KEY, "tw/1/cam/up" if kind == "Uplink" else "tw/1/cam/down", body) == payload(title)


def test_the_aggregator_answers_as_the_manual_says(tmp_path):
    bench = Bench(tmp_path)
    with bench.database:
        bench.enrol("cam")
        bench.keys["cam"] = KEY
        with bench.database.writing() as db:
            db.execute(nodes.update().values(key=KEY))
            db.execute(site.update().values(epoch=42))
        for sent, expected in (("Heartbeat", "Its answer"), ("That report, sent", "Its receipt")):
            assert [each.SerializeToString() for each in bench.deliver("cam", payload(sent))] == [VECTORS[expected][2]]
        (board,) = bench.boards().items
        assert (board.grade.name, board.findings[0].outline) == ("1", ((250, 121), (357, 125), (307, 157)))
