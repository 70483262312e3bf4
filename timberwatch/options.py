"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from protocol.errors import SetupError
from protocol.vocabulary import Scale

HTTP_PORT, MQTT_PORT = 8000, 1883
RULES = "softwood"

Data = Annotated[Path, typer.Option(metavar="DIR", help="The aggregator's data folder; created if it is new.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="For the page and the API.")]
MqttPort = Annotated[int, typer.Option(min=0, max=65535, help="For the nodes.")]
Rules = Annotated[str, typer.Option(metavar="NAME_OR_FILE", help="The grading rules.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
MmPerPixel = Annotated[
    str | None, typer.Option(metavar="X[,Y]", help="The picture's scale: one number, or one for each axis.")
]


def scale_from(text: str | None) -> Scale | None:
    if text is None:
        return None
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, 2) or not all(0.001 <= value <= 1000 for value in values):
        raise SetupError(
            f"--mm-per-pixel {text}: give one or two numbers from 0.001 to 1000, with decimal points: 0.27,0.69"
        )
    return Scale(values[0], values[-1])
