"""`rules`."""

from pathlib import Path

from aggregator.grading.reasons import UNITS
from aggregator.grading.rule_set import ANY, NONE, SHIPPED, RuleSet
from protocol.errors import SetupError
from timberwatch.console import printable, say, table


def show_shipped() -> None:
    for name in SHIPPED:
        print(f"{name}: {RuleSet.named(name).source}\n")


def copy(name: str, out: Path) -> None:
    if name.lower() not in SHIPPED:
        raise SetupError(f"{name}: not a shipped rule set ({', '.join(SHIPPED)})")
    try:
        with out.open("xb") as file:
            file.write(SHIPPED[name.lower()].read_bytes())
    except OSError as error:
        raise SetupError(f"--out {out}: {error.strerror}") from error
    say(f"Wrote {out}. Give it a name of its own, edit it, and try it with: timberwatch rules check {out}")


def check(name_or_file: str) -> None:
    rules, rows = RuleSet.named(name_or_file), []
    for limit in rules.limit:
        unit = "".join(UNITS[limit.measure]).strip()
        plus = f" on top of {limit.plus_percent_of_width:g}% of the width" if limit.plus_percent_of_width else ""
        allowed = ({ANY: "any", NONE: "none"}.get(most, f"{most:.4g}") for most in limit.most)
        rows.append([f"{limit.name}, {unit}{plus}", *allowed])
    if rules.prices:
        rows.append(["price a cubic metre", *(f"{rules.prices[grade]:g}" for grade in rules.grades)])
    print(printable(rules.version))
    table(["at most", *rules.grades], rows)
    for limit in rules.limit:
        least = [f"{limit.ignore_under_mm:g} mm"] * bool(limit.ignore_under_mm)
        least += [
            f"{percent:g}% of the width in {grade}"
            for grade, percent in zip(rules.grades, limit.ignore_under_percent_of_width, strict=False)
            if percent != ANY
        ]
        counted = ", ".join(kind.label for kind in limit.kinds) + (f"; from {', '.join(least)}" if least else "")
        print(printable(f"{limit.name}: {counted}."))
    if list(rules.prices.values()) != sorted(rules.prices.values(), reverse=True):
        say("note: a lower grade is dearer than a better one; prices_per_m3 starts with the best")
    if rules.not_seen:
        print(printable(f"Not checked: {', '.join(rules.not_seen)}."))
