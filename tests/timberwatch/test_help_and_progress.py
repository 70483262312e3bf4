import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version

import pytest
import typer.main

from edge_node.vision.model import without_native_messages
from tests.support.processes import call
from timberwatch.cli import app
from timberwatch.console import progress, with_progress


@pytest.mark.parametrize("words", [["--help"], ["lots", "start", "-h"]])
def test_help_loads_no_library_but_typer(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "timberwatch", *words], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("Usage:") and "typer" in loaded
    assert not loaded & {"cv2", "numpy", "pydantic", "rich", "sqlalchemy"}


def test_help_lists_every_command_under_a_section_and_cuts_no_sentence_short():
    listed = call("--help").stdout.partition("Options:")[2]
    assert [name for name in typer.main.get_command(app).commands if f"\n  {name} " not in listed] == []
    assert "Commands:" not in listed and "..." not in listed


def test_the_version_is_printed():
    assert call("--version").stdout == f"timberwatch {version('timberwatch')}\n"


@pytest.mark.parametrize("at_a_terminal", [True, False])
def test_progress_shows_only_at_a_terminal_and_while_native_messages_are_muted(at_a_terminal, monkeypatch, capfd):
    monkeypatch.setattr("os.environ", {"TERM": "xterm"})
    with open(2, "w", closefd=False) as screen:
        screen.isatty = lambda: at_a_terminal
        monkeypatch.setattr("sys.stderr", screen)
        with ExitStack() as until_it_ends, progress("Restoring") as tell:
            until_it_ends.enter_context(without_native_messages())
            tell(1, 4)
        assert list(with_progress(iter("ab"), 2, "Reading")) == ["a", "b"]
    shown = capfd.readouterr().err
    assert all(part in shown for part in ("Restoring", "25%", "Reading", "100%")) if at_a_terminal else shown == ""
