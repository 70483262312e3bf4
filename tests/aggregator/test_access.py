"""Who may reach what, signing in, and requests from other sites."""

import re
from pathlib import Path

import pytest

from aggregator import web
from aggregator.roles import Role
from aggregator.store import passwords, tokens
from aggregator.web import attempts
from aggregator.web.app import PAGES

PASSWORD = "spruce pine and larch"
SCRIPT = {"X-Requested-With": "timberwatch"}
FOR_ADMINS = r"""(\w+) .*/(tokens|recipients|rotate|backup|checkup|revoke|people|upkeep)\b
    | (POST|DELETE) .*/(sorters|models)\b | PATCH .*/retention | POST .*/nodes$"""
FOR_MANAGERS = r"(PUT|POST|PATCH|DELETE) (?!.*/me/) | GET .*/(changes|quarantine|\{setup\})"


def needs(method, path):
    asked = f"{method}{path}"
    if re.match(FOR_ADMINS, asked, re.VERBOSE):
        return Role.ADMIN
    return Role.MANAGER if re.match(FOR_MANAGERS, asked, re.VERBOSE) else Role.VIEWER


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(browser, name, password=PASSWORD, **options):
    return browser.post("/signin", data={"name": name, "password": password}, follow_redirects=False, **options)


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    """They are slow on purpose. The browser's walk signs in at the full cost."""
    scrypt = passwords.hashlib.scrypt
    monkeypatch.setattr(passwords.hashlib, "scrypt", lambda *given, **options: scrypt(*given, **options | {"n": 16}))


@pytest.fixture
def people(browser, token):
    """One of each role, by its name, with a password."""
    for role in Role:
        browser.patch(f"/api/v1/tokens/{role}", json={"password": PASSWORD}, headers=bearer(token[Role.ADMIN]))


def test_every_route_page_and_file_takes_a_login_of_the_right_role(browser, token):
    paths = browser.get("/api/v1/openapi.json", headers=bearer(token[Role.VIEWER])).json()["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path] if path != "/healthz"]
    pages = [route.path for module in PAGES for router in module.routers for route in router.routes]
    files = [f"/static/{file.name}" for file in (Path(web.__file__).parent / "static").iterdir()]
    assert len(routes) > 100 and len(pages) > 25 and len(files) > 10
    others = ["/api/v1/openapi.json", "/api/v1/docs", "/metrics", "/no-such-page"]
    for method, path in [*routes, *(("GET", path) for path in (*pages, *files, *others))]:
        address = re.sub(r"\{\w+\}", "1", path) + "?kind=none" * path.endswith("/events")  # or it would never end
        answer = browser.request(method, address, follow_redirects=False)
        assert answer.status_code == 401 or answer.headers["location"].startswith("/signin"), (method, path)
        assert browser.request(method, address, headers=bearer("tw_guess")).status_code == 401, (method, path)
        for role in Role:
            status = browser.request(method, address, headers=bearer(token[role])).status_code
            expected = (200, 204, 404, 422) if role.includes(needs(method, path)) else (403,)
            assert status in expected, (method, path, role)
    assert browser.get("/healthz").json() == {"status": "ok"}
    assert "/static" not in browser.get("/signin").text


def test_a_revoked_token_and_its_sign_in_end_at_once(browser, token):
    admin = bearer(token[Role.ADMIN])
    new = browser.post("/api/v1/tokens", json={"name": "night/shift", "role": "viewer"}, headers=admin).json()["token"]
    assert "Saw first" in browser.post("/signin", data={"token": f" {new}\n"}).text
    assert browser.delete("/api/v1/tokens/night/shift", headers=admin).status_code == 204
    assert browser.get("/api/v1/yard", headers=bearer(new)).status_code == 401
    assert browser.get("/").url.path == "/signin"


def test_a_sign_in_is_a_guarded_cookie_that_ends_with_signing_out(browser, token):
    assert browser.get("/signin", params={"token": "tw_guess"}).status_code == 401
    cookie = browser.get("/signin", params={"token": token[Role.ADMIN]}, follow_redirects=False).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token[Role.ADMIN] not in cookie
    cookies = dict(browser.cookies)
    assert browser.get("/api/v1/me").json()["role"] == "admin"
    browser.post("/signout")
    browser.cookies.update(cookies)
    assert browser.get("/api/v1/yard").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        (SCRIPT | {"Sec-Fetch-Site": "cross-site"}, 403),
        (SCRIPT | {"Sec-Fetch-Site": "same-site"}, 403),
        (SCRIPT | {"Origin": "http://testserver:8001"}, 403),
        (SCRIPT | {"Origin": "null"}, 403),
        (SCRIPT | {"Origin": "http://testserver"}, 201),
        (SCRIPT | {"Sec-Fetch-Site": "same-origin"}, 201),
    ],
)
def test_a_cookie_changes_something_only_from_our_own_pages(browser, token, headers, status):
    browser.post("/signin", data={"token": token[Role.MANAGER]})
    assert browser.post("/api/v1/piles", json={"name": "North"}, headers=headers).status_code == status
    assert browser.get("/api/v1/piles").json()["total"] == (status == 201)


def test_another_site_signs_nobody_in_or_out_and_gets_no_backup(browser, token):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert browser.post("/signin", data={"token": token[Role.ADMIN]}, headers=foreign).status_code == 403
    browser.get("/signin", params={"token": token[Role.ADMIN]}, headers=foreign)
    assert not browser.cookies
    browser.post("/signin", data={"token": token[Role.ADMIN]})
    assert browser.post("/signout", headers=foreign).status_code == 403
    assert browser.get("/api/v1/backup", headers=foreign).status_code == 403
    assert browser.get("/api/v1/me").status_code == 200


@pytest.mark.parametrize(
    ("then", "goes_to"),
    [
        ("/lots?state=closed", "/lots?state=closed"),
        ("//a.example", "/"),
        ("/\\a.example", "/"),
        ("http://a.example", "/"),
    ],
)
def test_signing_in_leads_back_to_our_own_pages_only(browser, token, then, goes_to):
    answer = browser.post("/signin", params={"then": then}, data={"token": token[Role.VIEWER]}, follow_redirects=False)
    assert answer.headers["location"] == goes_to


def test_guessing_a_password_is_stopped_for_that_name_only(browser, people):
    assert [sign_in(browser, "Viewer", "a wrong guess").status_code for _ in range(6)] == [401] * 5 + [429]
    refused = sign_in(browser, "viewer")
    assert (refused.status_code, refused.headers["retry-after"] > "0") == (429, True)
    assert "Try again in 10 min" in refused.text
    assert sign_in(browser, "manager").status_code == 303


def test_an_address_is_stopped_whatever_names_it_tries_until_the_time_has_passed():
    now = [0.0]
    limit = attempts.Attempts(lambda: now[0])
    assert not any(limit.attempt("a", f"name {n}", lambda: False) for n in range(attempts.BY_ADDRESS))
    with pytest.raises(Exception, match="429"):
        limit.attempt("a", "another", lambda: True)
    assert limit.attempt("b", "another", lambda: True)
    now[0] += attempts.WINDOW_S + 1
    assert limit.attempt("a", "another", lambda: True)


def test_a_new_password_takes_the_old_one_and_signs_out_everywhere_else(browser, people):
    sign_in(browser, "viewer")
    elsewhere = dict(browser.cookies)
    sign_in(browser, "viewer")
    new = {"password": "birch, alder and oak"}
    assert browser.put("/api/v1/me/password", json=new, headers=SCRIPT).status_code == 422
    assert browser.put("/api/v1/me/password", json=new | {"old_password": PASSWORD}, headers=SCRIPT).status_code == 204
    assert browser.get("/api/v1/me").status_code == 200
    browser.cookies.clear()
    browser.cookies.update(elsewhere)
    assert browser.get("/api/v1/me").status_code == 401
    assert [sign_in(browser, "viewer", each).status_code for each in (PASSWORD, new["password"])] == [401, 303]


def test_the_last_admin_stays(api):
    assert api.patch("/api/v1/tokens/admin", json={"role": "viewer"}).status_code == 409
    assert api.delete("/api/v1/tokens/admin").status_code == 409
    assert api.get("/api/v1/me").json()["role"] == "admin"


def test_the_record_has_who_changed_what_but_no_secret_and_nothing_that_was_refused(api):
    pile = api.post("/api/v1/piles", json={"name": "North"}).json()["id"]
    api.patch(f"/api/v1/piles/{pile}", json={"species": "pine"})
    assert api.post("/api/v1/piles", json={"name": "north"}).status_code == 409
    api.post("/api/v1/tokens", json={"name": "Night shift", "role": "viewer", "password": PASSWORD})
    api.post("/api/v1/recipients", json={"url": "json://user:secret@127.0.0.1:9/hook"})
    record = api.get("/api/v1/changes")
    assert [(each["by"], each["action"]) for each in record.json()["items"]] == [
        ("admin", action) for action in ("add_recipient", "add_person", "change_pile", "add_pile")
    ]
    assert [record.json()["items"][2][key] for key in ("subject", "details")] == ["North", {"species": "pine"}]
    assert PASSWORD not in record.text and "secret" not in record.text


def test_the_record_names_the_piles_of_an_import(api):
    api.post("/api/v1/piles/import", content=b"name,species\nNorth,pine\nSouth,oak\n").raise_for_status()
    assert api.get("/api/v1/changes").json()["items"][0]["subject"] == "North, South"


def test_a_password_that_is_replaced_while_it_is_checked_signs_nobody_in(bench, browser, people, monkeypatch):
    def replaced_meanwhile(*_):
        with bench.database.writing() as db:
            tokens.give_password(db, tokens.named(db, "viewer"), None)
        return True

    monkeypatch.setattr(passwords, "matches", replaced_meanwhile)
    assert sign_in(browser, "viewer").status_code == 401
