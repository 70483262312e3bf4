"""`backup`, `restore`, `move`, `retention` and `rotate`."""

from collections.abc import Mapping
from pathlib import Path

from aggregator.certificates import AUTHORITY_FILE
from aggregator.fleet import rotation
from aggregator.store.network import network_of
from aggregator.upkeep import backups, retention
from protocol.errors import SetupError
from timberwatch.administering import changing, opened, put_on_record
from timberwatch.console import progress, say
from timberwatch.options import given

BACK_UP_AGAIN = "Once `timberwatch nodes list` shows all orders taken, make a new backup: older ones lack the change."


def back_up(data: Path, file: Path) -> None:
    with opened(data) as database, progress("Backing up") as tell:
        backups.back_up(database, file, tell)
    say(f"Wrote {file}, of {file.stat().st_size / 1e6:,.1f} MB. It holds every key: keep it safe, on another machine.")
    with changing(data) as db:
        put_on_record(db, "download_backup", name=file.name)


def restore(data: Path, file: Path, url: str | None) -> None:
    with progress("Restoring") as tell:
        before = backups.restore(data, file, url, tell)
    say(f"Restored {file}. The nodes send again whatever newer reports they still hold.")
    if before:
        say(f"What was here before is kept in {before}.")


def move(data: Path, url: str) -> None:
    with opened(data):
        pass
    with progress("Moving") as tell:
        old = backups.move(data, url, tell)
    say(f"Moved. Start `serve` again as before. The old database is kept in {old}.")
    with changing(data) as db:
        put_on_record(db, "move_database")


def retain(data: Path, options: Mapping[str, str | None]) -> None:
    changes = {key: None if days.lower() == "forever" else days for key, days in options.items() if days}
    if wrong := [days for days in changes.values() if days and not days.isdecimal()]:
        raise SetupError(f"{wrong[0]}: give a number of days, or `forever`")
    with changing(data) as db:
        kept = retention.retain(db, given(retention.Retention, changes))
        if changes:
            put_on_record(db, "change_retention", changes)
    for what, days in (("Reports", kept.reports_days), ("Previews, snapshots and waiting crops", kept.evidence_days)):
        print(f"{what} are kept {f'for {days} days' if days else 'for good'}.")


def rotate_keys(data: Path) -> None:
    with changing(data) as db:
        count, theirs = rotation.rotate_keys(db), network_of(db).sites_own
        put_on_record(db, "rotate_keys")
    say(f"Each node ({count} in all) takes its new key when it is next heard. {BACK_UP_AGAIN}")
    if theirs:
        say("note: the passwords at your own broker stay as they are.")


def rotate_certificates(data: Path) -> None:
    with changing(data) as db:
        count = rotation.rotate_certificates(db)
        put_on_record(db, "rotate_certificates")
    say(f"Each node ({count} in all) takes the new authority when it is next heard. {BACK_UP_AGAIN}")
    say(f"Browsers and sorters go on working; to distrust the old one, they need {data / AUTHORITY_FILE} anew.")
