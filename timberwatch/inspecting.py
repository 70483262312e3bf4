"""`inspect`: a node's pipeline and the aggregator's grading, on files."""

import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from aggregator.board_looks import BoardsSeen, boards_seen
from aggregator.grading.rule_set import RuleSet
from aggregator.looks import PileSeen, pile_seen
from aggregator.stock.calibration import ByMarker, check_polygon, to_face
from aggregator.stock.details import LONGEST_LOG_M, SHORTEST_LOG_M
from aggregator.stock.plane import Mapping, ends_of, in_polygon
from edge_node import picture
from edge_node.annotate import annotate
from edge_node.listing import ANNOTATED, files_in
from edge_node.vision.board import WIDEST_PIXEL
from edge_node.vision.judge import Judge
from edge_node.vision.known import Known
from edge_node.vision.marker import find_marker
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline, together
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Framing, Look, Scale, Subject
from timberwatch.console import printable, say, with_progress
from timberwatch.measuring import Measuring
from timberwatch.options import scale_from
from timberwatch.results import FAILED, Result, describe, headline, outcomes
from timberwatch.spreading import spread

LIKELY_WIDTH_MM = 15, 1000

_own = threading.local()  # each worker's pipeline; a worker lasts for one run


class Job(NamedTuple):
    path: Path
    drawing: Path | None


class Networks(NamedTuple):
    subject: Subject
    model: Path | None
    judge: Path | None
    min_confidence: float | None
    unknowns: bool


class Inspection:
    def __init__(
        self, networks: Networks, rules: str, measuring: Measuring, length_m: float | None, drawings: Path | None
    ) -> None:
        subject, model, judge, min_confidence, self._unknowns = networks
        self._calibration, self._polygon, self._length_m = measuring.calibration(), measuring.outline(), length_m
        scale = scale_from(measuring.mm_per_pixel)
        if subject is Subject.BOARD and (self._polygon or length_m or judge or (self._calibration and not scale)):
            raise SetupError("--distance, --corners, --marker-mm, --polygon, --log-length-m and --judge are for piles")
        if length_m is not None and not SHORTEST_LOG_M <= length_m <= LONGEST_LOG_M:
            raise SetupError(f"--log-length-m {length_m:g}: must be from {SHORTEST_LOG_M} to {LONGEST_LOG_M} metres")
        self._model, self._min_confidence = Model.load(subject, model), min_confidence
        self._judge = judge
        if judge:
            Judge.load(judge)  # a wrong file is refused before any picture is read
        self._rules, self._scale, self._drawings = RuleSet.named(rules), scale, drawings
        if drawings:
            try:
                drawings.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise SetupError(f"--annotate {drawings}: {error.strerror}") from error

    def run(self, paths: list[Path], threads: int, as_json: bool) -> bool:
        """Prints a line a picture, in order. False if any failed."""
        jobs, tally = list(self._jobs(paths)), Counter[str]()
        results = spread(self._inspect, jobs, threads)
        doubt = ""
        if not sys.stdout.isatty():  # otherwise the lines themselves show progress
            results = with_progress(results, len(jobs), "Inspecting")
        for job, result in zip(jobs, results, strict=True):
            if as_json:
                fields = {"error": str(result)} if isinstance(result, InputError) else result.model_dump(mode="json")
                print(json.dumps({"image": str(job.path), **fields}), flush=True)
            else:
                print(printable(f"{job.path}: {describe(result, self._rules.not_seen)}"), flush=True)
            doubt = doubt or _about_the_scale(result, self._scale)
            tally.update(outcomes(result))
        if len(jobs) > 1 and not as_json:
            say(f"{len(jobs)} files: " + ", ".join(f"{count} {name}" for name, count in sorted(tally.items())))
        if not as_json and self._rules.not_seen and any(name.startswith("grade") for name in tally):
            say(f"These grades also leave out: {', '.join(self._rules.not_seen)}.")
        if doubt:
            say(f"note: check --mm-per-pixel, which is left to right and then top to bottom: {doubt}")
        return not tally[FAILED]

    def _jobs(self, paths: list[Path]) -> Iterator[Job]:
        taken = Counter[str]()
        for given in paths:
            for path in list(files_in(given)) or [given]:
                stem = path.stem if path == given else path.relative_to(given).with_suffix("").as_posix()
                taken[stem.casefold()] += 1
                number = f" ({taken[stem.casefold()]})" if taken[stem.casefold()] > 1 else ""
                yield Job(path, self._drawings and self._drawings / f"{stem}{number}{ANNOTATED}")

    def _inspect(self, job: Job) -> Result:
        try:
            pixels = picture.load(job.path)
        except InputError as error:
            return (
                InputError("no pictures in this folder")
                if job.path.is_dir() and os.access(job.path, os.R_OK)
                else error
            )
        if not hasattr(_own, "pipeline"):
            _own.pipeline = Pipeline(
                self._model, self._min_confidence, Judge.load(self._judge) if self._judge else None, self._unknowns
            )
        look = together(looks := _own.pipeline.looks(pixels, Known(scale=self._scale)))
        seen: BoardsSeen | PileSeen
        if look.subject is Subject.BOARD:
            seen = boards_seen(looks, self._rules, self._scale)
        else:
            try:
                look, mapping = self._measured(pixels, look)
            except InputError as error:
                return error
            seen = pile_seen(look, mapping, self._length_m)
        if job.drawing:
            try:
                job.drawing.parent.mkdir(parents=True, exist_ok=True)
                job.drawing.write_bytes(picture.to_jpeg(annotate(pixels, look, headline(seen), looks), 90))
            except OSError as error:
                return InputError(f"{job.drawing} cannot be written: {error.strerror}")
        return seen

    def _measured(self, pixels: picture.Pixels, look: Look) -> tuple[Look, Mapping | None]:
        if look.unusable:
            return look, None
        if self._polygon:
            check_polygon(self._polygon, look)
            look = replace(look, findings=tuple(compress(look.findings, in_polygon(ends_of(look), self._polygon))))
        if isinstance(self._calibration, ByMarker):
            look = replace(look, framing=Framing(marker=find_marker(pixels)))
        return look, to_face(self._calibration, look) if self._calibration else None


def _about_the_scale(result: Result, scale: Scale | None) -> str:
    if not (scale and isinstance(result, BoardsSeen) and (board := result.board) and board.width_mm):
        return ""
    if not LIKELY_WIDTH_MM[0] <= board.width_mm <= LIKELY_WIDTH_MM[1]:
        return f"it makes a board {board.width_mm:g} mm wide"
    return "its two numbers seem to be swapped" * (scale[not board.upright] > WIDEST_PIXEL * scale[board.upright])
