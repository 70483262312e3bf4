"""How `--help` lists commands. It is plain text, since drawing it with rich takes as long as all else in it."""

from collections.abc import Collection
from copy import copy
from enum import StrEnum
from typing import TYPE_CHECKING

from typer import Typer
from typer.core import TyperGroup, TyperOption

if TYPE_CHECKING:
    from typer._click import Command, Context, HelpFormatter


class Section(StrEnum):
    TRYING = "Without a site"
    RUNNING = "Running a site"
    WORKING = "Piles and the saw line"
    LEARNING = "Models"
    UPKEEP = "Upkeep"


class Listing(TyperGroup):
    """Gives each command's first sentence whole, under the section that is its `rich_help_panel`."""

    def get_help_option(self, ctx: Context) -> TyperOption | None:
        if option := super().get_help_option(ctx):
            option.default = False  # typer would load pydantic to check a None, on the way to a command's own --help
        return option

    def sections(self) -> dict[str, dict[str, Command]]:
        sections: dict[str, dict[str, Command]] = {title: {} for title in Section}
        for name, command in self.commands.items():
            sections.setdefault(getattr(command, "rich_help_panel", None) or "Commands", {})[name] = command
        return {title: commands for title, commands in sections.items() if commands}

    def format_commands(self, ctx: Context, formatter: HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self.sections().items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), it.get_short_help_str(200)) for name, it in commands.items()])


def as_far_as_named(app: Typer, words: Collection[str]) -> Typer:
    """Typer works out the options of every command before it runs one. A group that is not named needs none."""
    lean = copy(app)
    lean.registered_groups = [copy(group) for group in app.registered_groups]
    for group in lean.registered_groups:
        if group.typer_instance and group.name not in words:
            group.typer_instance = copy(group.typer_instance)
            group.typer_instance.registered_commands = []
    return lean
