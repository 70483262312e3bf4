import os
import shutil
import signal
import socket
import subprocess

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pictures import board_folder, pile_of, save
from tests.support.processes import first_link

expect.set_options(timeout=180_000)


@pytest.fixture
def data(tmp_path):
    """None is made: the demo has its own."""
    return tmp_path / "data"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs the program chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        yield page


def start_demo(site, *options, **process_options):
    environment = {**os.environ, "TMPDIR": str(site.folder)}
    return site.start(
        "demo", "--port", site.port, "--mqtt-port", site.mqtt_port, *options, env=environment, **process_options
    )


def shows_a_picture(page, card):
    address = page.locator(f"{card} image").first.get_attribute("href")
    return page.evaluate(
        "async (src) => (await createImageBitmap(await (await fetch(src)).blob())).width > 100", address
    )


def test_the_demo_gives_way_to_taken_ports_is_live_and_leaves_nothing_behind(site, page):
    with socket.create_server(("127.0.0.1", site.port)), socket.create_server(("127.0.0.1", site.mqtt_port)):
        demo = start_demo(site, stderr=subprocess.PIPE, start_new_session=True)
        page.goto(first_link(demo))
    assert "token" not in page.url
    expect(page.locator(".pile image")).to_have_count(5)
    expect(page.locator("#nodes .good")).to_have_count(7)
    expect(page.locator("#saw-first li").first).to_contain_text("EUR at risk")
    expect(page.locator("#alerts")).to_contain_text("Damage is rising")
    expect(page.locator(".pile .chart")).to_have_count(4)
    expect(page.locator("#piles")).not_to_contain_text("Out of date")
    expect(page.locator(".board .grade").first).to_contain_text("Grade")
    expect(page.locator("#graded")).not_to_have_text(page.locator("#graded").inner_text())
    expect(page.locator(".board:has(.face + .face)").first).to_contain_text("face")
    expect(page.locator("#lots")).to_contain_text("EUR")
    assert shows_a_picture(page, ".board") and shows_a_picture(page, ".pile")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.errors == []

    (broker,) = psutil.Process(demo.pid).children()
    os.killpg(demo.pid, signal.SIGINT)  # as Ctrl-C does
    assert (demo.wait(20), demo.stderr.read()) == (0, "")
    assert not broker.is_running() and list(site.folder.iterdir()) == []
    expect(page.locator("#lost")).to_be_visible()


def test_the_demo_tells_a_users_boards_from_their_piles(site, page):
    folder = board_folder(site.folder / "mine", 11)
    save(folder / "5 pile.jpg", pile_of(51).pixels)
    page.goto(first_link(start_demo(site, "--images", folder)))
    expect(page.locator("#graded")).to_have_text("11")
    expect(page.locator(".pile strong")).to_have_text("51 logs")
    page.get_by_text("Older boards").click()
    expect(page.locator(".board")).to_have_count(3)
    page.get_by_text("Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_demo_shows_real_boards_graded(site, page, material):
    page.goto(first_link(start_demo(site, "--images", material / "data/boards/val/images")))
    expect(page.locator("#graded")).to_have_text("1,017")
    page.locator("#grades a", has_text="Grade 3").click()
    expect(page.locator(".board .grade")).to_have_text(["Grade 3"] * 8)
    expect(page.locator(".board .reason").first).to_contain_text("grade 2 allows")
    assert shows_a_picture(page, ".board") and page.locator(".board .defect").count() >= 8
