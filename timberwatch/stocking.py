"""`piles`, `nodes calibrate` and `alerts`. Like `tokens`, they work whether or not `serve` is running."""

from pathlib import Path

from aggregator.alerts import notify
from aggregator.fusion.replay import Fuser
from aggregator.importing.pile_list import read_pile_list
from aggregator.importing.table import MAX_FILE_BYTES
from aggregator.stock.details import Details
from aggregator.store import piles, setups
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import nodes
from aggregator.yard.logs import with_logs
from aggregator.yard.piles import Pile, get_pile, list_piles
from protocol.errors import InputError, SetupError, UserError
from protocol.vocabulary import Subject
from timberwatch.administering import BY, changing, looking, put_on_record
from timberwatch.console import printable, progress, say
from timberwatch.measuring import Measuring
from timberwatch.options import given


def import_piles(data: Path, file: Path) -> None:
    try:
        with file.open("rb") as opened, progress("Reading"):
            listed = read_pile_list(opened.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{file} was not imported:\n{error}") from error
    with changing(data, create=True) as db, progress("Importing"):
        created = piles.describe_all(db, listed.piles, now_ms())
        put_on_record(db, "import_piles", name=file.name)
    say(f"{len(listed.piles)} piles: {created} new, {len(listed.piles) - created} updated.")
    if listed.ignored_columns:
        say(f"note: these columns were not used: {', '.join(listed.ignored_columns)}")


def calibrate(
    data: Path, name: str, measuring: Measuring, left_mm: float, bottom_mm: float, log_length_m: float | None
) -> None:
    calibration, polygon = measuring.calibration(left_mm=left_mm, bottom_mm=bottom_mm), measuring.outline()
    details = None if log_length_m is None else given(Details, {"log_length_m": log_length_m})
    if not (calibration or details) and measuring.polygon is None:
        raise SetupError("give --distance, --corners, --marker-mm, --mm-per-pixel, --polygon or --log-length-m")
    with changing(data) as db:
        if not (found := enrolled(db, nodes.c.name == name)):
            raise SetupError(f"there is no node named {name}; `timberwatch piles list` shows each pile's cameras")
        node, signature = found[0], setups.Signature(BY, now_ms())
        if details:
            if node.subject is not Subject.PILE:
                raise SetupError(f"--log-length-m: {name} watches a line, and no pile")
            piles.describe(db, node.place_id, details, now_ms())
            put_on_record(db, "change_pile", {"log_length_m": log_length_m}, pile_id=node.place_id)
        if calibration:
            setups.calibrate(db, node, calibration, signature)
            put_on_record(db, "calibrate", calibration.model_dump(mode="json"), name=name)
        if measuring.polygon is not None:
            setups.set_polygon(db, node, polygon, signature)
            if polygon:
                put_on_record(db, "set_polygon", {"points": polygon}, name=name)
            else:
                put_on_record(db, "withdraw_setup", name=name, setup="polygon")
    with Database.open(data) as database, progress("Counting again"):
        Fuser(database).catch_up(only=node.place_id)
        with database.reading() as db:
            counted = get_pile(db, now_ms(), node.place_id)
            assert counted  # a pile with a camera cannot be deleted
            pile = with_logs(db, counted)
    # So that the installer can hold a tape against the result.
    sizes = sorted(log.diameter_mm for log in pile.logs if log.diameter_mm)
    say(_in_words(pile) + (f" The logs are {sizes[0] / 10:.0f} to {sizes[-1] / 10:.0f} cm thick." if sizes else ""))
    for camera in pile.cameras:
        if camera.log_ends and not camera.counting:
            placed = sum(each.calibrated for each in pile.cameras) > 1 and camera.calibrated
            cause = "its ends do not fall on the others'; check" if placed else "calibrate every camera, each with its"
            say(f"note: {camera.node} is not counted: {cause} --left-mm and --bottom-mm")


def show_piles(data: Path) -> None:
    with looking(data) as db:
        every = list_piles(db, now_ms()).items
    for pile in every:
        cameras = ", ".join(camera.node for camera in pile.cameras) or "none"
        print(printable(f"{pile.id:<4} {_in_words(pile)} Cameras: {cameras}"))


def _in_words(pile: Pile) -> str:
    if pile.log_count is None:
        return f"{pile.name}: not counted yet."
    volume = f", {pile.volume.cylinder_m3:.1f} m3" if pile.volume else f"; no volume, as {pile.why_no_volume}"
    return f"{pile.name}: {pile.log_count} logs{'' if pile.fresh else ' when last counted'}{volume}."


def add_recipient(data: Path, url: str) -> None:
    with changing(data, create=True) as db:
        number = notify.add_recipient(db, url)
        put_on_record(db, "add_recipient", {"url": url}, recipient_id=number)
    say(f"Alerts will go there. Try it with: timberwatch alerts test {number} --data {data}")


def list_recipients(data: Path) -> None:
    with looking(data) as db:
        everyone = notify.list_recipients(db)
    for each in everyone:
        print(
            f"{each.id:<3} {each.url}"
            + f"  ({each.waiting} waiting, {each.failures} failed attempts)" * bool(each.waiting)
        )


def remove_recipient(data: Path, number: int) -> None:
    with changing(data) as db:
        put_on_record(db, "remove_recipient", recipient_id=number)
        if not notify.remove_recipient(db, number):
            raise _no_such(number)


def try_recipient(data: Path, number: int) -> None:
    with looking(data) as db:
        url = notify.address_of(db, number)
    if url is None:
        raise _no_such(number)
    if not notify.send_test(url):
        raise UserError("the service could not be reached, or refused the message; check the address and its password")
    say("Sent.")


def _no_such(number: int) -> SetupError:
    return SetupError(f"there is no recipient {number}; `timberwatch alerts list` shows them")
