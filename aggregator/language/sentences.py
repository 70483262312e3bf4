"""Puts the sentences that the product words in English, such as reasons, alerts and errors, into another language.

They are matched, not looked up by a key, since many are stored, or come from a node, as English text. The head of
zh-Hans/sentences.toml explains the patterns.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from aggregator.language.labels import file_in, labels_in, rule_names
from aggregator.store.settings import Language

GAP = re.compile(r"(\{\w+\}|<\w+>)")
NUMBER = re.compile(r"-?[0-9][0-9,.]*(e[-+][0-9]+)?")
# A name that is full of "; " can be split in very many ways. A sentence beyond any of these stays English.
LONGEST, MOST_STEPS, DEEPEST = 5000, 2000, 30


class Pattern(NamedTuple):
    start: str
    gaps: list[tuple[str, str]]  # each with the words that follow it
    translation: str


class Table(NamedTuple):
    whole: dict[str, str]
    patterns: list[Pattern]


class _TooHard(Exception):
    pass


def translated(sentence: str, language: Language) -> str:
    """Line by line. One that is not known stays English."""
    if language is Language.ENGLISH:
        return sentence
    return "\n".join(_line(line, language) if len(line) <= LONGEST else line for line in sentence.split("\n"))


@lru_cache(4096)
def _line(line: str, language: Language) -> str:
    try:
        return _Matching(language).phrase("sentence", line) or line
    except _TooHard:
        return line


def table_of(gap: str) -> str:
    return gap.strip("<>").rstrip("0123456789")


@cache
def _tables(language: Language) -> dict[str, Table]:
    tables = {}
    for name, entries in file_in(language, "sentences").items():
        table = tables[name] = Table({}, [])
        for english, translation in entries.items():
            start, *rest = GAP.split(english)
            if rest:
                table.patterns.append(Pattern(start, list(zip(rest[::2], rest[1::2], strict=True)), translation))
            else:
                table.whole[english] = translation
    return tables


class _Matching:
    """Of one line."""

    def __init__(self, language: Language) -> None:
        self._tables, labels = _tables(language), labels_in(language)
        self._built_in: dict[str, Callable[[str], str | None]] = {
            "n": lambda text: text if NUMBER.fullmatch(text) else None,
            "word": lambda text: labels.get(text.replace("_", " ")),
            "rule": lambda text: labels.get(text) if text in rule_names() else None,
        }
        self._tried: dict[tuple[str, str], str | None] = {}
        self._steps = self._depth = 0

    def phrase(self, table: str, text: str) -> str | None:
        if table in self._built_in:
            return self._built_in[table](text)
        if (table, text) not in self._tried:
            self._depth += 1
            self._tried[table, text] = self._by_table(self._tables[table], text)
            self._depth -= 1
        return self._tried[table, text]

    def _by_table(self, table: Table, text: str) -> str | None:
        if text in table.whole:
            return table.whole[text]
        for start, gaps, translation in table.patterns:
            fits = text.startswith(start) and text.endswith(gaps[-1][1]) and gaps[0][1] in text
            if fits and (filled := self._filled(gaps, text[len(start) :])):
                return "".join(filled.get(part, part) for part in GAP.split(translation))
        return None

    def _filled(self, gaps: list[tuple[str, str]], text: str) -> dict[str, str] | None:
        """Each gap takes as little as lets the rest match."""
        (gap, words), *later = gaps
        end = text.find(words) if later else len(text) - len(words)
        while end >= 0:
            self._steps += 1
            if self._steps > MOST_STEPS or self._depth > DEEPEST:
                raise _TooHard
            value = text[:end] if gap.startswith("{") else self.phrase(table_of(gap), text[:end])
            if value is not None:
                rest = self._filled(later, text[end + len(words) :]) if later else {}
                if rest is not None:
                    return rest | {gap: value}
            end = text.find(words, end + 1)
        return None
