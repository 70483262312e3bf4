import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import codec
from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import Box, Condition, Crack, Finding, Framing, Kind, Look, Subject, Surface, Unusable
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
hundredths = st.integers(0, 100).map(lambda number: number / 100)
boxes = st.builds(Box, st.integers(0, 3000), st.integers(0, 2000), st.integers(1, 900), st.integers(1, 900))


@st.composite
def conditions(draw):
    crack, surface = draw(st.sampled_from(Crack)), draw(st.sampled_from(Surface))
    cracked = (0, 0) if crack is Crack.NONE else (draw(hundredths), draw(st.integers(0, 255)) / 1000)
    oxidised = (0, 0) if surface is Surface.FRESH else (draw(hundredths), draw(st.integers(0, 0xFFFF)))
    return Condition(crack, surface, draw(st.booleans()), *cracked, *oxidised, draw(st.integers(0, 255)))


def pile_of(ends, framing):
    in_order = tuple(sorted(ends, key=lambda end: (end.layer or 0, end.box)))
    return Look(Subject.PILE, 4000, 3000, None, in_order, None, frozenset({Kind.LOG_END}), 1, framing)


ends = st.builds(
    Finding,
    st.just(Kind.LOG_END),
    hundredths,
    boxes,
    layer=st.none() | st.integers(1, 300),
    condition=st.none() | conditions(),
)
framings = st.builds(
    Framing,
    st.integers(0, 2**32 - 1),
    st.tuples(st.integers(-99, 99), st.integers(-99, 99)),
    st.lists(boxes, max_size=2).map(tuple),
    st.sampled_from([(), ((10.5, 20.1), (60, 20), (60, 70), (10, 70.9))]),
)
looks = st.one_of(
    st.lists(findings, max_size=6).map(lambda found: board_look(*found)),
    st.builds(pile_of, st.lists(ends, max_size=8), framings),
    st.builds(Look, st.sampled_from(Subject), st.just(640), st.just(480), st.sampled_from(Unusable)),
)


@given(looks)
def test_a_look_survives_the_wire(look):
    assert codec.parse_report(codec.to_report(look).SerializeToString())[1] == look


@given(findings)
def test_an_outline_from_the_wire_reads_as_the_tuple_of_its_points(finding):
    (back,) = codec.parse_report(codec.to_report(board_look(finding)).SerializeToString())[1].findings
    got, sent = back.outline, finding.outline
    assert (len(got), tuple(got), got[-1:], repr(got)) == (len(sent), sent, sent[-1:], repr(sent))
    assert got != (*sent, (0, 0))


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


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pile: pile.ends.boxes.pop(), "same number of ends"),
        (lambda pile: pile.ends.layers.extend([1, 2**31]), "same number of ends"),
        (lambda pile: pile.ends.boxes.__setitem__(0, -1), "outside the picture"),
        (lambda pile: setattr(pile.ends, "confidences", b"\xff\0"), "confidence"),
        (lambda pile: pile.sway.extend([0, 9999]), "sway"),
        (lambda pile: pile.hidden.append(1), "hidden"),
        (lambda pile: pile.marker.append(1), "marker"),
    ],
)
def test_an_impossible_pile_is_refused_with_its_cause(spoil, cause):
    report = codec.to_report(pile_look(2))
    spoil(report.pile)
    with pytest.raises(UnreadableReport, match=cause):
        codec.parse_report(report.SerializeToString())


def test_a_state_from_a_later_version_reads_as_not_judged():
    report = codec.to_report(pile_look(2))
    report.pile.ends.states = bytes([1, 19])
    first, second = codec.parse_report(report.SerializeToString())[1].findings
    assert (first.condition.surface, second.condition) == (Surface.FRESH, None)


def test_the_generated_code_is_current(tmp_path):
    pytest.importorskip("grpc_tools")
    outputs = [f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, "protocol/wire.proto"], cwd=ROOT, check=True
    )
    for name in ("protocol/wire_pb2.py", "protocol/wire_pb2.pyi"):
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), "run `make proto`"
