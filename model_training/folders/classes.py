"""From the numbers and names of classes to kinds."""

import logging
import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import yaml  # type: ignore[import-untyped]

from aggregator.importing.cells import plain
from model_training.folders.files import blaming, read_text
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Kind, Subject

NAME_FILES = ("classes.txt", "data.yaml", "data.yml", "dataset.yaml", "obj.names")
MAX_NAMES_BYTES = 100_000
CLEAR = {"clear", "clearwood", "background", "bg", "nodefect", "soundwood"}
OTHER_NAMES = {
    Kind.LIVE_KNOT: "soundknot intergrownknot",
    Kind.DEAD_KNOT: "deathknot encasedknot",
    Kind.CRACKED_KNOT: "knotwithcrack knotcrack",
    Kind.MISSING_KNOT: "knotmissing knothole",
    Kind.CRACK: "split check shake",
    Kind.RESIN: "resinpocket pitchpocket",
    Kind.PITH: "marrow",
    Kind.QUARTZITY: "quartzite",
    Kind.STAIN: "bluestain sapstain",
    Kind.WORMHOLE: "insecthole borerhole",
    Kind.ROT: "decay",
    Kind.LOG_END: "log logface end woodlog",
}
KINDS = {name: kind for kind in Kind for name in (kind.replace("_", ""), *OTHER_NAMES.get(kind, "").split())}
NUMBERED = re.compile(r"(\d{1,9})[\s:,;.=)]+(\D.*)")

log = logging.getLogger(__name__)


class Classes:
    """Only a class that is called clear wood is clear wood. Any other name that is no kind is `unknown`."""

    def __init__(self, names: Mapping[int, str], subject: Subject, source: Path | None) -> None:
        self.names, self.source = names, source
        self._kinds: dict[int, Kind | None] = {}
        self._guessed, self._uses = set[int](), Counter[int]()
        alone = sum(_plain(name) not in CLEAR for name in names.values()) == 1
        for number, name in names.items():
            word = _plain(name)
            kind = KINDS.get(word) or KINDS.get(word.removesuffix("s"))
            if word in CLEAR or (kind and (kind is Kind.LOG_END) == (subject is Subject.PILE)):
                self._kinds[number] = kind
            else:
                self._kinds[number] = Kind.LOG_END if subject is Subject.PILE and alone and not kind else Kind.UNKNOWN
                self._guessed.add(number)

    @classmethod
    def near(cls, label_file: Path, root: Path, subject: Subject, first: int) -> Self:
        """From the nearest file of names, up to the root's parent. A pile needs none: class `first` is its ends."""
        top = Path(os.path.abspath(root))  # noqa: PTH100 - a link's own parent
        below = label_file.relative_to(root).parents
        for folder in (*(root / part for part in below), top.parent):
            paths = [path for name in NAME_FILES for path in sorted(folder.glob(name, case_sensitive=False))]
            if found := [cls(_names_in(path), subject, path) for path in paths]:
                if other := next((each for each in found if each._kinds != found[0]._kinds), None):
                    raise SetupError(f"{paths[0]} and {other.source} name the classes differently: remove one")
                return found[0]
        if subject is Subject.BOARD:
            raise SetupError(f"{root}: the classes have no names; put classes.txt here, with one name a line")
        return cls(dict.fromkeys(range(first), "background") | {first: Kind.LOG_END}, subject, None)

    def is_clear(self, number: int) -> bool:
        if number not in self._kinds:
            where = f" in {self.source}, which counts from 0" if self.source else "; name the classes in classes.txt"
            raise InputError(f"class {number} has no name{where}")
        return self._kinds[number] is None

    def use(self, number: int) -> Kind | None:
        """The kind of one label; None for clear wood."""
        self._uses[number] += 1
        return None if self.is_clear(number) else self._kinds[number]

    def tell(self) -> None:
        for number in sorted(self._guessed & set(self._uses)):
            name, uses, kind = self.names[number], self._uses[number], self._kinds[number]
            log.warning(
                f"{self.source}: the class {name[:60]!r} is not one of the kinds for these pictures, "
                f"so it is read as {kind} ({uses} label{'s' * (uses != 1)})"
            )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, plain(name)))


def _names_in(path: Path) -> dict[int, str]:
    with blaming(path):
        text = read_text(path, MAX_NAMES_BYTES)
        if names := _in_yaml(text) if path.suffix.lower() in (".yaml", ".yml") else _in_lines(text):
            return names
        raise InputError("names no classes")


def _in_lines(text: str) -> dict[int, str]:
    lines = [line.strip() for line in text.rstrip().splitlines()]
    if "" in lines:
        raise InputError(f"line {lines.index('') + 1} is empty, which leaves the numbers after it in doubt; remove it")
    numbered = [match for line in lines if (match := NUMBERED.fullmatch(line))]
    if len(numbered) < len(lines):
        return dict(enumerate(lines))
    names = {int(match[1]): match[2] for match in numbered}
    if len(names) < len(lines):
        raise InputError("two classes have the same number")
    return names


def _in_yaml(text: str) -> dict[int, str]:
    try:
        content = yaml.load(text, yaml.BaseLoader)  # makes only text, lists and tables: a class "no" is not False
    except RecursionError as error:
        raise InputError("nested too deeply") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"not valid YAML at line {mark.line + 1}, column {mark.column + 1}" if mark else "not valid YAML"
        ) from error
    names = content.get("names") if isinstance(content, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        re.fullmatch(r"\d{1,9}", number) and isinstance(name, str) for number, name in names.items()
    ):
        raise InputError("needs `names:`, with a list of the classes or a name for each number")
    return {int(number): name for number, name in names.items()}
