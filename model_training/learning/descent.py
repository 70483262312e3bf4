"""Gradient descent that can be stopped at any step, or killed, and goes on to the very same result."""

import os
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from math import cos, pi
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from torch import Tensor, nn

from protocol.errors import SetupError

CHECKPOINT_EVERY_S = 10
WARM_UP_SHARE, AVERAGED_SHARE, LAST_RATE_SHARE = 0.05, 0.15, 0.02
WEIGHT_DECAY, LONGEST_GRADIENT = 0.05, 5


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    seed: tuple[int, ...]
    fine_tuning: bool  # batch normalisation then keeps the statistics that it has
    faster: tuple[str, ...] = ()  # layers that learn at ten times the rate

    def share_of_rate(self, step: int) -> float:
        warm = min(1, (step + 1) / (WARM_UP_SHARE * self.steps))
        return warm * (LAST_RATE_SHARE + (1 - LAST_RATE_SHARE) * (1 + cos(pi * step / self.steps)) / 2)


class Descent:
    """Once `steps` has run out, the network holds the moving average of its weights."""

    def __init__(self, network: nn.Module, schedule: Schedule, checkpoint: Path) -> None:
        self._network, self._schedule, self._checkpoint = network, schedule, checkpoint
        self._average = deepcopy(network.state_dict())
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, weights in network.named_parameters():
            rate = schedule.rate * (10 if name.startswith(schedule.faster) else 1)
            groups.setdefault((rate, WEIGHT_DECAY if weights.ndim > 1 else 0), []).append(weights)
        self._optimiser = torch.optim.AdamW(
            [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
            fused=True,
        )
        self.done = 0
        if checkpoint.exists():
            self._resume()

    def steps(self, loss_of: Callable[[np.random.Generator], Tensor]) -> Iterator[float]:
        """Each remaining step's loss. All that is random in a step follows from the seed and the step's number."""
        schedule, saved = self._schedule, time.monotonic()
        self._network.train(not schedule.fine_tuning)
        while self.done < schedule.steps:
            rng = np.random.default_rng([*schedule.seed, self.done])
            torch.manual_seed(int(rng.integers(2**32)))
            loss = loss_of(rng)
            if not loss.isfinite():
                raise SetupError(f"training broke down at step {self.done + 1}: its error is no longer a number")
            self._step(loss)
            if self.done == schedule.steps or time.monotonic() - saved > CHECKPOINT_EVERY_S:
                self._save()
                saved = time.monotonic()
            yield loss.item()
        self._network.load_state_dict(self._average)
        self._network.eval()

    def _step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), LONGEST_GRADIENT, foreach=True)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * self._schedule.share_of_rate(self.done)
        self._optimiser.step()
        self.done += 1
        share = 1 / max(1, AVERAGED_SHARE * self.done)
        for name, values in self._network.state_dict().items():
            if values.is_floating_point():
                self._average[name].lerp_(values, share)

    def _save(self) -> None:
        state = self.done, self._network.state_dict(), self._average, self._optimiser.state_dict()
        unfinished = self._checkpoint.with_suffix(".checkpoint-part")
        with unfinished.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self._checkpoint)

    def _resume(self) -> None:
        device = next(self._network.parameters()).device
        try:
            self.done, weights, self._average, moments = torch.load(self._checkpoint, device, weights_only=True)
            self._network.load_state_dict(weights)
            self._optimiser.load_state_dict(moments)
        except (OSError, RuntimeError, ValueError, EOFError, UnpicklingError) as error:
            raise SetupError(f"{self._checkpoint}: this checkpoint is damaged; delete it to start again") from error
