"""Quality models and their results, as a terminal shows them."""

from aggregator.quality.model import Model, figure
from aggregator.quality.plot import WORDS
from aggregator.quality.predicting import Piece, Prediction
from timberwatch.console import printable, say, table


def print_model(model: Model, own: Prediction | None) -> None:
    if own:
        _print_pieces(own)
        print()
    rows = [[it.name, it.unit, figure(it.low), figure(it.high), f"{it.weight:.2f}"] for it in model.inputs]
    table(["input", "unit", "from", "to", "weight in the average"], rows, words=2)
    if (target := model.target) and (validation := model.cross_validation):
        print(printable(f"{target.name} of {model.pieces:,} pieces, cross-validated in {validation.folds} folds:"))
        rows = [
            [
                WORDS[method],
                "-" if errors.mean_relative_error is None else f"{errors.mean_relative_error:.2%}",
                figure(errors.mean_absolute_error),
                figure(errors.rms_error),
                f"{errors.r:.3f}",
            ]
            for method, errors in validation.errors().items()
        ]
        table(["method", "mean relative error", "mean error", "RMS error", "R"], rows)
        sizes = f"{validation.search[0].hidden_size} to {validation.search[-1].hidden_size}"
        print(f"Hidden size: {validation.hidden_size}, the best of {sizes}. Predicts with: {WORDS[model.method]}.")
        print(f"The 90% intervals held {validation.interval_coverage:.1%} of the pieces that were set aside.")
    for note in (*model.warnings, *model.notes):
        say(f"note: {note}")


def print_prediction(made: Prediction, with_pieces: bool) -> None:
    if with_pieces:
        _print_pieces(made)
    whole = made.outcome
    what = f"{whole.target}, by {WORDS[whole.method]}" if whole.target else WORDS[whole.method]
    mean = f"{figure(whole.mean)} {whole.unit}".strip()
    print(printable(f"{what}: mean {mean}, from {figure(whole.lowest)} to {figure(whole.highest)}."))
    print(
        f"Pieces: {whole.pieces:,}. Outside what was seen: {whole.outside:,}. "
        f"Lacking an input: {whole.incomplete:,}. Without a value: {whole.without_value:,}."
    )
    for note in (*whole.warnings, *whole.notes):
        say(f"note: {note}")


def _flags(piece: Piece) -> str:
    flags = [f"outside: {', '.join(piece.outside)}"] * bool(piece.outside) + ["unusual combination"] * piece.unusual
    return "; ".join(flags + [f"lacks {', '.join(piece.missing)}"] * bool(piece.missing))


def _print_pieces(made: Prediction) -> None:
    figures = ["value", "90% from", "to"] if made.outcome.target else ["weighted average"]
    rows = [
        [str(piece.row), piece.name, _flags(piece), *map(figure, (piece.value, piece.low, piece.high)[: len(figures)])]
        for piece in made.pieces
    ]
    table(["row", "piece", "flags", *figures], rows, words=3)
