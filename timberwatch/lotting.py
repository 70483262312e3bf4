"""`lots` and `regrade`. They work whether or not `serve` is running."""

from collections.abc import Mapping
from pathlib import Path

from aggregator.grading.rule_set import SHIPPED, RuleSet
from aggregator.line.orders import NewGrades, NewLot, Terms, start_lot
from aggregator.line.regrade import Regraded, regrade
from aggregator.line.settings import MOVES, LotDetails
from aggregator.store import lines, lots, rule_sets
from aggregator.store.changes import Deed, Recording
from aggregator.store.database import Database, now_ms
from aggregator.yard.lots import Lot, LotSelection, get_lot, list_lots
from aggregator.yard.outturn import Amount
from timberwatch.administering import BY, changing, looking, opened, put_on_record
from timberwatch.console import printable, progress, say, table
from timberwatch.options import by_grade, given
from timberwatch.sorting import note_lanes

EVERY = 2**31


def start(data: Path, options: Mapping[str, object], rules: str | None, prices: list[str]) -> None:
    terms, from_file = _terms(rules, prices)
    new = given(NewLot, {key: value for key, value in options.items() if value is not None} | terms)
    with opened(data) as database:
        lot = start_lot(Recording(database, Deed(BY, "change_over", given=_asked(new))), new, from_file)
        say(f"{_title(lot)} is running on {lot.line}" + f", with {lot.boards} boards so far" * bool(lot.boards) + ".")
        _afterwards(database, from_file, [lot])


def edit(data: Path, lot: str, options: Mapping[str, object]) -> None:
    changes = given(
        LotDetails, {key: None if value == "" else value for key, value in options.items() if value is not None}
    )
    with changing(data) as db:
        lots.describe(db, lot_id := lots.meant_by(db, lot), changes)
        put_on_record(db, "describe_lot", changes.model_dump(exclude_unset=True), lot_id=lot_id)
        _print(get_lot(db, lot_id))


def close(data: Path, lot: str) -> None:
    with changing(data) as db:
        lots.close(db, lot_id := lots.meant_by(db, lot), now_ms())
        put_on_record(db, "close_lot", lot_id=lot_id)
        _print(get_lot(db, lot_id))


def move(data: Path, lot: str, how: str, grades: list[str]) -> None:
    with changing(data) as db:
        lots.move(db, lot_id := lots.meant_by(db, lot), MOVES[how], grades, BY, now_ms())
        put_on_record(db, "move_lot", {"grades": grades} if grades else {}, lot_id=lot_id, move=how)
        _print(get_lot(db, lot_id))


def show(data: Path, lot: str, as_json: bool) -> None:
    with looking(data) as db:
        found = get_lot(db, lots.meant_by(db, lot))
    print(found.model_dump_json()) if as_json else _print(found)


def show_all(data: Path, as_json: bool) -> None:
    with looking(data) as db:
        every = list_lots(db, LotSelection(), EVERY).items
    if as_json:
        print(*(lot.model_dump_json() for lot in every), sep="\n")
    else:
        rows = [
            [f"#{lot.id}", lot.name or "", lot.line, lot.state, *_amounts(lot), _share(lot.yield_share)]
            for lot in every
        ]
        table(["lot", "name", "line", "state", "boards", "m3", "value", "yield"], rows, words=4)


def regrade_lots(
    data: Path, named: list[str], rules: str | None, prices: list[str], how: Mapping[str, bool], as_json: bool
) -> None:
    terms, from_file = _terms(rules, prices)
    asked = given(NewGrades, {**terms, **how})
    with opened(data) as database:
        with database.reading() as db:
            chosen = [get_lot(db, lots.meant_by(db, lot)) for lot in named]
            chosen = chosen or list_lots(db, LotSelection(), EVERY).items[::-1]
            if not (named or asked.dry_run) and (gone := [lot for lot in chosen if lots.dispatched(db, lot.id)]):
                say(f"note: {len(gone)} dispatched lots are left as they are")
                chosen = [lot for lot in chosen if lot not in gone]
            jobs = [(lot, asked.of_lot(db, lot.id, from_file)) for lot in chosen]
        if not jobs:
            say("There is no lot to regrade.")
        for number, (lot, regrading) in enumerate(jobs, 1):
            deed = Deed(BY, "regrade_lot", {"lot_id": lot.id}, _asked(asked))
            with progress(f"Regrading lot {number} of {len(jobs)}") as tell:
                done = regrade(Recording(database, deed), lot.id, regrading, tell)
            print(done.model_dump_json()) if as_json else _print_change(lot, done)
        if not asked.dry_run:
            _afterwards(database, from_file, chosen)


def _terms(rules: str | None, prices: list[str]) -> tuple[dict[str, object], RuleSet | None]:
    is_file = rules and rules.lower() not in SHIPPED and (Path(rules).exists() or Path(rules).suffix)
    terms: dict[str, object] = {"rules": rules, "prices_per_m3": by_grade(prices, "--price", "1=320.50")}
    return terms, RuleSet.named(rules) if rules and is_file else None


def _asked(terms: Terms) -> dict[str, object]:
    return terms.model_dump(mode="json", exclude_defaults=True)


def _afterwards(database: Database, from_file: RuleSet | None, changed: list[Lot]) -> None:
    with database.writing() as db:
        if from_file:
            rule_sets.load(db, from_file, now_ms())
        for lot in changed:
            if lot.state == "running":
                note_lanes(db, lines.named(db, lot.line))


def _title(lot: Lot) -> str:
    return f"Lot #{lot.id}" + (f" ({lot.name})" if lot.name else "")


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _amounts(amount: Amount) -> list[str]:
    boards, volume_m3, value = amount.boards, amount.volume_m3, amount.value
    return [f"{boards:,}", "-" if volume_m3 is None else f"{volume_m3:,.3f}", "-" if value is None else f"{value:,.2f}"]


def _print(lot: Lot) -> None:
    known = [f"{lot.thickness_mm:g} mm" if lot.thickness_mm else None, lot.species, lot.pile and f"from {lot.pile}"]
    known += [lot.customer and f"for {lot.customer}"]
    print(printable(", ".join(filter(None, [f"{_title(lot)} on {lot.line}: {lot.state}", *known]))))
    rows = [
        [each.grade or lots.NOT_JUDGED, each.rules, each.state, *_amounts(each), _share(each.share)]
        for each in lot.by_grade
    ]
    table(
        ["grade", "rules", "state", "boards", "m3", "value", "share"],
        [*rows, ["all", "", "", *_amounts(lot), ""]],
        words=3,
    )
    logs = (
        f"{_share(lot.yield_share)} of {lot.sawn_logs_m3:g} m3 of logs" if lot.yield_share is not None else "not known"
    )
    print(f"Yield: {logs}. For review: {lot.for_review:,}.")
    if (lot.yield_share or 0) > 1:
        say("note: the boards come to more than the logs; check the thickness, the scale and the log volume")
    if lot.face_missing:
        say(f"note: boards that lack a face: {lot.face_missing:,}. If faces are not being paired, boards count twice.")
    if lot.boards > lot.not_judged and lot.value is None:
        lacks = (
            "prices" if lot.volume_m3 is not None else "a scale on each camera" if lot.thickness_mm else "a thickness"
        )
        say(f"note: its value needs {lacks}")


def _print_change(lot: Lot, done: Regraded) -> None:
    print(printable(f"{_title(lot)} {'is now' if done.stored else 'would be'} graded by {done.rules}:"))
    rows = []
    for when, made in (("before", done.before), ("after", done.after)):
        rows += [[when, each.grade or lots.NOT_JUDGED, *_amounts(each)] for each in made.by_grade]
        rows.append([when, "all", *_amounts(made)])
    table(["", "grade", "boards", "m3", "value"], rows, words=2)
    if done.unpacks:
        say("note: its packing is undone by this, as its boards have to be sorted again")
    if done.drops_prices:
        say("note: its prices do not fit these grades; give new ones with --price")
