import os
import signal
import socket
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browsing import User, chromium
from tests.support.pictures import board_folder, pile_of, save
from tests.support.processes import PATIENCE_S, eventually, first_link
from tests.whole_path.jobs import line, nodes, office, policy, pool, quality, yard

JOBS = *yard.JOBS, *line.JOBS, *pool.JOBS, *quality.JOBS, *policy.JOBS, *nodes.JOBS, *office.JOBS


@pytest.fixture
def data(tmp_path):
    """None is made: the demo has its own."""
    return tmp_path / "data"


@pytest.fixture
def browser():
    with chromium() as browser:
        yield browser


def start_demo(site, *options, **process_options):
    environment = {**os.environ, "TMPDIR": str(site.folder)}
    return site.start(
        "demo", "--port", site.port, "--mqtt-port", site.mqtt_port, *options, env=environment, **process_options
    )


@pytest.mark.timeout(3000)
def test_the_demo_gives_way_to_taken_ports_serves_every_job_and_leaves_nothing_behind(site, browser, subtests):
    with socket.create_server(("127.0.0.1", site.port)), socket.create_server(("127.0.0.1", site.mqtt_port)):
        demo = start_demo(site, stderr=subprocess.PIPE, start_new_session=True)
        link = first_link(demo)
    for device in ("desk", "phone"):
        user = User(browser, link, device)
        assert "token" not in user.page.url
        for job in JOBS:
            with subtests.test(job.__name__, device=device):
                user.open("/")
                user.errors.clear()  # those of the last job have failed it
                job(user)
                assert user.errors == []
        user.page.goto("about:blank")

    user.open("/")
    (broker,) = psutil.Process(demo.pid).children()
    os.killpg(demo.pid, signal.SIGINT)  # as Ctrl-C does
    assert (demo.wait(PATIENCE_S), demo.stderr.read()) == (0, "")
    assert not broker.is_running() and list(site.folder.iterdir()) == []
    user.sees("This page is out of date", "#lost")


def test_the_demo_tells_a_users_boards_from_their_piles(site, browser):
    folder = board_folder(site.folder / "mine", 15)
    save(folder / "5 pile.jpg", pile_of(51).pixels)
    user = User(browser, first_link(start_demo(site, "--images", folder)))
    user.sees("51 logs", ".plan")
    user.go("Line")
    user.sees("15 boards")
    user.follow("Next page")
    expect(user(".board")).to_have_count(3)


def test_the_demo_shows_real_boards_graded(site, browser, material):
    user = User(browser, first_link(start_demo(site, "--images", material / "data/boards/val/images")))
    user.page.goto("about:blank")  # a live page would be made anew all the while
    eventually(lambda: user.api("boards?limit=1")["total"] >= 1017, seconds=800)
    user.open("/")
    user.go("Line")
    user.sees("1,017 boards", "#boards")
    with user.page.expect_event("load"):
        user.fill({"Grade": ("3",)}, "main")
    expect(user(".board .grade")).to_have_text(["Grade 3"] * 12)
    user.sees("grade 2 allows", ".board")
    assert user.has_loaded(".board image") and user(".board .defect").count() >= 12
