"""Adds up the pictures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import fmean

from edge_node.vision.model import Description
from model_training.evaluation.examiner import Examined
from model_training.evaluation.matching import Claim, Comparison
from model_training.evaluation.outlines import Cover
from model_training.evaluation.ranking import average_precision, best_threshold, f1
from model_training.evaluation.result import FALSE, FEW_LABELS, MISSED, Evaluation, Figures, Outlines, Status
from protocol.vocabulary import Kind, Subject


def score(model: Description, threshold: float, pictures: Sequence[Examined], worst: int) -> Evaluation:
    comparisons = [picture.comparison for picture in pictures]
    labelled = Counter(label.kind for comparison in comparisons for label in comparison.truth.labels)
    claims = _by_kind(claim for comparison in comparisons for claim in comparison.claims())
    ranked = _by_kind(claim for picture in pictures for claim in picture.ranked)
    known = [kind for kind in Kind if kind in model.kinds or claims[kind]]

    def cover(kinds: Sequence[Kind | None], cut: str = model.outline_cut) -> Cover:
        by_kind = (covers for picture in pictures for used, covers in picture.covers.items() if used == cut)
        return Cover.total(covers[kind] for covers in by_kind for kind in kinds if kind in covers)

    def figures(kinds: Sequence[Kind | None], labels: int, ap50: float | None) -> Figures:
        return _figures([claim for kind in kinds for claim in claims[kind]], labels, ap50, cover(kinds).figures())

    ap50 = {kind: average_precision(ranked[kind], labelled[kind]) for kind in known if labelled[kind]}
    averaged = tuple(kind for kind in ap50 if labelled[kind] >= FEW_LABELS) or tuple(ap50)
    map50 = fmean(ap50[kind] for kind in averaged) if averaged else None
    every, of_known = labelled.total(), sum(labelled[kind] for kind in known)
    faint = [claim for picture in pictures for claim in picture.faint if claim.kind in known]
    best, best_f1 = best_threshold(faint, of_known, threshold) or (None, None)
    compared = len(pictures[0].covers) > 1 and cover([None]).labelled
    cuts = {cut: cover([None], cut).figures() for cut in sorted(pictures[0].covers) if compared}
    kinds = {kind: figures([kind], labelled[kind], ap50.get(kind)) for kind in known} | {
        kind: Figures(Status.NOT_KNOWN, labelled[kind], 0, 0) for kind in Kind if labelled[kind] and kind not in known
    }
    return Evaluation(
        subject=model.subject,
        model_version=model.version,
        threshold=threshold,
        pictures=len(pictures),
        refused={each.truth.picture: each.look.unusable for each in comparisons if each.look.unusable},
        unreadable={picture.comparison.truth.picture: picture.error for picture in pictures if picture.error},
        kinds=kinds,
        overall=figures(known, of_known, map50),
        any_kind=figures([None], every, average_precision(ranked[None], every) if every else None),
        map50=map50,
        map50_kinds=averaged,
        picture_accuracy=fmean(bool(each.truth.labels) == bool(each.look.findings) for each in comparisons),
        count_error=sum(map(_miscount, comparisons)) / of_known if model.subject is Subject.PILE and of_known else None,
        confusion=_confusion(
            comparisons, [kind for kind, of_kind in kinds.items() if of_kind.labelled + of_kind.found]
        ),
        best_threshold=best,
        best_f1=best_f1,
        cut=model.outline_cut if cuts else None,
        cuts=cuts,
        best_cut=max(cuts, key=lambda cut: (cuts[cut].dice, cut == model.outline_cut), default=None),
        worst=_worst([picture.comparison for picture in pictures if not picture.error], worst),
    )


def _by_kind(claims: Iterable[Claim]) -> defaultdict[Kind | None, list[Claim]]:
    by_kind = defaultdict(list)
    for claim in claims:
        by_kind[claim.kind].append(claim)
    return by_kind


def _miscount(comparison: Comparison) -> int:
    return abs((comparison.look.log_count or 0) - sum(label.kind is Kind.LOG_END for label in comparison.truth.labels))


def _figures(claims: Sequence[Claim], labelled: int, ap50: float | None, outlines: Outlines) -> Figures:
    found, right = len(claims), sum(claim.right for claim in claims)
    if not labelled:
        return Figures(Status.NO_LABELS, labelled, found, right)
    shares = right / found if found else None, right / labelled, f1(right, found, labelled)
    return Figures(Status.MEASURED, labelled, found, right, *shares, ap50, **asdict(outlines))


def _confusion(comparisons: Sequence[Comparison], kinds: Sequence[Kind]) -> dict[str, dict[str, int]]:
    counts = Counter(
        (label.kind if label else FALSE, finding.kind if finding else MISSED)
        for comparison in comparisons
        for label, finding in comparison.pairs
    )
    return {row: {column: counts[row, column] for column in (*kinds, MISSED)} for row in (*kinds, FALSE)}


def _worst(comparisons: Sequence[Comparison], count: int) -> tuple[Comparison, ...]:
    """By their number of mistakes; among equals, by what was missed, which a grade suffers from most."""
    faulty = [comparison for comparison in comparisons if any(comparison.mistakes)]
    return tuple(sorted(faulty, key=lambda each: (-sum(each.mistakes), -each.mistakes.missed))[:count])
