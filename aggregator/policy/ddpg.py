"""Trains the DDPG agent, and gives its actor as plain numbers. Nothing else in the aggregator loads torch."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv

from aggregator.grading.policy import Layer, Policy, Setting
from aggregator.grading.rule_set import RuleSet
from aggregator.policy.environment import Boards, Grading
from aggregator.policy.trial import Example, tried

DISCOUNT, RATE = 0.96, 0.001
ACTOR, CRITIC = [16], [64, 64]
AT_ONCE, BATCH, NOISE, DECAY = 12, 256, 0.3, 0.01
ROUNDS, UPDATES = 8, 150  # in each round; an update follows every `AT_ONCE` boards
WARM_UP = 4000  # boards, with actions at random


def agent_for(boards: Boards, seed: int) -> DDPG:
    torch.set_num_threads(1)
    knobs = boards.start.knobs
    agent = DDPG(
        "MlpPolicy",
        DummyVecEnv([partial(Grading, boards)] * AT_ONCE),
        learning_rate=RATE,
        gamma=DISCOUNT,
        buffer_size=WARM_UP + ROUNDS * UPDATES * AT_ONCE,
        learning_starts=WARM_UP,
        batch_size=BATCH,
        action_noise=NormalActionNoise(np.zeros(knobs), np.full(knobs, NOISE)),
        policy_kwargs={"net_arch": {"pi": ACTOR, "qf": CRITIC}},
        seed=seed,
        device="cpu",
    )
    # The actor starts as the written rules, and is drawn back to them. Otherwise it runs to the ends of every knob.
    for actor in (agent.actor, agent.actor_target):
        for values in actor.mu[-2].parameters():
            torch.nn.init.zeros_(values)
    agent.actor.optimizer.param_groups[0]["weight_decay"] = DECAY
    return agent


def actor_of(agent: DDPG) -> list[Layer]:
    def rounded(values: torch.Tensor) -> object:
        return values.detach().double().round(decimals=4).tolist()

    linear = [layer for layer in agent.actor.mu if isinstance(layer, torch.nn.Linear)]
    return [Layer.model_validate({"weights": rounded(each.weight), "biases": rounded(each.bias)}) for each in linear]


def train(
    examples: Sequence[Example],
    rules: RuleSet,
    start: Setting,
    review_share: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Layer]:
    """DDPG does not improve steadily, so it is the actor of the round that lost least."""
    agent, rounds = agent_for(Boards(examples, rules, start), seed), []
    agent.learn(WARM_UP)
    for done in range(1, ROUNDS + 1):
        agent.learn(UPDATES * AT_ONCE, reset_num_timesteps=False)
        actor = actor_of(agent)
        costs = tried(examples, rules.with_policy(Policy.of(start, actor)))
        rounds.append((costs.lost_at(review_share), actor))
        progress(done / ROUNDS)
    return min(rounds, key=lambda each: each[0])[1]
