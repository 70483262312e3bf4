import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import codec
from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import Box, Finding, Kind, Look, Subject, Unusable
from tests.support.bench import board_look, pile_look

ROOT = Path(__file__).parents[2]
KNOT = Finding(Kind.LIVE_KNOT, 0.5, Box(60, 10, 20, 20))

chances = st.integers(0, 1000).map(lambda thousandths: thousandths / 1000)
findings = st.builds(
    Finding,
    st.sampled_from(Kind),
    chances,
    st.builds(Box, st.integers(0, 300), st.integers(0, 1000), st.integers(1, 300), st.integers(1, 1000)),
    st.lists(st.tuples(st.integers(0, 599), st.integers(0, 1999)), max_size=32).map(tuple),
    st.dictionaries(st.sampled_from(Kind), chances, max_size=2),
)
looks = st.one_of(
    st.lists(findings, max_size=6).map(lambda found: board_look(*found)),
    st.integers(0, 20).map(pile_look),
    st.builds(Look, st.sampled_from(Subject), st.just(640), st.just(480), st.sampled_from(Unusable)),
)


@given(looks)
def test_a_look_survives_the_wire(look):
    assert codec.parse_report(codec.to_report(look).SerializeToString())[1] == look


def test_a_kind_or_reason_from_a_later_version_reads_as_unknown():
    report = codec.to_report(board_look(KNOT))
    report.findings[0].kind = 99
    assert codec.parse_report(report.SerializeToString())[1].findings[0].kind is Kind.UNKNOWN
    report.unusable = 99
    assert codec.parse_report(report.SerializeToString())[1].unusable is Unusable.OTHER


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda report: report.ClearField("board"), "neither a board nor a pile"),
        (lambda report: report.ClearField("width"), "0 x 2000 pixels"),
        (lambda report: report.ClearField("looked_for"), "looked_for"),
        (lambda report: report.board.box.append(1), "four numbers"),
        (lambda report: report.findings.add(box=[590, 0, 20, 20]), "outside the picture"),
        (lambda report: report.findings[0].outline.append(1), "outline"),
        (lambda report: report.findings[0].alternatives.extend([1, 1001]), "confidence"),
        (lambda report: report.captured.MergeFrom(wire.Clock(monotonic_ms=-1)), "monotonic_ms"),
        (lambda report: report.findings.extend([report.findings[0]] * 2000), "over 2000 findings"),
    ],
)
def test_an_impossible_report_is_refused_with_its_cause(spoil, cause):
    report = codec.to_report(board_look(KNOT))
    spoil(report)
    with pytest.raises(UnreadableReport, match=cause):
        codec.parse_report(report.SerializeToString())


def test_the_generated_code_is_current(tmp_path):
    pytest.importorskip("grpc_tools")
    outputs = [f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, "protocol/wire.proto"], cwd=ROOT, check=True
    )
    for name in ("protocol/wire_pb2.py", "protocol/wire_pb2.pyi"):
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), "run `make proto`"
