"""The labels of the pages in each language, and the names in the shipped rules, which are among them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from aggregator.grading.rule_set import SHIPPED, shipped
from aggregator.store.settings import Language


def file_in(language: Language, name: str) -> dict[str, Any]:
    """`name`.toml, and after it what each `name`-TOPIC.toml adds to its tables."""
    whole: dict[str, Any] = {}
    for file in sorted((Path(__file__).parent / language).glob(f"{name}*.toml"), key=lambda file: file.stem):
        for key, value in tomllib.loads(file.read_text("utf-8")).items():
            whole[key] = whole.get(key, {}) | value if isinstance(value, dict) else value
    return whole


@cache
def labels_in(language: Language) -> dict[str, str]:
    """By their English."""
    return {} if language is Language.ENGLISH else file_in(language, "labels")


@cache
def rule_names() -> frozenset[str]:
    """Of grades and limits. Any other is a user's own, and is not translated."""
    every = map(shipped, SHIPPED)
    return frozenset(name for it in every for name in (*it.ranking, *it.not_seen, *(each.name for each in it.limit)))
