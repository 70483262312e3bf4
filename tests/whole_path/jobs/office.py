import io
import os
import re

import openpyxl
from playwright.sync_api import expect

from tests.support.browsing import User

PASSWORD = "spruce pine and larch"


def set_the_yard_up(user):
    user.go("Settings")
    user.fill({"Name of the yard": f"North mill {user.device}", "Time zone": ("Asia/Shanghai",)}, "#yard")
    user.press("Save", "#yard")
    user.sees("Saved.", "#done")
    user.look("settings")
    user.go("Settings", "Assumptions")
    user.fill({"Price lost if stained (%)": 7 * len(user.device)}, "#value")
    user.press("Save", "#value")
    user.sees("Saved.", "#done")
    assert user.api("assumptions")["loss_stained"] == 7 * len(user.device) / 100
    user.look("assumptions")
    user.go("Yard")
    user.sees("Asia/Shanghai", "#heading")


def look_after_the_aggregator(user):
    user.go("Settings", "Upkeep")
    user.look("upkeep")
    assert user.download("Download a backup").startswith(b"SQLite format 3")
    user.follow("Check the aggregator")
    user.sees("broker", "#checks")
    user.look("checkup")


def print_and_export_reports(user):
    for report, shown in (("Stock", "Fit for use"), ("Lot", "Causes of downgrades"), ("Availability", "Node uptime")):
        user.go("Reports", report)
        user.sees(shown)
        user.look(f"report-{report.lower()}")
        user.page.emulate_media(media="print")
        expect(user("nav:visible, button:visible, .button:visible")).to_have_count(0)
        user.sees("North mill", ".printed")
        folder = os.environ.get("TIMBERWATCH_SCREENSHOTS")
        assert user.page.pdf(path=folder and f"{folder}/{report}.pdf", format="A4").startswith(b"%PDF")
        user.page.emulate_media(media="null")
    user.go("Reports", "Exports")
    user.look("exports")
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(user.download("Excel"))).active for cell in row]
    assert [cell.data_type for cell in cells if cell.value == f"=1+1 {user.device}"] == ["s"]


def let_somebody_in_and_see_the_record(user):
    name = f"Night shift {user.device}"
    user.go("People")
    user.submit("Add a person", {"Name": name, "Password": PASSWORD})
    user.press("Close", "dialog[open]")
    user.sees(name, "#people")
    user.look("people")
    user.go("People", "Changes")
    expect(user("#changes tbody tr").first).to_contain_text(re.compile(f"add person.*{name}.*demo", re.S))
    user.look("changes")

    other = User(user.page.context.browser, user.page.url.replace("/changes", "/lots"), user.device)
    with other.refused(401):
        other.fill({"Your name": name, "Password": "a wrong guess"}, "main")
        other.follow("Sign in")
        other.sees("Wrong name or password")
    other.look("signin")
    other.fill({"Your name": name, "Password": PASSWORD}, "main")
    other.follow("Sign in")
    other.sees("Lots", "h1")
    expect(other("[data-opens]")).to_have_count(0)
    other.go("People")
    other.look("account")
    with other.refused(403):
        other.open("/people")
    other.look("refused")
    other.follow(other.control("Sign out", "body"))
    other.sees("Sign in", "h1")
    other.page.context.close()


def read_it_in_chinese(user):
    user.go("Yard")
    user.follow(user.control("中文", "body"))
    pile = user("#saw-first h3 a").first.get_attribute("href")
    for name, address in {"yard": "/", "pile": f"{pile}?log=1", "boards": "/boards", "nodes": "/nodes"}.items():
        user.open(address)
        user.look(f"chinese-{name}")
        assert not re.findall(r"\b(?:the|of|and|is|has|logs|knot|ago)\b", user("main").inner_text()), name
    user.follow(user.control("English", "body"))


JOBS = (
    set_the_yard_up,
    look_after_the_aggregator,
    print_and_export_reports,
    let_somebody_in_and_see_the_record,
    read_it_in_chinese,
)
