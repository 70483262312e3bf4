from playwright.sync_api import expect


def make_a_spot_check(user):
    user.go("Line", "Learning")
    user.sees("No policy has been learnt")
    user.press("Learn a policy")
    with user.refused(409):
        user.press("Learn", "dialog[open]")
        user.sees("more spot checks", "dialog[open]")
    user.look("policy")
    user.press("Cancel", "dialog[open]")
    user.follow("Make spot checks")
    while not user("main section.card").count():  # until a board has passed without a doubt
        user.page.wait_for_timeout(1000)
        user.page.reload()
    user.look("spot-check")
    drawn = user("main section.card").first.get_attribute("id").removeprefix("board-")
    evidence = f"policies/evidence?rules={user.api(f'boards/{drawn}')['grade']['rules']}"
    before = user.api(evidence)["at_random"]
    user("main .choices button.primary").click()
    expect(user("#undo")).to_contain_text(drawn)
    assert user.api(evidence)["at_random"] == before + 1


JOBS = (make_a_spot_check,)
