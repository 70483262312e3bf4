"""From an installer's measurement to a mapping of a picture's pixels onto the pile's face, in millimetres."""

from collections.abc import Sequence
from math import dist
from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, Field

from aggregator.line.settings import strict
from aggregator.stock.plane import Mapping, diameters, ends_of, shift
from aggregator.stock.volume import Diameter
from protocol.errors import InputError
from protocol.vocabulary import Look, Point

LEAST_SPAN_PX = 20
LEAST_MARKER_PX = 28
MOST_MARKER_SQUASH = 0.93  # as from 20 degrees to the side
THINNEST_MM, THICKEST_MM = 55, 3000  # of the usual log in a pile
LEAST_ROUNDNESS = 0.8  # its shortest diameter over its mean one

Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]


def _in_millimetres(length: float) -> float:
    if length < 20:
        raise ValueError(f"{length:g} is too short: give lengths in millimetres")
    return length


Length = Annotated[float, Field(le=1e6), AfterValidator(_in_millimetres)]
Polygon = Annotated[list[tuple[Pixel, Pixel]], Field(min_length=3, max_length=200)]


class _Measurement(BaseModel):
    left_mm: float = Field(
        default=0,
        ge=-1e7,
        le=1e7,
        description="With several cameras: how far along the face its left end or side lies.",
    )
    bottom_mm: float = Field(default=0, ge=-1e5, le=1e5, description="And how far above the ground.")


class ByScale(_Measurement):
    model_config = strict({"method": "scale", "mm_per_pixel": [6, 6]})

    method: Literal["scale"] = "scale"
    mm_per_pixel: tuple[Annotated[float, Field(ge=0.001, le=1000)], Annotated[float, Field(ge=0.001, le=1000)]]


class ByDistance(_Measurement):
    model_config = strict({"method": "distance", "points": [[100, 400], [500, 400]], "distance_mm": 2400})

    method: Literal["distance"] = "distance"
    points: Annotated[Polygon, Field(min_length=2, max_length=2)]
    distance_mm: Length


class ByCorners(_Measurement):
    model_config = strict(
        {
            "method": "corners",
            "corners": [[90, 110], [510, 100], [500, 400], [100, 400]],
            "width_mm": 2400,
            "height_mm": 1800,
        }
    )

    method: Literal["corners"] = "corners"
    corners: Annotated[Polygon, Field(min_length=4, max_length=4, description="Of a level rectangle, in any order.")]
    width_mm: Length
    height_mm: Length


class ByMarker(_Measurement):
    model_config = strict({"method": "marker", "marker_mm": 150})

    method: Literal["marker"] = "marker"
    marker_mm: Length = Field(description="The side of the printed black square.")


Calibration = ByScale | ByDistance | ByCorners | ByMarker


def to_face(calibration: Calibration, look: Look | None) -> Mapping:
    """For the picture of `look`, against which it is checked. On the face, as in a picture, y runs downwards."""
    match calibration:
        case ByScale():
            mapping = np.diag([*calibration.mm_per_pixel, 1])
        case ByDistance():
            mapping = _from_distance(calibration, look)
        case ByCorners():
            mapping = _from_corners(calibration, look)
        case ByMarker():
            mapping = _from_marker(calibration, look.framing.marker if look else ())
    mapping = shift(calibration.left_mm, -calibration.bottom_mm) @ mapping
    if look and look.findings:
        _check_logs(diameters(mapping, ends_of(look), look.frame), measured=not isinstance(calibration, ByScale))
    return np.asarray(mapping, float)


def _check_logs(sizes: list[Diameter | None], measured: bool) -> None:
    """A wrong unit, or a width taken for a height, shows in the logs that it would give."""
    usual, shortest = np.median([size or (0, 0) for size in sizes], 0)
    if usual > THICKEST_MM or (measured and usual < THINNEST_MM):
        raise InputError(f"this would make the logs {usual:.0f} mm thick; give lengths in millimetres")
    if measured and len(sizes) >= 5 and shortest < LEAST_ROUNDNESS * usual:
        raise InputError(
            "this would make the ends far from round: measure four corners, and give the width before the height"
        )


def _from_distance(given: ByDistance, look: Look | None) -> Mapping:
    check_in_picture(given.points, look)
    if (span := dist(*given.points)) < LEAST_SPAN_PX:
        raise InputError(f"the two points must be at least {LEAST_SPAN_PX} pixels apart")
    x, y = min(given.points)
    return np.asarray(np.diag([given.distance_mm / span, given.distance_mm / span, 1]) @ shift(-x, -y), float)


def _from_corners(given: ByCorners, look: Look | None) -> Mapping:
    check_in_picture(given.corners, look)
    corners = cv2.convexHull(np.array(given.corners, np.float32))[:, 0]  # clockwise, as y runs downwards
    sides = np.roll(corners, -1, 0) - corners
    if len(corners) < 4 or np.hypot(*sides.T).min() < LEAST_SPAN_PX or cv2.contourArea(corners) < LEAST_SPAN_PX**2:
        raise InputError(f"the four corners must be those of a rectangle, at least {LEAST_SPAN_PX} pixels apart")
    rightwards = sides[:, 0] / np.hypot(*sides.T)
    corners = np.roll(corners, -int((rightwards - np.roll(rightwards, 2)).argmax()), 0)
    mapping = cv2.getPerspectiveTransform(corners, _rectangle(given.width_mm, given.height_mm))
    return np.asarray(mapping * np.sign(mapping[2] @ (*corners[0], 1)), float)


def _from_marker(given: ByMarker, marker: Sequence[Point]) -> Mapping:
    if not marker:
        raise InputError("no marker was found: it must be wholly in view, flat and sharp, and the only one")
    corners = np.array(marker)
    sides = np.column_stack([(corners[[1, 2]] - corners[[0, 3]]).mean(0), (corners[[3, 2]] - corners[:2]).mean(0)])
    longest, shortest = np.linalg.svd(sides, compute_uv=False)
    if shortest < LEAST_MARKER_PX:
        raise InputError(f"the marker is {shortest:.0f} pixels wide; print it larger, for at least {LEAST_MARKER_PX}")
    # A sheet is too small to show how the scale changes along a whole face.
    if shortest < MOST_MARKER_SQUASH * longest:
        raise InputError("the marker is seen at an angle: fix it flat, or for an oblique view measure four corners")
    scale = 2 * given.marker_mm / (longest + shortest)
    return np.asarray(np.diag([scale, scale, 1]) @ shift(-corners[:, 0].min(), -corners[:, 1].max()), float)


def _rectangle(width: float, height: float) -> NDArray[np.float32]:
    return np.array([(0, -height), (width, -height), (width, 0), (0, 0)], np.float32)


def check_in_picture(points: Sequence[Point], look: Look | None) -> None:
    for x, y in points:
        if look and not (0 <= x <= look.width and 0 <= y <= look.height):
            raise InputError(f"the point {x:g},{y:g} is outside the picture of {look.width} x {look.height} pixels")


def check_polygon(polygon: Sequence[Point], look: Look | None) -> None:
    check_in_picture(polygon, look)
    outline = np.array(polygon, np.float32)
    if cv2.contourArea(outline) < max(LEAST_SPAN_PX**2, cv2.contourArea(cv2.convexHull(outline)) / 5):
        raise InputError("the polygon encloses next to nothing: give its points in pixels, in order round the pile")
