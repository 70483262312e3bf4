"""Finds every GET route of a running site, and asks it with each of its filters."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx2

API = "/api/v1"
STREAMS = re.compile("csv|spreadsheet|sqlite|event-stream")  # their media types
PERIODS_DAYS = 7, 30, 365
LONG_LIST = 10_000

Asked = dict[str, str]  # an address, by a name that is the same on any site


class Asking:
    def __init__(self, client: httpx2.Client) -> None:
        self._client, self.left_out, self.streams = client, set[str](), list[str]()
        lot, board = self._middle(f"{API}/lots"), self._get(f"{API}/boards")["items"][0]
        pile = self._middle(f"{API}/piles")
        node = self._get(f"{API}/nodes", pile=pile["name"])["items"][0]["name"]
        previews = (each["preview"] for each in self._get(f"{API}/boards", limit=5000, line=board["line"])["items"])
        self._ids = {"name": node, "pile_id": pile["id"], "lot_id": lot["id"], "board_id": board["id"]}
        self._ids["log_id"] = self._get(f"{API}/piles/{pile['id']}")["logs"][0]["id"]
        self._ids["report_id"] = urlsplit(next(filter(None, previews))).path.rpartition("/")[2]
        self._values = {"node": node, "pile": pile["name"], "line": board["line"], "lot": lot["id"], "grade": "2"}
        self._values |= {"search": "1", "species": "spruce", "rules": "gost", "by": "manager 1", "place": "Row 1"}
        self._values |= {"customer": "Customer 1", "action": "change_node_settings", "subject": node, "b": "en"}
        self._values |= {"a": "gost"}

    def routes(self) -> Asked:
        described, asked = self._get(f"{API}/openapi.json"), {"/metrics": "/metrics"}
        self._schemas = described["components"]["schemas"]
        for pattern, methods in described["paths"].items():
            if not (route := methods.get("get")):
                continue
            if any(map(STREAMS.search, route["responses"]["200"]["content"])):
                self.streams.append(self._filled(pattern))
            else:
                asked |= self._of_a_route(pattern, [it for it in route.get("parameters", ()) if it["in"] == "query"])
        return asked

    def _of_a_route(self, pattern: str, parameters: list[dict[str, Any]]) -> Asked:
        path, name = self._filled(pattern), pattern.removeprefix(f"{API}/")
        needed = {it["name"]: self._values.get(it["name"]) for it in parameters if it.get("required")}
        cases = {"": needed}
        for parameter in parameters:
            cases |= {f"?{label}": needed | given for label, given in self._cases(parameter, path, parameters)}
        return {name + label: path + "?" * bool(given) + urlencode(given) for label, given in cases.items()}

    def _cases(self, parameter: dict[str, Any], path: str, every: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
        name, schema = parameter["name"], next(iter(parameter["schema"].get("anyOf", ())), parameter["schema"])
        schema = self._schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
        if choices := schema.get("enum") or ["true", "false"] * (schema.get("type") == "boolean"):
            yield from ((f"{name}={choice}", {name: choice}) for choice in choices)
        elif name == "since":
            yield from ((f"since={days} days ago", {name: _ago(days)}) for days in PERIODS_DAYS)
        elif schema.get("format") == "date-time":
            yield f"{name}=half a year ago", {name: _ago(180)}
        elif name in self._values and not path.endswith("/spot-check"):  # other rules have no board to draw
            yield f"{name}=", {name: self._values[name]}
        elif name == "cursor":
            if cursor := self._deep_cursor(path, any(each["name"] == "until" for each in every)):
                yield "cursor=halfway", {name: cursor}
        elif name != "limit":
            self.left_out.add(f"{re.sub('/[^/]*[0-9][^/]*', '/*', path.removeprefix(API))}?{name}")

    def _deep_cursor(self, path: str, by_time: bool) -> str | None:
        total = self._get(path, limit=1).get("total", 0)
        half = (
            {"until": _ago(180), "limit": 1} if by_time and total > LONG_LIST else {"limit": min(5000, total // 2 + 1)}
        )
        return self._get(path, **half).get("next")

    def _filled(self, pattern: str) -> str:
        """Any other id is that of an item in the list above it."""
        path = ""
        for part in pattern.split("/")[1:]:
            if part.startswith("{"):
                own = self._ids.get(part[1:-1]) if part != "{name}" or path.endswith("/nodes") else None
                item = {} if own else self._middle(path)
                part = own or item.get(part[1:-1], item.get("id", item.get("name", 1)))
            path += f"/{part}"
        return path

    def _middle(self, path: str) -> dict[str, Any]:
        items = self._get(path).get("items") or [{}]
        return items[len(items) // 2]

    def _get(self, path: str, **parameters: object) -> Any:
        return self._client.get(path, params=parameters).json()


def _ago(days: int) -> str:
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT%XZ}"
