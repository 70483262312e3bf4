"""`policy`. It works whether or not `serve` is running."""

from pathlib import Path

from aggregator.policy import learner, orders
from aggregator.policy.evidence import evidence
from aggregator.store import policies
from aggregator.store.changes import Deed, Recording
from aggregator.store.policies import Learning, Way
from timberwatch.administering import BY, changing, looking, opened, put_on_record
from timberwatch.console import printable, say, table
from timberwatch.options import by_grade, given

WAYS: dict[Way, str] = {
    "written_rules": "the rules as written",
    "present_policy": "the policy of the time",
    "plain_search": "the plain search",
    "ddpg_agent": "the DDPG agent",
}
LINES = 5  # of progress


def learn(data: Path, rules: str | None, prices: list[str], plain_only: bool, as_json: bool) -> None:
    terms = {"rules": rules, "prices_per_m3": by_grade(prices, "--price", "1=320.50"), "plain_only": plain_only}
    lesson, told = given(orders.Lesson, terms), 0

    def tell(done: float) -> None:
        nonlocal told
        if told < (reached := int(done * LINES)) < LINES:
            told = reached
            say(f"{done:.0%} done.")

    with opened(data) as database:
        deed = Deed(BY, "learn_policy", given=lesson.model_dump(mode="json", exclude_defaults=True))
        learning = orders.begin(Recording(database, deed), lesson)
        if not (learning.with_agent or plain_only):
            say("note: the DDPG agent needs the `train` extra, so only the plain search runs")
        say(f"Learning policy {learning.id} for {learning.rules}.")
        learning = learner.learn(database, learning.id, tell)
    print(learning.model_dump_json()) if as_json else _print(learning)
    if learning.picked:
        say(f"To grade new boards with it: timberwatch policy on {learning.id} --data {data}")


def show(data: Path, number: int, as_json: bool) -> None:
    with looking(data) as db:
        learning = policies.one(db, number)
    print(learning.model_dump_json()) if as_json else _print(learning)


def show_all(data: Path, rules: str | None, as_json: bool) -> None:
    with looking(data) as db:
        found = evidence(db, orders.rules_meant(db, rules))
        every = [each for each in policies.every(db) if not rules or each.rules == found.rules]
        idle = [why for each in every if each.on and (why := orders.for_another_model(db, each))]
    if as_json:
        print("".join(f"{each.model_dump_json()}\n" for each in every), end="")
    elif every:
        rows = [[str(it.id), it.rules, _state(it), WAYS[it.picked] if it.picked else "-"] for it in every]
        table(["policy", "rules", "state", "picked"], rows, words=4)
    for why in idle:
        say(f"note: {why}")
    say(f"To learn from, for {found.rules}: {found.at_random} spot checks, and {found.asked} from the review queue.")
    if found.more_at_random or found.more_asked:
        say(f"It takes {found.more_at_random} and {found.more_asked} more; see the dashboard, under Line, Learning.")


def switch_on(data: Path, number: int) -> None:
    with changing(data) as db:
        learning = orders.switch_on(db, number)
        put_on_record(db, "switch_policy_on", policy_id=number)
    say(f"Policy {number} grades new boards. To bring a lot to it, regrade that with --rules {learning.learnt}")


def switch_off(data: Path, number: int) -> None:
    with changing(data) as db:
        orders.switch_off(db, number)
        put_on_record(db, "switch_policy_off", policy_id=number)
    say(f"Policy {number} is off.")


def _state(learning: Learning) -> str:
    if learning.state == "learning":
        return f"learning, {learning.progress:.0%}"
    return "on" if learning.on else "failed" if learning.fault else "off"


def _chance(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.2g}"


def _print(learning: Learning) -> None:
    print(printable(f"Policy {learning.id}, for {learning.rules}: {learning.fault or _state(learning)}"))
    if not learning.scores:
        return
    print(f"Learnt from {learning.boards_learnt_from:,} boards, and tried on {learning.boards_set_aside:,} others.")
    rows = [
        [WAYS[it.way], f"{it.lost_share:.2%}", f"{it.review_share:.1%}", _chance(it.by_chance)]
        for it in learning.scores
    ]
    table(["", "value lost", "to review", "p"], rows)
    if not learning.picked:
        print("Nothing beat the setting of the time by more than chance. More spot checks show smaller gains.")
    else:
        print(f"Picked: {WAYS[learning.picked]}.")
    if learning.picked == "plain_search":
        rows = [[it.kind.label, f"{it.least_confidence:.2f}", f"{it.size_margin_percent:+g}%"] for it in learning.trust]
        table(["", "least confidence", "size margin"], rows)
    if not learning.prices_per_m3:
        say("note: there were no prices, so each grade was taken to be worth a fifth less than the one above it")
