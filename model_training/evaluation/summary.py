"""An evaluation as plain text, in tables that fit 100 columns."""

from collections import Counter
from collections.abc import Iterator, Sequence

from model_training.evaluation.matching import Comparison
from model_training.evaluation.result import FALSE, FEW_LABELS, MISSED, Evaluation, Figures, Status

HEADINGS = "labelled", "found", "precision", "recall", "F1", "AP50", "Jaccard", "Dice", "boundary F"


def summary(evaluation: Evaluation) -> str:
    """The figures. It holds none of the user's own text."""
    return "\n\n".join("\n".join(lines) for part in (_head, _kinds, _totals, _cuts) if (lines := [*part(evaluation)]))


def confusion_table(evaluation: Evaluation) -> str:
    matrix = evaluation.confusion
    names = [name.replace("_", " ") for name in matrix[FALSE]]
    upper, lower = zip(*(name.rpartition(" ")[::2] for name in names), strict=True)
    rows = [
        [
            row.replace("_", " "),
            *("" if (row, column) == (FALSE, MISSED) else str(n or ".") for column, n in counts.items()),
        ]
        for row, counts in matrix.items()
    ]
    return "\n".join(_table([["found as >", *upper], ["labelled as", *lower], *rows]))


def mistakes_in(comparison: Comparison) -> str:
    counts = zip(comparison.mistakes, ("missed", "false", "of the wrong kind"), strict=True)
    refusal = f" (not judged: {comparison.look.unusable})" if comparison.look.unusable else ""
    return ", ".join(f"{count} {name}" for count, name in counts if count) + refusal


def _head(evaluation: Evaluation) -> Iterator[str]:
    yield (
        f"The {evaluation.subject} model, version {evaluation.model_version}, on {evaluation.pictures} "
        f"picture{'s' * (evaluation.pictures != 1)}, at a confidence of {evaluation.threshold:g} or more."
    )
    causes = Counter(map(str, evaluation.refused.values())) + Counter(unreadable=len(evaluation.unreadable))
    if causes:
        listed = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
        yield f"Not judged: {listed}. Their labels count as missed."


def _kinds(evaluation: Evaluation) -> Iterator[str]:
    rows = {kind.label: figures for kind, figures in evaluation.kinds.items()}
    if len(rows) > 1:
        rows |= {"all known kinds": evaluation.overall, "any kind": evaluation.any_kind}
    few = [
        name for name, figures in rows.items() if figures.status is Status.MEASURED and figures.labelled < FEW_LABELS
    ]
    heading, *lines = _table([["", *HEADINGS], *([name + " *" * (name in few), *_cells(rows[name])] for name in rows)])
    yield heading
    for line, figures in zip(lines, rows.values(), strict=True):
        yield line if figures.status is Status.MEASURED else f"{line}  {figures.status}"
    if few:
        yield f"* Under {FEW_LABELS} labels: too few to rely on."


def _cells(figures: Figures) -> list[str]:
    shares = [figures.precision, figures.recall, figures.f1, figures.ap50]
    shares += figures.jaccard, figures.dice, figures.boundary_f
    measured = figures.status is Status.MEASURED
    return [str(figures.labelled), str(figures.found), *(_share(share) if measured else "" for share in shares)]


def _totals(evaluation: Evaluation) -> Iterator[str]:
    rare = [
        kind.label
        for kind, of in evaluation.kinds.items()
        if of.ap50 is not None and kind not in evaluation.map50_kinds
    ]
    yield f"mAP50: {_share(evaluation.map50)}" + f" (without {', '.join(rare)})" * bool(rare)
    yield f"Picture accuracy (is there anything on it?): {_share(evaluation.picture_accuracy)}"
    if evaluation.count_error is not None:
        yield f"Count error: {evaluation.count_error:.1%}"
    if evaluation.best_threshold is not None:
        yield f"Best threshold on these pictures: {evaluation.best_threshold:g}, for an F1 of {evaluation.best_f1:.3f}"


def _cuts(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.cuts:
        rows = [[cut, *map(_share, (of.jaccard, of.dice, of.boundary_f))] for cut, of in evaluation.cuts.items()]
        yield from _table([["outline cut", *HEADINGS[-3:]], *rows])
        yield f"The better cut is {evaluation.best_cut}; the model uses {evaluation.cut}."


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip() for name, *cells in rows
    ]
