import stat
import subprocess

import pytest
from sqlalchemy import func, select

from aggregator.certificates import ensure_authority
from aggregator.fusion.replay import Fuser
from aggregator.line.regrade import Regrading, regrade
from aggregator.roles import Role
from aggregator.store import enrolment, piles, tokens
from aggregator.store.database import Database, served_alone, url_in
from aggregator.store.names import Conflict
from aggregator.store.tables import metadata, pile_looks, previews, reports
from aggregator.upkeep import backups, retention
from aggregator.upkeep.retention import Retention
from protocol import wire_pb2 as wire
from protocol.errors import SetupError, UserError
from protocol.vocabulary import Face
from tests.support.bench import RULES, T0, Bench, board_look, report
from tests.support.line import SawLine
from tests.support.piles import HOUR_S, WatchedPile, seen, stacked

DAY_S = 86_400


def everything(database):
    with database.reading() as db:
        tables = {name: sorted(map(repr, db.execute(select(table)))) for name, table in metadata.tables.items()}
        site = db.execute(select(metadata.tables["site"])).one()._asdict()
    return tables | {"site": site | {"epoch": None, "credentials": None}}


def fill(bench):
    line = SawLine(bench)
    line.add_sorter()
    for number in (1, 2):
        for face in ("top", "bottom"):
            line.sees(face, "2", number, trigger=number)
    WatchedPile(bench).look(seen(stacked(8)), 3)
    ensure_authority(bench.database)
    return line


def count(bench, table):
    with bench.database.reading() as db:
        return db.scalar(select(func.count()).select_from(table))


@pytest.mark.parametrize("onto_a_server", [False, True])
def test_a_backup_holds_everything_and_goes_onto_either_kind_of_database(bench, tmp_path, cluster, onto_a_server):
    line, file = fill(bench), tmp_path / "site.backup"
    backups.back_up(bench.database, file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and not list(tmp_path.glob("*backup?*"))
    assert backups.restore(tmp_path / "new", file, cluster.new_database() if onto_a_server else None) is None
    with Database.open(tmp_path / "new") as restored:
        assert everything(restored) | {"changes": []} == everything(bench.database)
        old, bench.database = bench.database, restored
        line.sees("top", "1", 9, trigger=9)  # the nodes' keys hold, and new rows get new ids
        bench.enrol("new", place="South")
        assert bench.boards().total == 3
        bench.database = old


def test_a_restore_undoes_no_revocation_locks_out_no_newcomer_and_keeps_what_it_replaces(bench, tmp_path):
    line = fill(bench)
    with bench.database.writing() as db:
        leaked = tokens.add(db, "leaked", Role.ADMIN)
    backups.back_up(bench.database, tmp_path / "backup")
    line.sees("top", "1", 9, trigger=9)
    bench.enrol("new", place="South")
    with bench.database.writing() as db:
        tokens.revoke(db, tokens.named(db, "leaked"))
        fresh = tokens.add(db, "fresh", Role.ADMIN)
        enrolment.revoke(db, enrolment.named(db, "bottom"), T0)
    before = everything(bench.database)
    kept = backups.restore(bench.database.folder, tmp_path / "backup")
    with bench.database.reading() as db:
        assert [bool(tokens.holder_of(db, token)) for token in (leaked, fresh)] == [False, True]
    assert [len(bench.send(name, probe=1)) for name in ("top", "bottom", "new")] == [1, 0, 1]
    assert bench.boards().total == 2
    backups.restore(tmp_path / "undone", kept)
    with Database.open(tmp_path / "undone") as undone:
        assert everything(undone) | {"changes": []} == before


@pytest.mark.parametrize(
    "spoil", [lambda whole: b"", lambda whole: b"text" * 999, lambda whole: whole[: len(whole) // 2]]
)
def test_what_is_not_a_whole_backup_changes_nothing(bench, tmp_path, spoil):
    fill(bench)
    backups.back_up(bench.database, file := tmp_path / "backup")
    with pytest.raises(SetupError, match="exists already"):
        backups.back_up(bench.database, file)
    file.write_bytes(spoil(file.read_bytes()))
    before = everything(bench.database)
    with pytest.raises(UserError, match=r"backup: (not a whole backup|is damaged)"):
        backups.restore(bench.database.folder, file)
    assert everything(bench.database) == before


def test_a_backup_replaces_a_damaged_database(tmp_path):
    with (bench := Bench(tmp_path / "data")).database:
        fill(bench)
        backups.back_up(bench.database, tmp_path / "backup")
    (tmp_path / "data/timberwatch.db").write_bytes(b"rubbish" * 1000)
    assert backups.restore(tmp_path / "data", tmp_path / "backup").read_bytes() == b"rubbish" * 1000
    with (bench := Bench(tmp_path / "data")).database:
        assert bench.boards().total == 2


def test_a_database_that_was_never_closed_is_restored_with_its_journal(tmp_path):
    with (bench := Bench(tmp_path / "data")).database:
        fill(bench)
        subprocess.run(["cp", "-r", tmp_path / "data", tmp_path / "crashed"], check=True)
    backups.restore(tmp_path / "new", tmp_path / "crashed/timberwatch.db")
    with (bench := Bench(tmp_path / "new")).database:
        assert bench.boards().total == 2


def test_keys_go_to_another_machine_without_tls_only_if_that_is_asked_for(tmp_path, empty_server):
    elsewhere = empty_server.replace("127.0.0.1", "database.invalid") + "?hostaddr=127.0.0.1"
    with pytest.raises(SetupError, match=r"has no TLS.*sslmode=disable"):
        Database.open(tmp_path, elsewhere)
    with Database.open(tmp_path, f"{elsewhere}&sslmode=disable") as database:
        assert database.shared


def test_a_site_moves_to_postgresql_whole_and_only_into_an_empty_database(tmp_path, empty_server):
    for name in ("other", "data"):
        with (bench := Bench(tmp_path / name)).database:
            fill(bench)
            before = everything(bench.database)
    with pytest.raises(SetupError, match="would be left behind"):
        Database.open(tmp_path / "data", empty_server)
    assert backups.move(tmp_path / "data", empty_server).exists()
    with Database.open(tmp_path / "data") as moved:
        assert moved.shared and everything(moved) == before
    with pytest.raises(SetupError, match="holds a site already"):
        backups.move(tmp_path / "other", empty_server)


@pytest.mark.parametrize("url", ["mysql://u:secret@h/d", "postgresql://u:se@secret@127.0.0.1/d", "secret", "{wrong}"])
def test_a_wrong_database_url_is_explained_without_its_password(tmp_path, cluster, url):
    wrong = f"postgresql://timberwatch:secret@{cluster.url().partition('@')[2]}"
    with pytest.raises(SetupError, match=r"looks like|password authentication failed") as caught:
        Database.open(tmp_path, url.format(wrong=wrong))
    assert "secret" not in str(caught.value) and not list(tmp_path.iterdir())


def prune(bench, at_s, **days):
    with bench.database.writing() as db:
        retention.retain(db, Retention(**days))
    retention.prune(bench.database, T0 + 1000 * at_s)


def test_old_boards_go_but_their_totals_stay_and_they_are_not_stored_again(bench, api, monkeypatch):
    monkeypatch.setattr(retention, "AT_ONCE", 2)
    line = SawLine(bench, faces=[Face.TOP])
    entries = [line.sees("top", "2", day * DAY_S + 1) for day in range(10)]
    bench.send("top", 10 * DAY_S, previews=[wire.Entry(sequence=entry.sequence, body=b"jpeg") for entry in entries])

    def totals():
        return [api.get(f"/api/v1/{path}").json()[key] for path, key in (("yard", "boards"), ("lots", "items"))]

    before = totals()
    prune(bench, 10 * DAY_S)
    assert count(bench, reports) == 10
    prune(bench, 10 * DAY_S, reports_days=5, evidence_days=2)
    bench.send("top", 10 * DAY_S, reports=entries)
    listed = bench.boards()
    assert (len(listed.items), listed.total, count(bench, reports), count(bench, previews)) == (5, 5, 5, 2)
    assert totals() == before
    with pytest.raises(Conflict, match="retention has taken the reports of 5"):
        regrade(bench.database, 1, Regrading(RULES, chosen=True))


def test_a_pile_keeps_its_logs_and_history_through_retention_a_replay_and_a_late_look(pile, api, monkeypatch):
    monkeypatch.setattr(retention, "BASE_LOOKS", 2)
    for logs, looks in ((12, 10), (8, 10), (5, 10)):
        pile.look(seen(stacked(12)[:logs]), looks, every_s=6 * HOUR_S)

    def shown():
        paths = "piles/1/movements", "piles/1/history", "piles/1/logs/12"
        return [api.get(f"/api/v1/{path}").json() for path in paths], api.get("/api/v1/piles/1").json()["log_count"]

    before = shown()
    prune(pile.bench, pile.at_s, reports_days=2)
    assert 8 < count(pile.bench, pile_looks) < 16
    pile.bench.reports("a", {999: report(seen([]), HOUR_S)}, pile.at_s)
    with pile.bench.database.writing() as db:
        piles.mark_due(db, 1, 0)
    Fuser(pile.bench.database).catch_up()
    assert shown() == before and before[1] == 5


def test_a_reader_sees_the_site_whole_through_a_restore(bench, tmp_path):
    fill(bench)
    backups.back_up(bench.database, tmp_path / "backup")
    with bench.database.reading() as db:
        db.execute(select(1))
        backups.restore(bench.database.folder, tmp_path / "backup")
        assert len(enrolment.enrolled(db)) == 3


@pytest.mark.parametrize("data", ["postgresql"], indirect=True)
def test_a_folder_changes_servers_only_without_serve_and_takes_its_revocations_along(bench, tmp_path, cluster):
    fill(bench)
    folder, other = bench.database.folder, cluster.new_database()
    backups.back_up(bench.database, tmp_path / "backup")
    with bench.database.writing() as db:
        enrolment.revoke(db, enrolment.named(db, "top"), T0)
    with served_alone(folder), pytest.raises(SetupError, match="another `timberwatch serve`"):
        backups.restore(folder, tmp_path / "backup", other)
    assert url_in(folder) != other
    backups.restore(folder, tmp_path / "backup", other)
    with Database.open(folder) as moved, moved.reading() as db:
        assert url_in(folder) == other and enrolment.named(db, "top").revoked_ms


def test_a_restore_shows_what_a_revoked_node_will_never_send_again_and_keeps_a_mended_place(bench, tmp_path):
    bench.enrol("gone")
    bench.enrol("moved", place="Soth")
    backups.back_up(bench.database, tmp_path / "backup")
    bench.enrol("moved", place="South", replace=True)
    bench.reports("gone", {n: report(board_look()) for n in range(1, 11)})
    with bench.database.writing() as db:
        enrolment.revoke(db, enrolment.named(db, "gone"), T0)
    backups.restore(bench.database.folder, tmp_path / "backup")
    assert (bench.node("gone").lost_reports, bench.node("moved").line) == (10, "South")


def test_a_file_is_known_again_after_retention_has_taken_its_report(bench):
    bench.enrol("a")
    sent = {n: report(board_look(), n) for n in (1, 2, 3)}
    for origin, each in sent.items():
        each.origin = origin
    bench.reports("a", sent, at_s=5)
    prune(bench, 9 * DAY_S, reports_days=1)
    bench.reports("a", sent, at_s=9 * DAY_S, stream=2)
    assert count(bench, reports) == 1
