"""Takes a model from the aggregator into use: fetched, checked, on trial, and then proven or rolled back."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import RLock

from edge_node.config import NodeConfig
from edge_node.remote.download import Download
from edge_node.remote.kept import Slot
from edge_node.vision.known_answer import agrees, known_answer
from protocol import wire_pb2 as wire
from protocol.errors import SetupError

TRIAL_LOOKS, MOST_TRIAL_STARTS = 5, 2

log = logging.getLogger(__name__)


class Models:
    """Its slots are named as the keys of the node's file that they override: `model` and `judge`."""

    def __init__(self, config: NodeConfig, slots: dict[str, Slot], save: Callable[[], None]) -> None:
        self._config, self._folder, self._slots, self._save_kept = config, config.models_path, slots, save
        self.lock, self._trouble = RLock(), ""
        self._ordered, self._downloads = dict[str, wire.Rollout](), dict[str, Download]()
        for name, slot in list(slots.items()):
            if not all(_is_whole(self._file(digest)) for digest in (slot.proven, slot.on_trial) if digest):
                log.error("%s: its %s is missing or damaged, and is fetched again", config.name, name)
                del slots[name]
            elif slot.on_trial and slot.starts >= MOST_TRIAL_STARTS:
                self._refuse(slot, "the node stopped dead while it was being tried")

    @property
    def fetching(self) -> bool:
        return bool(self._downloads)

    @property
    def files(self) -> dict[str, Path]:
        with self.lock:
            return {name: self._file(it) for name, slot in self._slots.items() if (it := slot.on_trial or slot.proven)}

    def order(self, rollouts: Sequence[wire.Rollout]) -> None:
        with self.lock:
            going_on = {download.rollout.id: download for download in self._downloads.values()}
            self._ordered, self._downloads = {"judge" if each.judge else "model": each for each in rollouts}, {}
            withdrawn = self._slots.keys() - self._ordered.keys()
            for name in withdrawn:
                del self._slots[name]
            for name, rollout in self._ordered.items():
                if self._slots.setdefault(name, Slot()).rollout != rollout.id:
                    file = self._file(rollout.sha256.hex())
                    self._downloads[name] = going_on.get(rollout.id) or Download(rollout, file.with_suffix(".part"))
                    if _is_whole(file):
                        self._check(name)
            if withdrawn:
                self._save()

    def want(self, now_ms: int, answered_ms: int) -> wire.Want | None:
        with self.lock:
            for name, download in list(self._downloads.items()):
                if not download.whole:
                    return download.want(now_ms, answered_ms)
                try:
                    download.path.replace(file := self._file(download.rollout.sha256.hex()))
                    if _is_whole(file):
                        self._check(name)
                        continue
                    file.unlink()  # a power cut has spoilt a part
                except OSError as error:
                    self._trouble = f"it cannot be stored: {error.strerror}"
                self._downloads[name] = Download(download.rollout, download.path)
        return None

    def take(self, part: wire.ModelPart) -> None:
        try:
            for download in self._downloads.values():
                download.take(part)
                self._trouble = "" if part.sha256 else self._trouble
        except OSError as error:
            self._trouble = f"it cannot be stored: {error.strerror}"

    def states(self) -> list[wire.ModelState]:
        with self.lock:
            return [self._state(name, rollout) for name, rollout in self._ordered.items()]

    def count_start(self, change: int) -> None:
        """1 before they are loaded, and -1 after a clean stop. A model that kills the process cannot say so itself."""
        with self.lock:
            if on_trial := self._on_trial():
                for slot in on_trial:
                    slot.starts = max(0, slot.starts + change)
                self._save()

    def looked(self, using: dict[str, Path]) -> None:
        with self.lock:
            if (on_trial := self._on_trial()) and using == self.files:
                for slot in on_trial:
                    slot.looks, slot.starts = slot.looks + 1, 1  # so a node may switch itself off after every look
                    if slot.looks >= TRIAL_LOOKS:
                        slot.proven, slot.on_trial = slot.on_trial, None
                self._save()

    def roll_back(self, using: dict[str, Path], fault: str) -> bool:
        """False if none of those was on trial."""
        with self.lock:
            suspects = [slot for slot in self._on_trial() if self._file(slot.on_trial or "") in using.values()]
            for slot in suspects:
                self._refuse(slot, fault)
            self._save()
            return bool(suspects)

    def _check(self, name: str) -> None:
        rollout, slot = self._downloads.pop(name).rollout, self._slots[name]
        slot.rollout, slot.on_trial, slot.looks, slot.fault = rollout.id, (digest := rollout.sha256.hex()), 0, ""
        slot.starts = MOST_TRIAL_STARTS  # if the check kills the process, the next start must not repeat it
        self._save()
        try:
            task = "judge" if rollout.judge else self._config.watches
            if not agrees(known_answer(self._file(digest), task), rollout.known_answer):
                self._refuse(slot, "on this node, it does not give the known answer")
        except (SetupError, MemoryError) as error:
            self._refuse(slot, str(error).removeprefix(f"{self._file(digest)}: ") or "it does not fit into memory")
        slot.starts = 0
        self._save()

    def _refuse(self, slot: Slot, fault: str) -> None:
        log.error("%s: the new model is rolled back: %s", self._config.name, fault)
        slot.on_trial, slot.fault = None, fault

    def _state(self, name: str, rollout: wire.Rollout) -> wire.ModelState:
        if download := self._downloads.get(name):
            return wire.ModelState(rollout=rollout.id, stage="FETCHING", parts=download.parts, fault=self._trouble)
        slot = self._slots[name]
        stage = "ROLLED_BACK" if slot.fault else "ON_TRIAL" if slot.on_trial else "IN_USE"
        return wire.ModelState(rollout=rollout.id, stage=stage, parts=rollout.parts, fault=slot.fault)

    def _on_trial(self) -> list[Slot]:
        return [slot for slot in self._slots.values() if slot.on_trial]

    def _file(self, digest: str) -> Path:
        return self._folder / f"{digest}.tflite"

    def _save(self) -> None:
        """If that fails, a restart only repeats a step."""
        needed = {digest for slot in self._slots.values() for digest in (slot.proven, slot.on_trial)}
        needed |= {download.path.stem for download in self._downloads.values()}
        with suppress(OSError):
            self._save_kept()
            for file in self._folder.iterdir():
                if file.stem not in needed:
                    file.unlink()


def _is_whole(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() == file.stem
    return False
