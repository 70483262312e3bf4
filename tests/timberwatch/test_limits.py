import re
from pathlib import Path

from aggregator.alerts import notify
from aggregator.exporting import sheet
from aggregator.grading.rule_set import RuleSet
from aggregator.importing import pile_list, rows, table, workbook
from aggregator.ingest import admission, previews
from aggregator.line import comparison
from aggregator.pool import labels, upload
from aggregator.quality import model, training
from aggregator.store import names
from aggregator.web import (
    attempts,
    connection,
    correction_api,
    events_api,
    exports,
    guards,
    listeners,
    quality_api,
    streaming,
)
from aggregator.web.routing import Paged
from edge_node import outbox_file, picture
from edge_node.sources import mjpeg, web
from edge_node.vision import board
from model_training.folders import classes, coco, coco_file, files, layout, read, shapes, yolo
from protocol import crop_codec, mqtt, signing, typed_file
from protocol.tuning import Tuning
from protocol.vocabulary import MAX_FINDINGS, Subject
from simulator.storm import scenario

PAGE = Path(__file__).parents[2] / "docs/limits.md"
UNITS = {"": 1, "characters": 1, "minute": 60, "minutes": 60, "hour": 3600, "hours": 3600, "kB": 10**3, "KiB": 2**10}
UNITS |= {"MB": 10**6, "MiB": 2**20, "million": 10**6, "megapixels": 10**6, "gigapixels": 10**9}


def most(kind, field):
    return next(bound for each in kind.model_fields[field].metadata for bound in bounds_of(each))


def bounds_of(constraint):
    return [getattr(constraint, name) for name in ("max_length", "le") if hasattr(constraint, name)]


LIMITS = {  # by how their rows begin
    "A node's file": [typed_file.MAX_FILE_BYTES, typed_file.MAX_KEY_PARTS],
    "Grades": [most(RuleSet, "grades"), most(RuleSet, "limit")],
    "A scenario's": [scenario.LONGEST_S, most(scenario.Scenario, "nodes")],
    "A table": [table.MAX_FILE_BYTES, rows.MAX_ROWS, rows.MAX_COLUMNS, rows.MAX_CHARACTERS],
    "A workbook": [workbook.MAX_UNPACKED_BYTES, workbook.MAX_XML_ELEMENTS, workbook.MAX_GRID_CELLS],
    "Piles": [pile_list.MAX_PILES],
    "A quality model": [model.MAX_MODEL_BYTES, model.MAX_INPUTS],
    "A picture or": [picture.MAX_PIXELS, picture.MAX_FILE_BYTES],
    "A picture from": [mjpeg.MAX_PICTURE_BYTES],
    "Boards side": [board.MOST_BOARDS],
    "A zip file": [upload.MAX_ZIP_BYTES, upload.MAX_UNPACKED_BYTES, upload.MAX_FILES, upload.LONGEST_NAME],
    "A model file": [signing.MAX_MODEL_BYTES],
    "Files in": [layout.MAX_FILES, read.MAX_SHAPE_PIXELS],
    "A COCO": [coco.MAX_FILE_BYTES, coco_file.MAX_VALUES],
    "A YOLO": [files.MAX_TEXT_BYTES, yolo.MAX_LINES, classes.MAX_NAMES_BYTES],
    "Labels on": [shapes.MAX_LABELS, shapes.MAX_SHAPE_PIXELS],
    "A polygon's": [shapes.MAX_POLYGON_POINTS, shapes.MAX_OUTLINE_PX],
    "A request's body": [guards.MAX_BODY_BYTES],
    "A request's address": [connection.MAX_HEAD_BYTES],
    "Silence": [connection.SILENT_S],
    "An export or": [streaming.STALLED_S],
    "Failed sign-ins": [attempts.BY_NAME, attempts.BY_ADDRESS, attempts.WINDOW_S],
    "Items": [most(Paged, "limit")],
    "Exports": [exports.MAX_EXPORTS, exports.LONGEST_S, sheet.MAX_COLUMNS],
    "Listeners": [events_api.MAX_LISTENERS, listeners.MOST_WAITING_BYTES],
    "Quality fits": [quality_api.MAX_FITS, training.LONGEST_S],
    "A name": [names.MAX_LENGTH],
    "A pile's corrected": [correction_api.MOST_LOGS],
    "Boards in a whole": [comparison.MOST_WHOLE],
    "Recipients": [notify.MAX_RECIPIENTS],
    "Labelled crops": [labels.MOST_LABELLED],
    "A message": [signing.MAX_MESSAGE_BYTES, admission.MAX_ENTRIES],
    "Findings": [MAX_FINDINGS[Subject.BOARD], MAX_FINDINGS[Subject.PILE]],
    "A preview": [previews.MAX_PREVIEW_BYTES, crop_codec.MAX_JPEG_BYTES],
    "Messages that wait": [mqtt.MAX_WAITING_BYTES],
    "The outbox": [Tuning().outbox_mb * 10**6],
    "Reports in memory": [outbox_file.MOST_UNSAVED_BYTES],
    "Snapshots": [web.SNAPSHOTS_A_SECOND],
}


def test_the_page_of_limits_gives_those_of_the_code():
    stated = {}
    for what, limits in re.findall(r"(?m)^\| (?!What \|)(.+?) \| (.+?) \|", PAGE.read_text("utf-8")):
        numbers = re.findall(r"([\d,]+) ?(\w*)", limits)
        key = next((start for start in LIMITS if what.startswith(start)), what)
        stated[key] = [int(number.replace(",", "")) * UNITS[unit] for number, unit in numbers]
    assert stated == LIMITS
