"""Grading as a Gymnasium environment: a board's features in, a turn of the knobs out, and what that saves."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from aggregator.grading.adjust import features
from aggregator.grading.policy import Setting
from aggregator.grading.rule_set import RuleSet
from aggregator.policy.trial import Example, tried

EPISODE = 4  # boards

Vector = NDArray[np.float32]


class Boards:
    """The examples, with all that no action changes. Many environments can share them."""

    def __init__(self, examples: Sequence[Example], rules: RuleSet, start: Setting) -> None:
        self.examples, self.rules, self.start = examples, rules, start
        self.features = np.array([features(each.seen.faces, rules, start.by_kind) for each in examples], np.float32)
        usual = tried(examples, rules, start)
        self.cumulative = np.cumsum(usual.shares)
        self._size = float(usual.shares @ [each.size for each in examples])
        true_worth = float(usual.shares @ [start.worth[each.rank] * each.size for each in examples]) / self._size
        self.review_cost = true_worth * usual.review_price
        self._usual = [self.cost(at, start) for at in range(len(examples))]
        steps = np.abs(np.diff(start.worth))
        self._unit = float(np.median(steps[steps > 0])) * 2

    def cost(self, at: int, setting: Setting) -> float:
        """In the price of a board of the usual size and the dearest grade."""
        example, worth = self.examples[at], self.start.worth
        rank, asked = example.seen.decided(self.rules, setting)
        return self.review_cost if asked else abs(worth[rank] - worth[example.rank]) * example.size / self._size

    def reward(self, at: int, action: Vector) -> float:
        """What it saves against the written rules, from -1 to 1. Two steps between grades come to about 1."""
        saved = self._usual[at] - self.cost(at, self.start.turned(action.tolist()))
        return max(-1, min(1, saved / self._unit))


class Grading(gymnasium.Env[Vector, Vector]):  # type: ignore[misc]
    """Boards come as often as their weights say."""

    def __init__(self, boards: Boards) -> None:
        self.observation_space = gymnasium.spaces.Box(-1, 1, boards.features.shape[1:], np.float32)
        self.action_space = gymnasium.spaces.Box(-1, 1, (boards.start.knobs,), np.float32)
        self._boards, self._at, self._left = boards, 0, EPISODE

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._left = EPISODE
        return self._next(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        reward = self._boards.reward(self._at, action)
        self._left -= 1
        return self._next(), reward, not self._left, False, {}

    def _next(self) -> Vector:
        self._at = int(np.searchsorted(self._boards.cumulative[:-1], self.np_random.random()))
        observation: Vector = self._boards.features[self._at].copy()
        return observation
