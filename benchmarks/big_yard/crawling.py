"""Finds every page of a running site, with each choice that its links and filters offer."""

import re
from datetime import date, timedelta
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

import httpx2

from benchmarks.big_yard.asking import Asked

NO_PAGES = ("/api/", "/static/", "/signin", "/signout")
USUAL_LANGUAGE = "language=en"
TYPED = {"search": "1", "from": str(date.today() - timedelta(days=365))}  # into the fields of these names


def pages_of(client: httpx2.Client) -> Asked:
    """The first way to each pattern of path, and to each choice there."""
    asked, seen, waiting = {}, set[tuple[str, str]](), ["/"]
    for link in waiting:
        url = urlsplit(link)
        pattern = "/".join(_general("", part) for part in url.path.split("/"))
        choices = [f"{key}={_general(key, value)}" for key, value in parse_qsl(url.query)]
        if new := {(pattern, choice) for choice in choices or [""]} - seen:
            seen |= new
            asked[pattern + "?" * bool(choices) + "&".join(choices)] = link
            (ways := _Ways()).feed((page := client.get(link)).text)
            targets = (urlsplit(urljoin(page.url.raw_path.decode(), target)) for target in ways.targets)
            own = (it for it in targets if not (it.scheme or it.netloc or it.path.startswith(NO_PAGES)))
            waiting += (it._replace(fragment="").geturl() for it in own if USUAL_LANGUAGE not in it.query)
    return asked


class _Ways(HTMLParser):
    """A page's links, and its filters one at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.targets, self._filtering, self._select = list[str](), False, ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in given:
            self.targets.append(given["href"])
        elif tag == "form":
            self._filtering = not {"method", "data-api"} & given.keys()
        elif tag == "select":
            self._select = given.get("name", "")
        elif self._filtering and tag == "option":
            self._choose(self._select, given["value"])
        elif self._filtering and (name := given.get("name")) in TYPED:
            self._choose(name, TYPED[name])
        elif stops := given.get("data-stops", "").split():
            self._choose("at", stops[len(stops) // 2])

    def _choose(self, name: str, value: str) -> None:
        self.targets.append(f"?{urlencode({name: value})}")


def _general(key: str, value: str) -> str:
    """Every name and id on this site has a digit. So has the length of a period, which is a choice."""
    return "*" if re.search("[0-9]", value) and key != "days" else value
