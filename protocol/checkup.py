"""What `doctor` finds, on either side."""

import shutil
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from protocol.mqtt import Broker

CLOCK_TOLERANCE_S, LITTLE_DISK_BYTES, HOT_C = 5, 50_000_000, 80
SET_THE_CLOCK = "Switch on network time: `sudo timedatectl set-ntp true`."


class State(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNKNOWN = "not checked"


class Check(NamedTuple):
    what: str
    state: State
    found: str
    fix: str = ""


def disk_check(folder: Path, least_mb: float, wanted_mb: float) -> Check:
    existing = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
    try:
        with TemporaryFile(dir=existing, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        fix = "Free some space, or run this as the user who owns the folder. A card that turns read-only is worn out."
        return Check("disk", State.FAILED, f"{folder} cannot be written: {error.strerror}", fix)
    found = f"{(free_mb := shutil.disk_usage(existing).free / 1e6):,.0f} MB free in {folder}"
    if free_mb >= wanted_mb:
        return Check("disk", State.OK, found)
    state = State.FAILED if free_mb < least_mb else State.WARNING
    return Check("disk", state, found, f"Free at least {wanted_mb:,.0f} MB.")


def broker_fault(broker: Broker, trouble: str, if_refused: str) -> Check:
    if "login was refused" in trouble:
        fix = if_refused
    elif "subscription" in trouble:
        fix = "Give this login its topics at the broker: see docs/network.md."
    elif "mismatch" in trouble:
        fix = f"Start `serve` with `--address {broker.host}`, or use the address that it prints."
    elif "certificate" in trouble:
        fix = "That is another site's broker, or its certificates were made anew: use `nodes add --replace`."
    elif "TLS" in trouble or "answers" in trouble:
        fix = "Compare the address, with its mqtt:// or mqtts:// and its port, with the one that `serve` prints."
    else:
        fix = f"Start `timberwatch serve`, check the cable or Wi-Fi, and open port {broker.port} in the firewall."
    return Check("broker", State.FAILED, f"{trouble or 'no answer from the broker'} at {broker.url}", fix)
