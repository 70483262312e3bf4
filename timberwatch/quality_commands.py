"""The commands that give quality from physical properties."""

from pathlib import Path
from typing import Annotated

import typer

from timberwatch.options import Json

quality = typer.Typer(help="Quality from physical properties.", no_args_is_help=True)

Table = Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="CSV or xlsx, with a row for each piece.")]
Keeping = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", readable=False, help="Keep it in this aggregator's data folder.")
]


@quality.command()
def fit(
    file: Table,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What to predict; by default the column headed Quality.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--inputs", "--input", metavar="COLUMN,...", help="By default the known properties."),
    ] = None,
    average: Annotated[bool, typer.Option("--average", help="Give the weighted average, with no target.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model, as JSON.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the plot, as SVG; by default beside the model.")
    ] = None,
    data: Keeping = None,
    as_json: Json = False,
) -> None:
    """Fit a BP network to measured pieces, and compare it with a linear fit and the weighted average."""
    from aggregator.quality.choosing import Wanted
    from timberwatch import appraising

    appraising.fit_file(file, Wanted(target, inputs or (), average), out, plot, data, as_json)


@quality.command()
def predict(
    file: Table,
    model: Annotated[
        str | None,
        typer.Option(metavar="FILE_OR_NUMBER", help="From `quality fit`. Without one, it gives the weighted average."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the pieces, as .csv or .xlsx.")] = None,
    lot: Annotated[
        str | None, typer.Option("--lot", metavar="LOT", help="Attach the result to it; needs --data.")
    ] = None,
    data: Keeping = None,
    as_json: Json = False,
) -> None:
    """Give each piece a value with an interval, and flag those unlike any that the model has seen."""
    from timberwatch import appraising

    appraising.predict_file(file, model, out, lot, data, as_json)
