"""What can be checked of deploy/ without a container engine or a running systemd."""

import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer.main
import yaml

from timberwatch.cli import app

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def parsed(words):
    return typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:]).params


@pytest.mark.parametrize("unit", ["timberwatch-aggregator.service", "timberwatch-node@.service"])
def test_systemd_has_nothing_to_say_of_a_unit_and_its_command_is_one_of_ours(unit, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    text = (DEPLOY / unit).read_text()
    (copy := tmp_path / unit.replace("@", "@cam")).write_text(
        text.replace("/opt/timberwatch/bin/timberwatch", sys.executable)
    )
    done = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert done.returncode == 0 and "timberwatch" not in done.stderr, done.stderr
    (command,) = (line for line in text.splitlines() if line.startswith("ExecStart="))
    assert "/var/lib/timberwatch" in str(parsed(shlex.split(command.replace("$OPTIONS", ""))[1:]))


def test_compose_runs_our_commands_on_the_ports_that_it_publishes_and_keeps_the_database_private():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert "ports" not in (database := services.pop("database")) and database["networks"] == ["private"]
    for service in services.values():
        options = parsed(service["command"])
        port = options.get("port") or options["mqtt_port"] or 8883
        assert service["ports"] == [f"{port}:{port}"] and options["listen"] == "0.0.0.0"
        assert options.get("broker", "mqtts://broker") == f"mqtts://{services['broker']['hostname']}"


def test_the_image_gets_every_package_and_nothing_else():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"][
        "packages"
    ]
    let_in = [line[1:] for line in (DEPLOY / "Dockerfile.dockerignore").read_text().splitlines() if line[0] == "!"]
    assert [name for name in let_in if (ROOT / name).is_dir()] == packages
    assert all((ROOT / name).exists() for name in let_in)
