"""The yard as its manager and its installer know it: the piles, and the cameras that watch them."""

from dataclasses import dataclass

import numpy as np

from simulator.landscape import HEIGHT, WIDTH, Site
from simulator.logs import Bay
from simulator.pose import Pose

HOUR_S, DAY_S = 3600, 86_400
SLACK_X, SLACK_Y = 100, 40  # pixels of scene beyond the pictures, for a camera that moves
FOOT = 466  # the row of a picture on which the pile stands
STEP_PX = 512  # from one camera of a pile to the next, so that a third of each picture is shared
OBLIQUE = 0.1
RECTANGLE_MM = 3000, 1500


@dataclass(frozen=True)
class CameraPlan:
    """With the rectangle that an installer measures on the face. It stands on the ground."""

    name: str
    corners: tuple[tuple[float, float], ...]  # pixels: top left, top right, bottom right, bottom left
    width_mm: float
    height_mm: float
    left_mm: float  # along the face, from an origin that all cameras of the pile share
    pose: Pose  # as installed


@dataclass(frozen=True)
class PilePlan:
    name: str
    place: str
    species: str
    log_length_m: float
    price_per_m3: float
    felled_day: int
    being_sawn: bool
    fast: bool  # it degrades fast
    cameras: list[CameraPlan]
    site: Site
    bay: Bay
    mm_per_px: float  # of the scene, on the face
    capacity: int  # logs


def plan_yard(rng: np.random.Generator) -> list[PilePlan]:
    """The birch is the cheapest by far, and has room in its picture for a knock to the camera."""
    return [
        _pile(rng, "Spruce sawlogs", "Mill gate", "spruce", 4.8, 105, 110, sawn=True, cameras=2),
        _pile(rng, "Pine sawlogs", "North landing", "pine", 4.2, 95, 70, sawn=False),
        _pile(rng, "Beech butts", "South fence", "beech", 3.6, 135, 70, sawn=False),
        _pile(rng, "Birch bolts", "Back lane", "birch", 3.0, 65, 58, sawn=True, margin_px=92),
    ]


def _pile(
    rng: np.random.Generator,
    name: str,
    place: str,
    species: str,
    log_length_m: float,
    price_per_m3: float,
    capacity: int,
    *,
    sawn: bool,
    cameras: int = 1,
    margin_px: int = 36,
) -> PilePlan:
    """The piles that wait for the saw are the ones that degrade."""
    width = WIDTH + STEP_PX * (cameras - 1) + 2 * SLACK_X
    site = Site(int(rng.integers(2**32)), width, HEIGHT + 2 * SLACK_Y, SLACK_Y + FOOT)
    bay = Bay(SLACK_X + margin_px, width - SLACK_X - margin_px, site.ground)
    mm_per_px = rng.uniform(5.7, 6.4)
    names = [species] if cameras == 1 else [f"{species}-left", f"{species}-right"]
    plans = [_camera(camera, number, bay, mm_per_px) for number, camera in enumerate(names)]
    felled_day = -int(rng.integers(3, 15))
    return PilePlan(
        name,
        place,
        species,
        log_length_m,
        price_per_m3,
        felled_day,
        sawn,
        not sawn,
        plans,
        site,
        bay,
        mm_per_px,
        capacity,
    )


def _camera(name: str, number: int, bay: Bay, mm_per_px: float) -> CameraPlan:
    first_column = SLACK_X + number * STEP_PX
    pose = Pose().moved(-first_column, -SLACK_Y).oblique(number * OBLIQUE)
    width_mm, height_mm = RECTANGLE_MM
    left_mm = round((first_column + WIDTH / 2 - bay.left) * mm_per_px - width_mm / 2, -1)
    left, right = bay.left + left_mm / mm_per_px, bay.left + (left_mm + width_mm) / mm_per_px
    top = bay.ground - height_mm / mm_per_px
    corners = pose.to_picture([(left, top), (right, top), (right, bay.ground), (left, bay.ground)]).round(1)
    return CameraPlan(name, tuple((x, y) for x, y in corners.tolist()), width_mm, height_mm, left_mm, pose)
