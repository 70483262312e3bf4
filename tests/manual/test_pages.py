"""What every page must get right. test_steps.py runs those that lead through a job."""

import re
import shlex
from importlib.util import find_spec
from urllib.parse import unquote

import pytest
import typer.main

from docs import references
from tests.manual.pages import PAGES, ROOT, anchors, inline, links, shell_commands
from timberwatch.cli import app

COMMAND_LINE = typer.main.get_command(app)


def faults_of_links(page):
    for link in links(page):
        if not link.startswith(("https://", "http://")):
            file, _, anchor = unquote(link).partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link}"


def parse(words, whole):
    """Without running it. One that is not `whole` may leave out anything, and have a placeholder for a value."""
    command, words = COMMAND_LINE, list(words)
    while hasattr(command, "commands") and words and not words[0].startswith("-") and words[0] != "COMMAND":
        assert words[0] in command.commands, f"no such command: {words[0]}"
        command = command.commands[words.pop(0)]
    if whole:
        assert not hasattr(command, "commands"), "no command"
        command.make_context("timberwatch", words)
    known = {"--help", *(name for each in command.params for name in each.opts + each.secondary_opts)}
    assert {word for word in words if word.startswith("--")} <= known, "no such option"


def check(line, whole):
    match shlex.split(re.sub(r"^\w+=\$\((.*)\)$", r"\1", line)):
        case ["timberwatch", *words]:
            parse(words, whole)
        case ["tw", *words]:
            parse([*words, "--data", "yard"], whole)
        case ["docker", "compose", "exec", _, "timberwatch", *words] | [
            "sudo",
            "-u",
            _,
            "-g",
            _,
            "timberwatch",
            *words,
        ]:
            parse(words, whole)
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), "no such target"
        case ["python", "-m", module, *_]:
            assert find_spec(module), "no such module"
        case [first, *_] as words if first in COMMAND_LINE.commands and " --" in line:
            parse(words, whole)


def faults_of_commands(page):
    in_the_text = [span.content for span in inline(page, "code_inline") if re.match(r"[a-z]+ [\w-]", span.content)]
    for line, whole in [*((line, True) for line in shell_commands(page)), *((span, False) for span in in_the_text)]:
        try:
            check(line, whole)
        except (AssertionError, typer.TyperException) as error:
            yield f"{page.name}: {line}: {error}"


def test_every_link_leads_to_a_file_and_a_heading():
    assert [fault for page in PAGES for fault in faults_of_links(page)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {ROOT / link for link in links(PAGES[0])} <= {ROOT / "edge_node/models/grain.md"}


def test_every_command_on_a_page_is_one_that_the_command_line_takes():
    assert [fault for page in PAGES for fault in faults_of_commands(page)] == []


@pytest.mark.parametrize(
    "mistake",
    [
        "[a](gone.md)",
        "# Here\n[a](#there)",
        "`timberwatch nodes forget`",
        "`nodes add --again`",
        "`make tea`",
        "```sh\ntimberwatch backup site.backup\n```",
        "```sh\ntimberwatch inspect plank \\\n    photos\n```",
    ],
)
def test_a_mistake_on_a_page_is_noticed(mistake, tmp_path):
    (page := tmp_path / "page.md").write_text(mistake)
    assert len([*faults_of_links(page), *faults_of_commands(page)]) == 1


def test_the_references_are_current():
    assert [page.name for page, text in references.pages().items() if page.read_text("utf-8") != text] == [], (
        "make docs"
    )


def test_the_reference_explains_every_key_and_every_variable_of_ours():
    models = [model for _, _, model, _ in references.TABLES]
    assert [key for model in models for key, field in model.model_fields.items() if not field.description] == []
    code = (
        file.read_text("utf-8")
        for name in ("aggregator", "edge_node", "timberwatch")
        for file in (ROOT / name).rglob("*.py")
    )
    listed = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [name for text in code for name in re.findall(r"TIMBERWATCH_\w+", text) if f"`{name}`" not in listed] == []
