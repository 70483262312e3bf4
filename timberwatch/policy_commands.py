"""The commands for the grading policy."""

from typing import Annotated

import typer

from timberwatch.line_commands import Prices
from timberwatch.options import Data, Json

policy = typer.Typer(help="The grading policy, learnt from graders' corrections.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=2**62, help="As in `policy list`.")]
Rules = Annotated[
    str | None, typer.Option(metavar="NAME", help="Their name or version; by default those of the latest board.")
]


@policy.command()
def learn(
    data: Data,
    rules: Rules = None,
    prices: Prices = None,
    plain_only: Annotated[bool, typer.Option("--plain-only", help="Leave the DDPG agent out.")] = False,
    as_json: Json = False,
) -> None:
    """Learn one, and try it on boards that were set aside. No grade changes until it is switched on."""
    from timberwatch import policy_learning

    policy_learning.learn(data, rules, prices or [], plain_only, as_json)


@policy.command("list")
def list_policies(data: Data, rules: Rules = None, as_json: Json = False) -> None:
    """Print those that were learnt, newest first, and how many boards there are to learn from."""
    from timberwatch import policy_learning

    policy_learning.show_all(data, rules, as_json)


@policy.command()
def show(number: Number, data: Data, as_json: Json = False) -> None:
    """Print how one did."""
    from timberwatch import policy_learning

    policy_learning.show(data, number, as_json)


@policy.command()
def on(number: Number, data: Data) -> None:
    """Grade new boards with it, if it has beaten the present setting."""
    from timberwatch import policy_learning

    policy_learning.switch_on(data, number)


@policy.command()
def off(number: Number, data: Data) -> None:
    """Grade new boards by the rules as they are written."""
    from timberwatch import policy_learning

    policy_learning.switch_off(data, number)
