import re

from playwright.sync_api import expect

from tests.support.processes import eventually


def a_pile_with_a_past(user):
    user.go("Yard")
    user.follow(user("#saw-first h3 a").first)


def click_on_the_picture(user, *points):
    """As shares of its size."""
    picture = user(".clickable")
    size = picture.bounding_box()
    for across, down in points:
        picture.click(position={"x": across * size["width"], "y": down * size["height"]})


def read_the_morning_page(user):
    user.go("Yard")
    expect(user("#saw-first li").first).to_contain_text(re.compile(r"EUR at risk"))
    user.sees("Damage is rising", "#alerts")
    user.sees("All are reporting", "#totals")
    expect(user("#totals time")).to_have_count(2)
    expect(user(".plot.is-damaged").first).to_contain_text("damaged")
    user.look("yard")


def rearrange_the_plan(user):
    def cells():
        return {each["pile_id"]: (each["across"], each["down"]) for each in user.api("plan")["items"]}

    user.go("Yard")
    before, (first, second) = cells(), [int(user(".plot").nth(n).get_attribute("data-pile")) for n in (0, 1)]
    one, other = user(f'[data-pile="{first}"]'), user(f'[data-pile="{second}"]')
    if user.device == "phone":
        user.press("Rearrange")
        one.tap()
        other.tap()
    else:
        one.drag_to(other)
    user.sees("Moved.", "#done")
    assert cells() == before | {first: before[second], second: before[first]}
    user.look("plan")


def acknowledge_an_alert(user):
    user.go("Yard", "Alerts")
    alert = user("#alerts li", has=user("button")).first.get_attribute("id")
    user.press("Acknowledge", f"#{alert}")
    user.sees("Acknowledged by demo", f"#{alert}")
    user.look("alerts")


def add_and_import_piles(user):
    user.go("Yard", "Piles")
    rows = f"Name;Species;Length\n=1+1 {user.device};Oak;4,5\n"
    user.submit("Import a list", {"File": {"name": "piles.csv", "mimeType": "text/csv", "buffer": rows.encode()}})
    user.sees("New piles: 1", "dialog[open]")
    user.press("Close", "dialog[open]")
    user.sees(f"=1+1 {user.device}", "#piles")
    user.look("piles")
    assert f"'=1+1 {user.device}" in user.download("CSV").decode()
    user.submit("Add a pile", {"Name": "Mistake"}, look="add-pile")
    user.sees("Mistake", "h1")
    user.sees("No camera has had a usable look")
    user.look("pile-empty")
    user.submit("Delete")
    user.sees("Piles", "h1")
    expect(user("#piles")).not_to_contain_text("Mistake")


def study_a_pile_and_its_past(user):
    a_pile_with_a_past(user)
    pile = user.page.url.split("/", 3)[3]  # both are asked each time, since a look may come between
    eventually(lambda: user("#picture .end").count() == sum(len(log["boxes"]) for log in user.api(pile)["logs"]))
    assert user.has_loaded("#picture image")
    expect(user("#damage .chart, #diameters .chart, #stock .chart")).to_have_count(3)
    user.look("pile")
    damaged = user("#picture .end", has_text=re.compile("stained|cracked|broken"))
    now = damaged.count()
    damaged.first.click()
    user.sees("arrived", "#log")
    assert user("#log .crop").count() > 1 and user.has_loaded("#log image")
    user.look("log")
    user("#day").fill("1")
    user.sees("The pile on", "#picture")
    assert damaged.count() < now and user.has_loaded("#picture image")
    user.look("pile-past")


def correct_a_pile(user):
    a_pile_with_a_past(user)
    user.press("Edit details")
    user.fill({"Felled on": "2200-01-01"})
    with user.refused(422):
        user.press("Save", "dialog[open]")
        user.sees("is in the future", "dialog[open] .refusal")
    user.look("pile-refused")
    user.press("Cancel", "dialog[open]")
    user.submit("Edit details", {"Place": f"Gate {user.device}"})
    user.sees(f"Gate {user.device}", "#heading")
    user("#picture .end", has_not_text="broken").last.click()
    user.submit("Correct its state", {"State": ("broken",)})
    user.sees("corrected by demo", "#log")
    expect(user("#picture .end.chosen")).to_contain_text("broken")
    user.submit("Strike it out")
    user.sees("It has left the pile", "#log")
    user.press("Put it back")
    user.sees("State now", "#log")
    count = int(user("#totals .figure").first.inner_text()) + 3
    user.submit("Correct the count", {"Logs in the pile": count})
    expect(user("#totals .figure").first).to_have_text(str(count))
    user.sees("correction", "#movements")
    user.look("pile-corrected")


def draw_a_polygon_and_calibrate(user):
    user.go("Yard")
    user.follow(user("#saw-first h3 a").last)
    camera, pile = user("#cameras h3").first.inner_text(), user.page.url
    user.follow("Draw its polygon")
    user.press("Take a snapshot")
    user.sees("Asked for.", "#done")
    expect(user("#picture .waiting")).to_have_count(0)
    assert "/snapshot" in user("#picture image").get_attribute("href") and user.has_loaded("#picture image")
    click_on_the_picture(user, (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    user.look("polygon")
    user.follow("Save")
    expect(user("#picture .limit").first).to_be_attached()
    user.follow("Calibrate")
    width = float(user(".clickable").get_attribute("viewBox").split()[2])
    click_on_the_picture(user, (0.25, 0.5), (0.75, 0.5))
    user.fill({"Distance (mm)": 2000}, "#marking")
    user.look("calibration")
    user.follow("Save")
    given = user.api(f"nodes/{camera}/setups")["items"][0]["given"]
    assert (user.page.url, given["distance_mm"]) == (pile, 2000)
    assert [round(x / width, 2) for x, _ in given["points"]] == [0.25, 0.75]


JOBS = (
    read_the_morning_page,
    rearrange_the_plan,
    acknowledge_an_alert,
    add_and_import_piles,
    study_a_pile_and_its_past,
    correct_a_pile,
    draw_a_polygon_and_calibrate,
)
