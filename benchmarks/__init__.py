"""Measurements. Each speed is a ratio to a peer or baseline that is timed in the same run."""

import os
from pathlib import Path

# Labelled photographs in data/, and the scorer and the peer's timer in tools/. Not part of the project.
MATERIAL = Path(os.environ.get("TIMBERWATCH_MATERIAL", Path(__file__).parents[2] / "shared"))
