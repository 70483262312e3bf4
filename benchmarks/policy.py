"""The value that each way of deciding loses to misgrades, on real boards, with the labels as the grader.

Boards are made as in `grades`, and their findings go through the wire format, so they are what an aggregator gets. All
learning is on boards from `train`, whose frames the detector has seen. The figures are from boards of `val`.
"""

import argparse
import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from aggregator.grading.adjust import features
from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.grade import judge
from aggregator.grading.rule_set import SHIPPED, RuleSet
from aggregator.policy.contest import judged, learnt
from aggregator.policy.evidence import Material
from aggregator.policy.trial import Costs, Example, Seen, by_chance, review_share, starting_point, tried
from benchmarks import MATERIAL
from benchmarks.grades import FRAMES, as_one, from_labels, joined
from edge_node import picture
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.folders.read import read_folder
from protocol.codec import parse_report, to_report
from protocol.vocabulary import Kind, Subject

# At which frames boards start: two of every three boards of `train`, and `val` cut in three ways.
STARTS = {"train": (3 * FRAMES, (0, FRAMES)), "val": (FRAMES, (0, 4, 8))}

Board = tuple[LaidOut, LaidOut]  # by the labels, and by the node


def boards(split: str, cache: Path) -> Iterator[Board]:
    pipeline, (period, starts) = Pipeline(Model.load(Subject.BOARD), unknowns=False), STARTS[split]
    folder = MATERIAL / "data/boards" / split
    frames, count = [], len(list((folder / "images").iterdir()))
    for first in (at for at in range(count - FRAMES + 1) if at % period in starts):
        if not (kept := cache / f"{split}-{first}.pickle").exists():
            frames = frames or read_folder(folder, Subject.BOARD)
            pictures = [picture.load(frame.picture) for frame in frames[first : first + FRAMES]]
            reports = [to_report(look).SerializeToString() for look in joined(pipeline, pictures)]
            kept.write_bytes(pickle.dumps((from_labels(frames[first : first + FRAMES], pictures), reports)))
        labels, reports = pickle.loads(kept.read_bytes())
        if face := as_one([parse_report(report)[1] for report in reports]):
            yield as_one([labels]), face


def examples(every: list[Board], rules: RuleSet, larger_percent: float = 0) -> list[Example]:
    """With `larger_percent`, the grader is a simulated one, who measures every defect so much larger than its label."""
    grader = rules.as_written._replace(by_kind=dict.fromkeys(Kind, (0, larger_percent)))
    return [Example(Seen([face], {}), judge([labels], rules, {}, grader).rank) for labels, face in every]


def causes(every: list[Board], rules: RuleSet) -> str:
    """How much of what misgrades cost, before any review, would go if one kind of the node's errors were put right."""
    every = [(labels, face) for labels, face in every if labels.length_px == face.length_px]  # so that places agree
    ranks, ratios = defaultdict[str, list[tuple[int, bool]]](list), []
    for labels, face in every:
        across = face.width_px / labels.width_px
        missed = [replace(it, left=it.left * across, right=it.right * across) for it in labels.defects]
        pairs, false = [], []
        for found in sorted(face.defects, key=lambda it: -it.finding.confidence):
            if label := min((it for it in missed if _gap(found, it) < 1), key=partial(_gap, found), default=None):
                pairs.append((found, label))
                missed.remove(label)
            else:
                false.append(found)
        ratios += [(a.right - a.left) / (b.right - b.left) for a, b in pairs if "knot" in b.kind and b.right > b.left]
        mended = {
            "nothing": face.defects,
            "false findings": [found for found, _ in pairs],
            "missed defects": face.defects + missed,
            "kinds": [replace(found, kind=label.kind) for found, label in pairs] + false,
            "sizes": [replace(label, kind=found.kind) for found, label in pairs] + false,
        }
        for cause, defects in mended.items():
            ranks[cause].append((judge([face.having(defects)], rules, {}).rank, False))
    graded = examples(every, rules)
    lost = {cause: Costs.of(graded, own, rules.worth).lost for cause, own in ranks.items()}
    whole, (low, middle, high) = lost.pop("nothing"), np.quantile(ratios, [0.25, 0.5, 0.75])
    shares = ", ".join(f"{cause} {1 - left / whole:.0%}" for cause, left in lost.items())
    widths = f"a knot's width is {middle:.2f} of its label's, quartiles {low:.2f} and {high:.2f}"
    return f"{shares}, on {len(every)} boards; {widths}"


def _gap(one: Defect, other: Defect) -> float:
    """Under 1 where they overlap."""
    across = abs(one.left + one.right - other.left - other.right) / (one.right - one.left + other.right - other.left)
    along = abs(one.start + one.end - other.start - other.end)
    return max(across, along / (one.end - one.start + other.end - other.start))


def classified(train: list[Example], val: list[Example], rules: RuleSet, seed: int) -> Costs:
    """A random forest on the agent's features. It asks where it expects to lose most, as often as the rules do."""
    kinds = starting_point(train, rules).by_kind
    seen, unseen = ([features(each.seen.faces, rules, kinds) for each in part] for part in (train, val))
    forest = RandomForestClassifier(200, min_samples_leaf=3, oob_score=True, random_state=seed)
    worth = np.array(rules.worth)[forest.fit(seen, [each.rank for each in train]).classes_]
    wrong_by = np.abs(worth[:, None] - worth)
    risks, share = forest.predict_proba(unseen) @ wrong_by, review_share([each.seen for each in train], rules)
    asks_from = np.quantile((forest.oob_decision_function_ @ wrong_by).min(1), 1 - share)
    return Costs.of(val, zip(forest.classes_[risks.argmin(1)], risks.min(1) > asks_from, strict=True), rules.worth)


def report(train: list[Example], val: list[Example], rules: RuleSet, seeds: int) -> None:
    usual, runs, picks = tried(val, rules), defaultdict[str, list[Costs]](list), []
    material, started = Material(train, val, [each.seen for each in train]), time.process_time()
    for seed in range(seeds):
        policies = learnt(material, rules, True, seed, lambda _: None)
        for way, policy in policies.items():
            runs[way].append(tried(val, rules.with_policy(policy)))
        runs["classifier"].append(classified(train, val, rules, seed))
        picks.append(judged(material, rules, policies).picked or "none")
    print(f"{rules.name}: {len(train)} boards to learn from, {len(val)} to report on")
    print(f"  as written: {usual.lost:.2%} lost on {np.count_nonzero(usual.losses)} boards, ", end="")
    print(
        f"{usual.review_share:.1%} to review; on train {(own := tried(train, rules)).lost:.2%}, {own.review_share:.1%}"
    )
    for way, costs in runs.items():
        same = np.array([each.lost_at(usual.review_share) for each in costs])
        less = " ".join(f"{each:.0%}" for each in 1 - same / usual.lost)
        print(
            f"  {way}: {np.mean([each.lost for each in costs]):.2%} lost, "
            f"{np.mean([each.review_share for each in costs]):.1%} to review; at the same review rate "
            f"{same.mean():.2%}, which is {1 - same.mean() / usual.lost:.0%} less ({less}); "
            f"median p {np.median([by_chance(usual, each) for each in costs]):.2f}"
        )
    print(f"  picked: {', '.join(picks)}; {(time.process_time() - started) / seeds:.0f} s a seed", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=list(SHIPPED))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the findings; empty it when the model changes")
    parser.add_argument("--larger", type=float, default=0, help="simulate a grader who measures so many percent larger")
    asked = parser.parse_args()
    cv2.setNumThreads(1)
    with TemporaryDirectory() as temporary:
        (cache := asked.cache or Path(temporary)).mkdir(parents=True, exist_ok=True)
        learning, reporting = (list(boards(split, cache)) for split in STARTS)
    for rules in map(RuleSet.named, asked.rules):
        report(examples(learning, rules, asked.larger), examples(reporting, rules, asked.larger), rules, asked.seeds)
        if not asked.larger:
            print(f"  the cost of misgrades that is due to: {causes(reporting, rules)}")
