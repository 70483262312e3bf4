"""Takes one picture of a pile, in given circumstances."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from edge_node.picture import Pixels
from protocol.marker import DICTIONARY, MARKER_ID
from simulator.landscape import HEIGHT, WIDTH, Site, landscape
from simulator.layers import Layer, to_bytes
from simulator.loader import Loader
from simulator.logs import Log
from simulator.pile_face import pile_layer, unworn
from simulator.pose import Pose
from simulator.texture import fractal, tint
from simulator.weather import NOON, Light, Shadow, fog_over, snow_caps, snow_falls

NOISE_LEVELS = 24  # bytes to a deviation, in the store of sensor noise
NOISE_SLACK_PX = 128


@dataclass(frozen=True)
class Marker:
    """The printed marker, on a white sheet that hangs on the face."""

    left: int  # of the black square, in the scene
    top: int
    side: int = 56  # a multiple of 7 keeps its cells equal

    def layer(self) -> Layer:
        code = cv2.aruco.generateImageMarker(DICTIONARY, MARKER_ID, self.side)
        margin = self.side // 5
        white = np.pad(code, margin, constant_values=255).astype(np.float32) / 255
        sheet = tint((240, 240, 236), 0.1 + 0.9 * white)
        return Layer.of(self.left - margin, self.top - margin, sheet, np.ones_like(white))


@dataclass(frozen=True)
class Circumstances:
    """All that a picture depends on besides the site and the logs. Amounts run from 0 to 1."""

    light: Light = NOON
    exposure: float = 1  # times the light
    shadow: Shadow | None = None
    fog: float = 0
    snow: float = 0  # the depth of what lies; each new value has to be painted afresh
    snowfall: float = 0
    loader: Loader | None = None
    marker: Marker | None = None
    covered: bool = False  # a sack hangs over the lens
    pose: Pose = field(default_factory=Pose)


def photograph(site: Site, logs: Sequence[Log], circumstances: Circumstances, rng: np.random.Generator) -> Pixels:
    """`rng` gives the drift of the exposure, the sensor's noise, and the places of fog banks and snowflakes."""
    if circumstances.covered:
        picture = _sacking(site.seed).copy()
    else:
        picture = circumstances.pose.view(_scene(site, tuple(logs), circumstances, rng))
        if circumstances.fog:
            fog_over(picture, circumstances.fog, rng)
        if circumstances.snowfall:
            snow_falls(picture, circumstances.snowfall, rng)
    light = circumstances.light
    gain = np.array(light.gain) * circumstances.exposure * rng.uniform(0.94, 1.04) * rng.uniform(0.99, 1.01, 3)
    left, top = rng.integers(0, NOISE_SLACK_PX, 2).tolist()
    grain, strength = _sensor_noise()[top : top + HEIGHT, left : left + WIDTH], light.grain / NOISE_LEVELS
    exposed = cv2.addWeighted(cv2.transform(picture, np.diag(gain)), 1, grain, strength, -128 * strength)
    return np.asarray(exposed, np.uint8)


def _scene(site: Site, logs: tuple[Log, ...], circumstances: Circumstances, rng: np.random.Generator) -> Pixels:
    snow = circumstances.snow
    scene = landscape(site, circumstances.light.sky, snow > 0).copy()
    if circumstances.fog:  # the forest is farther off than the pile, and fades first
        fog_over(scene, min(1, 0.15 + circumstances.fog), rng)
    pile = pile_layer(site, logs, snow > 0)
    if circumstances.marker:
        pile = pile.under([circumstances.marker.layer()])
    if shadow := circumstances.shadow:
        pile = Layer(pile.left, pile.top, pile.own.copy(), pile.through)
        shadow.fall_on(site, pile.own, pile.top)
        shadow.fall_on(site, scene[site.forest_edge - 8 :], site.forest_edge - 8)
    pile.lay_on(scene)
    if snow:
        snow_caps(site, unworn(logs), snow).lay_on(scene)
    if circumstances.loader:
        circumstances.loader.layer(site.ground).lay_on(scene)
    return scene


@lru_cache(maxsize=1)
def _sensor_noise() -> Pixels:
    """Drawing it afresh would cost more than all the rest of a picture, so each picture takes a window of this."""
    rng = np.random.default_rng(0)
    shape = (HEIGHT + NOISE_SLACK_PX, WIDTH + NOISE_SLACK_PX)
    grain = rng.standard_normal((*shape, 1), np.float32) + 0.3 * rng.standard_normal((*shape, 3), np.float32)
    return to_bytes(128 + NOISE_LEVELS * grain)


@lru_cache(maxsize=1)
def _sacking(seed: int) -> Pixels:
    """Too near the lens for its weave to be in focus."""
    folds = fractal(np.random.default_rng(seed), (HEIGHT, WIDTH), 260, 500, 2)
    return to_bytes(tint((92, 76, 54), 1 + 0.16 * folds))
