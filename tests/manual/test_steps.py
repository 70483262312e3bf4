"""Types the shell blocks of the README and of the pages for each job, in order, on rendered pictures."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import openpyxl
import pytest
from sqlalchemy import func, select

from aggregator.store.tables import nodes, reports
from edge_node.config import NodeConfig
from tests.manual.pages import ROOT, shell_commands
from tests.support.pictures import board_folder, pile_of, save
from tests.support.processes import Site, call, eventually, first_link
from timberwatch.administering import looking

BOARDS = 3
# These install things or write to other hosts. test_wheel.py runs the demo.
NOT_RUN = "make ", "sudo ", "timberwatch demo", "timberwatch alerts "


class Terminal:
    """Only cameras, addresses and ports are not as the page has them."""

    def __init__(self, site):
        self.site, self.said, self._shell, self._running = site, {}, [], []
        self._stand_ins = {
            "0.0.0.0": "127.0.0.1",
            ":8000": f":{site.port}",
            "rtsp://USER:PASSWORD@HOST/PATH": "photos",
            "--source pi": "--source pile",
        }

    def follow(self, page):
        for typed in shell_commands(ROOT / page):
            if not typed.startswith(NOT_RUN):
                line = re.sub("|".join(map(re.escape, self._stand_ins)), lambda it: self._stand_ins[it[0]], typed)
                assert not re.search(r"://(?!127\.0\.0\.1:)", line), f"it would reach another host: {line}"
                self.said[typed] = self._run(line)

    def answer_to(self, start):
        (answer,) = (answer for typed, answer in self.said.items() if typed.startswith(start))
        return answer

    def _run(self, line):
        if named := re.fullmatch(r"(\w+)=\$\((timberwatch .*)\)", line):
            line = f"{named[1]}={self._run(named[2]).strip()}"
        match shlex.split(line):
            case ["timberwatch", "serve", *options]:
                ports = "--port", self.site.port, "--mqtt-port", self.site.mqtt_port
                self._running.append(server := self.site.start("serve", *options, *ports))
                self.site.url = first_link(server)
            case ["timberwatch", "node", file]:
                self._running.append(self.site.start("node", file))
                self._await(file)
            case ["timberwatch", *words]:
                done = call(*words)
                assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
                self._note(words, done.stdout)
                return done.stdout + done.stderr
            case _ if re.match(r"\w+(=|\(\))", line):
                self._shell.append(line)
            case _:
                script, direct = "\n".join([*self._shell, line]), os.environ | {"no_proxy": "127.0.0.1"}
                done = subprocess.run(["bash", "-euc", script], capture_output=True, text=True, env=direct)
                assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
                return done.stdout
        return ""

    def _note(self, words, printed):
        if words[:3] == ["tokens", "add", "me"]:
            self.site.token = printed.strip()
        if words[:3] == ["lots", "start", "Order 4711"]:
            for picture in list(board_folder(Path("later"), BOARDS, first=BOARDS).iterdir()):
                picture.move_into("photos")
            self._await("above.toml")

    def _await(self, file):
        """Until every picture of that node is stored."""
        node = NodeConfig.read(Path(file))
        stored = select(func.count()).select_from(reports.join(nodes)).where(nodes.c.name == node.name, ~reports.c.idle)

        def all_stored():
            assert [process.poll() for process in self._running] == [None] * len(self._running)
            with looking(self.site.data) as db:
                return db.scalar(stored) == len(list(Path(node.source).glob("*.jpg")))

        eventually(all_stored)

    def stop(self):
        for process in reversed(self._running):
            process.terminate()
            process.wait()


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board_folder(tmp_path / "photos", BOARDS)
    for file in ("pile.jpg", "pile/1.jpg"):
        save(tmp_path / file, pile_of(51).pixels)
    (book := openpyxl.Workbook()).active.append(["Pile", "Species", "Felled"])
    book.active.append(["Spruce, north", "spruce", "2025-11-04"])
    book.save(tmp_path / "piles.xlsx")
    with Site(tmp_path) as site:
        site.data = tmp_path / "yard"
        yield (terminal := Terminal(site))
        terminal.stop()


def test_the_readme_leads_to_graded_boards(terminal):
    terminal.follow("README.md")
    assert len(list(Path("drawings").iterdir())) == BOARDS
    assert re.match(r"pile.jpg: \d\d logs", terminal.answer_to("timberwatch inspect pile"))
    assert terminal.site.board_names() == ["0.jpg", "1.jpg", "2.jpg"]


def test_the_pages_for_each_job_lead_from_an_empty_folder_to_a_working_site(terminal, mosquitto):
    site = terminal.site
    terminal.follow("docs/for-installers.md")
    assert site.url.startswith("https://") and Path("north.jpg").exists()
    assert re.search(r"Spruce, north: \d\d logs, [\d.]+ m3", terminal.answer_to("timberwatch piles list --data trial"))

    terminal.follow("docs/for-managers.md")
    (lot,) = (lot for lot in site.get("lots")["items"] if lot["name"] == "Order 4711")
    assert (lot["thickness_mm"], lot["species"], lot["pile"]) == (25, "spruce", "Spruce, north")

    terminal.follow("docs/for-graders.md")
    assert "would be graded" in terminal.answer_to("timberwatch regrade")

    terminal.follow("docs/for-integrators.md")
    assert openpyxl.load_workbook("boards.xlsx").active.max_row == 1 + 2 * BOARDS
    assert [lot["name"] for lot in site.get("lots")["items"][:2]] == ["Order 4713", "Order 4712"]
    assert site.get("piles")["items"][0]["price_per_m3"] == 105
    assert len(terminal.answer_to("timberwatch inspect board photos --json").splitlines()) >= 2 * BOARDS
