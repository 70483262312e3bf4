from playwright.sync_api import expect


def label_crops(user):
    def shown():
        return int(user("main section.labelling").get_attribute("id").removeprefix("crop-"))

    def press(key, crop, label):
        with user.page.expect_response(f"**/pool/crops/{crop}/label"):
            user.page.keyboard.press(key)
        expect(user("form[aria-busy]")).to_have_count(0)
        assert user.api(f"pool/crops/{crop}")["label"] == label, key

    while user.api("pool")["waiting"] < 2:
        user.page.wait_for_timeout(500)
    user.go("Line", "Defect pool")
    user.look("pool")
    user.follow("Label crops")
    assert user.has_loaded(".labelling image") and user("#similar-waiting .crop").count()
    user.look("crop")
    crop = shown()
    press("-", crop, "clear")
    press("Backspace", crop, None)
    assert shown() == crop

    user.follow(user(".labelling").get_by_role("link", name="Board"))
    crop = int(user("#evidence li", has=user("[aria-keyshortcuts=Plus]")).get_attribute("id").removeprefix("crop-"))
    user.page.keyboard.press("*")
    press("O", crop, "rot")
    user.sees("relabelled: rot", f"#crop-{crop}")


JOBS = (label_crops,)
