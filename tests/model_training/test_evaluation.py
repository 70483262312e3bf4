import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from edge_node import picture
from edge_node.vision.model import Description, Model
from edge_node.vision.pipeline import Pipeline
from model_training.evaluation import evaluate, summary
from model_training.evaluation.examiner import examined
from model_training.evaluation.result import Status
from model_training.evaluation.scoring import score
from model_training.folders.read import read_folder
from model_training.labelled import Label, Labelled
from protocol.vocabulary import Box, Finding, Kind, Look, Subject

CRACK, RESIN, PITH = Kind.CRACK, Kind.RESIN, Kind.PITH
MODEL = Description(
    subject="board", version=1, kinds=(CRACK, RESIN, PITH), threshold=0.5, width=32, height=32, timber_px=32
)
A, B, C, D = (Box(left, 10, 20, 20) for left in (0, 25, 50, 75))


def filled(kind, box):
    return Label(kind, box, np.ones((box.height, box.width), bool))


def outlined(kind, box, confidence=0.9):
    left, top, right, bottom = box.left, box.top, box.right - 1, box.bottom - 1
    return Finding(kind, confidence, box, ((left, top), (right, top), (right, bottom), (left, bottom)))


def scored(*pictures, side=100, other_cut=None):
    """From pairs of labels, in a frame of 100 x 100, and findings, in a picture of `side`."""
    steps = []
    for number, (labels, findings) in enumerate(pictures):
        faint = Look(Subject.BOARD, side, side, findings=tuple(findings))
        look = replace(faint, findings=tuple(found for found in findings if found.confidence >= 0.5))
        cuts = {"fixed": look, "otsu": replace(look, findings=other_cut or look.findings)}
        steps.append(examined(Labelled(Path(f"{number}.jpg"), 100, 100, tuple(labels)), look, faint, cuts))
    return score(MODEL, 0.5, steps, worst=2)


def test_each_label_and_finding_has_one_place_in_the_figures_and_the_matrix():
    labels = Label(CRACK, A), Label(CRACK, B), Label(RESIN, C)
    findings = Finding(CRACK, 0.9, A), Finding(CRACK, 0.8, A), Finding(RESIN, 0.7, B), Finding(CRACK, 0.6, D)
    evaluation = scored((labels, findings), ((), ()), ((), findings[:1]))
    crack = evaluation.kinds[CRACK]
    assert (crack.precision, crack.recall, crack.f1, crack.ap50) == approx((1 / 4, 1 / 2, 1 / 3, 51 / 101))
    assert (evaluation.overall.right, evaluation.any_kind.right) == (1, 2)
    assert evaluation.picture_accuracy == approx(2 / 3)
    assert evaluation.confusion == {
        "crack": {"crack": 1, "resin": 1, "missed": 0},
        "resin": {"crack": 0, "resin": 0, "missed": 1},
        "false": {"crack": 3, "resin": 0, "missed": 0},
    }
    assert [(bad.truth.picture.stem, bad.mistakes) for bad in evaluation.worst] == [("0", (1, 2, 1)), ("2", (0, 1, 0))]


def test_what_cannot_be_measured_has_no_figure():
    evaluation = scored(([Label(CRACK, A), Label(Kind.ROT, B)], [outlined(CRACK, A), outlined(RESIN, C)]))
    kinds = evaluation.kinds
    assert (kinds[RESIN].status, kinds[RESIN].found, kinds[RESIN].precision) == (Status.NO_LABELS, 1, None)
    assert (kinds[Kind.ROT].status, kinds[Kind.ROT].labelled, kinds[Kind.ROT].recall) == (Status.NOT_KNOWN, 1, None)
    assert (kinds[CRACK].f1, kinds[CRACK].dice, evaluation.map50) == (1, None, 1)
    assert (evaluation.overall.precision, evaluation.overall.recall, evaluation.any_kind.recall) == (0.5, 1, 0.5)
    rows = {line.split()[0]: line for line in summary(evaluation).splitlines() if line}
    assert rows["rot"].endswith("not known to the model") and rows["pith"].endswith("no labels")


def test_a_folder_of_clear_wood_still_shows_false_findings():
    evaluation = scored(((), [outlined(CRACK, A)]), ((), ()))
    assert (evaluation.overall.found, evaluation.picture_accuracy) == (1, 0.5)
    assert (evaluation.map50, evaluation.best_threshold, evaluation.best_cut) == (None, None, None)


def test_a_rare_kind_does_not_sway_the_mean():
    evaluation = scored(*[([Label(CRACK, A)], ())] * 10, ([Label(PITH, A)], [Finding(PITH, 0.9, A)]))
    assert (evaluation.kinds[PITH].ap50, evaluation.map50) == (1, 0)


def test_the_best_threshold_parts_right_findings_from_false_ones():
    findings = Finding(CRACK, 0.9, A), Finding(CRACK, 0.3, B), Finding(CRACK, 0.2, C)
    evaluation = scored(([Label(CRACK, A), Label(CRACK, B)], findings))
    assert (evaluation.overall.recall, evaluation.best_threshold, evaluation.best_f1) == (0.5, 0.3, 1)


def test_outline_figures_count_pixels_and_the_closer_cut_wins():
    half = Box(0, 10, 10, 20)
    evaluation = scored(([filled(CRACK, A)], [outlined(CRACK, half)]), other_cut=(outlined(CRACK, A),))
    # Within 1.06 pixels: 40 of the half's 56 edge pixels, and 40 of the square's 76.
    crack = evaluation.kinds[CRACK]
    assert (crack.jaccard, crack.dice, crack.boundary_f) == approx((1 / 2, 2 / 3, 2 * 40 / (56 + 76)))
    assert (evaluation.best_cut, evaluation.cuts["otsu"].boundary_f) == ("otsu", 1)


def test_an_outline_is_not_faulted_where_only_a_box_was_labelled():
    both = [outlined(CRACK, A), outlined(CRACK, C)]
    assert scored(([filled(CRACK, A), Label(CRACK, C)], both)).kinds[CRACK].dice == 1
    assert scored(([filled(CRACK, A)], both)).kinds[CRACK].dice == approx(2 / 3)


def test_labels_may_have_another_size_than_their_picture():
    crack = scored(([filled(CRACK, B)], [outlined(CRACK, Box(75, 30, 60, 60))]), side=300).kinds[CRACK]
    assert (crack.f1, crack.dice) == (1, 1)


@pytest.fixture(scope="module")
def scorer(material):
    return runpy.run_path(str(material / "tools/score.py"))


def as_inspected(path, look):
    findings = [{name: getattr(found, name) for name in Finding.__slots__[:5]} for found in look.findings]
    return json.loads(
        json.dumps({"image": str(path), "width": look.width, "height": look.height, "findings": findings})
    )


KINDS = st.sampled_from([CRACK, RESIN])
BOXES = st.builds(Box, *[st.integers(0, 3)] * 2, *[st.integers(4, 9)] * 2)
SHARES = st.integers(1, 10).map(lambda tenths: tenths / 10)
FINDINGS = st.builds(Finding, KINDS, SHARES, BOXES, st.just(()), st.dictionaries(KINDS, SHARES))


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.lists(st.builds(Label, KINDS, BOXES), max_size=4), st.lists(FINDINGS, max_size=5)),
        min_size=1,
        max_size=3,
    )
)
def test_any_findings_score_as_with_the_independent_scorer(scorer, pictures):
    evaluation = scored(*pictures)
    truth = [[(label.kind, np.divide(label.box, 100)) for label in labels] for labels, _ in pictures]
    results = [as_inspected("a", Look(Subject.BOARD, 100, 100, findings=findings)) for _, findings in pictures]
    ranked = [scorer["findings_in"](result, True) for result in results]
    sure = [[found for found in scorer["findings_in"](result) if found[2] >= 0.5] for result in results]
    for kind in (CRACK, RESIN):
        rows, labelled = scorer["match"](truth, sure, [kind])
        ap50 = scorer["average_precision"](*scorer["match"](truth, ranked, [kind])) if labelled else None
        figures = evaluation.kinds[kind]
        assert (figures.labelled, figures.found, figures.right) == (labelled, len(rows), rows[:, 1].sum())
        assert figures.ap50 == approx(ap50, abs=0.011)  # a recall may round across one of the 101 steps there
        assert sum(evaluation.confusion.get(kind, {}).values()) == labelled


def test_photographs_score_as_with_inspect_and_the_independent_scorer(material, scorer, tmp_path):
    source = material / "data/boards"
    (tmp_path / "classes.txt").symlink_to(source / "classes.txt")
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
        for path in sorted((source / "val" / part).iterdir())[::70]:
            (tmp_path / part / path.name).symlink_to(path)
    model, pictures = Model.load(Subject.BOARD), read_folder(tmp_path, Subject.BOARD)

    def theirs(least=None, **changes):
        pipeline = Pipeline(
            replace(model, description=model.description.model_copy(update=changes)), least, unknowns=False
        )
        looks = [as_inspected(each.picture, pipeline(picture.load(each.picture))) for each in pictures]
        return scorer["score"](tmp_path, looks)

    ours, usual, faint = evaluate(model, pictures, threads=2), theirs(), theirs(0.01)
    assert (ours.overall.f1, ours.any_kind.f1, ours.picture_accuracy) == approx(
        (usual["f1"], usual["f1_any_kind"], usual["picture_accuracy"]), abs=1e-4
    )
    assert {f"ap50_{kind}": of.ap50 for kind, of in ours.kinds.items() if of.ap50 is not None} == approx(
        {name: value for name, value in faint.items() if name.startswith("ap50_")}, abs=1e-3
    )
    assert ours.cuts["fixed"] != ours.cuts["otsu"]
    for cut, outlines in ours.cuts.items():
        assert outlines.dice == approx(theirs(outline_cut=cut)["outline_dice"], abs=2e-4)
