"""The API's description, and the page that shows it."""

import re

import jsonschema_rs
import pytest

from aggregator.metrics import Counters
from aggregator.web.app import create_app
from aggregator.web.openapi import ERRORS
from aggregator.web.people_api import NewPerson, OwnPassword, PersonChanges
from tests.support.bench import RULES
from timberwatch.examining import examine


@pytest.fixture(scope="module")
def description():
    return create_app(None, RULES, examine, Counters()).openapi()


def operations(description):
    return [each for path, methods in description["paths"].items() if path != "/healthz" for each in methods.values()]


def test_every_operation_has_a_name_of_its_own_a_subject_a_role_and_typed_errors(description):
    names = [each["operationId"] for each in operations(description)]
    assert len(names) == len(set(names))
    for each in operations(description):
        assert each["tags"][0] in [tag["name"] for tag in description["tags"]]
        assert re.search(r"Role: (viewer|manager|admin)\.$", each["description"]) and each["security"]
        errors = {status: answer for status, answer in each["responses"].items() if int(status) >= 400}
        assert "401" in errors and all(int(status) in ERRORS and "$ref" in errors[status] for status in errors)


def test_every_body_has_an_example(description):
    schemas, lacking = description["components"]["schemas"], set()
    for each in operations(description):
        body = each.get("requestBody", {}).get("content", {}).get("application/json", {})
        if not body.get("examples") and not body.get("schema", {}).get("examples"):
            lacking |= {name for name in re.findall(r"schemas/([\w-]+)", str(body)) if "examples" not in schemas[name]}
    assert lacking == set()


def test_every_example_fits_its_schema(description):
    for name, schema in description["components"]["schemas"].items():
        for example in schema.get("examples", ()):
            whole = {"$ref": f"#/components/schemas/{name}", "components": description["components"]}
            jsonschema_rs.Draft202012Validator(whole).validate(example)
            assert example.keys() <= schema["properties"].keys(), name


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
def test_the_page_takes_all_its_files_from_the_aggregator(api):
    page = api.get("/api/v1/docs")
    files = re.findall(r'(?:src|<link[^>]*href)="(?!data:)([^"]+)"', page.text)
    assert len(files) >= 4 and not any("//" in file for file in files)
    assert {api.get(page.url.join(file)).status_code for file in files} == {200}


def test_no_password_shows_in_a_requests_repr():
    secret = "spruce pine and larch"
    given = [
        NewPerson(name="Ann", role="viewer", password=secret),
        PersonChanges(password=secret),
        OwnPassword(old_password=secret, password=secret),
    ]
    assert secret not in repr(given)
