import re

from playwright.sync_api import expect

from tests.support.processes import eventually


def the_first_lot(user):
    user.go("Line", "Lots")
    user.follow(user("#lots tbody a").last)


def watch_boards_pass(user):
    user.go("Line")
    newest = user("#boards ol > li").first
    expect(newest).not_to_have_attribute("id", newest.get_attribute("id"))
    for shown in ("#boards .deciding", "#boards image"):  # which the very first boards may lack
        expect(user(shown).first).to_be_attached()
    user.press("Pause")
    expect(newest.locator(".grade")).to_have_text(re.compile("Grade|Reject"))
    assert user("#boards .defect").count() and user("#boards .deciding").count() and user.has_loaded("#boards image")
    user.sees("allows", "#boards")
    user.look("boards")
    user.follow(user("#boards .board", has=user(".deciding")).first.get_by_role("link", name="Board"))
    user.sees(" mm", "#defects")
    user.look("board")


def review_from_the_keyboard(user):
    def shown():
        return int(user("main section.card").first.get_attribute("id").removeprefix("board-"))

    eventually(lambda: user.api("boards?review=true")["total"] >= 2, seconds=900)
    user.go("Line", "Review")
    user.look("review")
    first = shown()
    for key, grade in (("R", "Reject"), ("Backspace", None), ("2", "2")):
        user.page.keyboard.press(key)
        expect(user(f"#board-{first}")).to_have_count(0 if grade else 1)
        expect(user("form[aria-busy]")).to_have_count(0)
        board = user.api(f"boards/{first}")
        # A face that comes late can take a board out of the queue, so only a grader's word is held against it.
        assert (board["reviewed"] and board["reviewed"]["grade"]) == grade, (key, board)
        assert not (grade and board["for_review"]), (key, board)
    second = shown()
    at_once = "(main, keys) => keys.map(key => main.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    user("main").evaluate(at_once, ["ArrowRight", "R"])
    user.sees("was ignored", "#refused")
    expect(user(f"#board-{second}")).to_have_count(0)
    assert user.api(f"boards/{second}")["reviewed"] is None


def read_yield_and_causes(user):
    user.go("Line", "Yield")
    user.sees("Saw line 1", "#shifts")
    user.sees("knot", "#downgrades")
    user.look("yield")
    the_first_lot(user)
    user.sees("EUR", "#grades")
    user.sees("EUR", "#shifts")
    user.look("lot")


def compare_rules(user):
    the_first_lot(user)
    user.follow("Compare rules")
    with user.page.expect_event("load"):
        user.fill({"Second rules": ("en",)}, "main")
    user.sees("softwood", "#side-a")
    user.sees("Grade", "#moves")
    user.look("comparison")


def load_rules_and_set_up_a_sorter(user):
    user.go("Line", "Setup")
    own = re.sub(rb'(?m)^name = "\w+"', f'name = "{user.device}"'.encode(), user.download("Rule file"), count=1)
    user.submit("Load a rule file", {"File": {"name": "own.toml", "mimeType": "text/plain", "buffer": own}})
    user.sees(user.device, "#rules")
    user.submit("Lanes and timing", {"Grade 1": len(user.device)}, look="lanes")
    assert user.api("lines")["items"][0]["lanes"]["1"] == len(user.device)
    user.submit("Add a sorter", {"Name": user.device})
    user.sees(f"tw/1/sorters/{user.device}/grades", "dialog[open]")
    user.press("Close", "dialog[open]")
    user.sees(f"{user.device} Remove")
    user.look("lines")


def change_over_and_dispatch(user):
    user.go("Line", "Lots")
    user.look("lots")
    user.submit("Start a lot", {"Name": f"Order {user.device}", "Thickness (mm)": 32}, look="start-lot")
    user.sees(f"Order {user.device}", "h1")
    user.sees("m³", "#grades")
    user.submit("Change rules or prices", {f"Grade {name}": 500 for name in ("Special", "1", "2", "3")})
    user.sees("500.00", "#grades")
    user.submit("Close the lot")
    user.submit("Dispatch")
    user.sees("dispatched", "#heading")


JOBS = (
    watch_boards_pass,
    read_yield_and_causes,
    compare_rules,
    load_rules_and_set_up_a_sorter,
    review_from_the_keyboard,
    change_over_and_dispatch,
)
