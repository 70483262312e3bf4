import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node.outbox import Bookmark, Key, Outbox, Part
from protocol.errors import SetupError, UserError


def reports(*sequences):
    return [Key(Part.REPORT, sequence) for sequence in sequences]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cam.outbox"


def test_reports_and_the_stream_outlive_the_process_but_a_new_outbox_is_a_new_stream(path):
    with Outbox(path, 1000) as first:
        first.put(b"one", bookmark=Bookmark(b"a.jpg", "seen"))
    with Outbox(path, 1000) as again:
        again.put(b"two")
        assert (again.stream, again.due(9), again.bookmark(b"a.jpg")) == (first.stream, reports(1, 2), "seen")
    path.unlink()
    with Outbox(path, 1000) as new:
        assert new.stream != first.stream


def test_a_crash_keeps_all_that_was_handed_out_and_no_bookmark_without_its_report(path, tmp_path_factory):
    with Outbox(path, 1000) as outbox:
        outbox.put(b"one", bookmark=Bookmark(b"a.jpg", "seen"))
        outbox.due(9)
        outbox.put(b"two", bookmark=Bookmark(b"b.jpg", "seen"))
        crashed = shutil.copytree(path.parent, tmp_path_factory.mktemp("crash"), dirs_exist_ok=True)
    with Outbox(crashed / path.name, 1000) as outbox:
        assert (outbox.due(9), outbox.bookmark(b"a.jpg"), outbox.bookmark(b"b.jpg")) == (reports(1), "seen", None)


def test_several_reports_go_in_with_their_bookmarks_before_anyone_is_told(path):
    with Outbox(path, 4) as outbox:
        told = []
        outbox.on_put = lambda: told.append((outbox.due(9), outbox.bookmark(b"b"), outbox.recall("line")))
        outbox.put_all([], [Bookmark(b"a", "seen")], can_wait=True)
        outbox.put_all([(b"one", None), (b"two", None)], [Bookmark(b"b", "seen")], False, {"line": b"state"})
        assert told == [(reports(1, 2), "seen", b"state")]


def test_reports_go_before_previews(path):
    with Outbox(path, 1000) as outbox:
        outbox.put(b"one", b"jpeg")
        outbox.put(b"two")
        assert outbox.due(9) == [*reports(1, 2), Key(Part.PREVIEW, 1)]


def test_a_full_outbox_drops_delivered_reports_then_previews_then_the_oldest_and_says_so(path):
    with Outbox(path, 40) as outbox:
        for _ in range(3):
            outbox.put(bytes(10), bytes(3))
        outbox.receipt(reports(2))
        outbox.put(bytes(10))
        assert (len(outbox.due(9)), outbox.body(*reports(2))) == (6, None)
        outbox.put(bytes(10))
        assert (outbox.due(9), outbox.dropped_through) == (reports(1, 3, 4, 5), 0)
        outbox.put(bytes(10))
        assert (outbox.due(9), outbox.dropped_through) == (reports(3, 4, 5, 6), 1)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 60), st.booleans()), max_size=25))
def test_a_source_that_waits_for_room_never_loses_a_report(tmp_path_factory, steps):
    with Outbox(tmp_path_factory.mktemp("outbox") / "file", 100) as outbox:
        for number, (size, delivered) in enumerate(steps):
            while not outbox.make_room():
                outbox.receipt(outbox.due(1))
            outbox.put(bytes(size), bookmark=Bookmark(bytes([number]), "seen"))
            if delivered:
                outbox.receipt(outbox.due(1))
            assert sum(len(outbox.body(key)) for key in outbox.due(99)) <= 100 + size
        assert outbox.dropped_through == 0


def test_a_full_disk_is_named_to_the_end(path):
    with pytest.raises(UserError, match="disk is full"), Outbox(path, 10**9) as outbox:
        outbox._db.execute("PRAGMA max_page_count=20")
        outbox.put(bytes(10**6))


@pytest.mark.parametrize(("epoch", "highest", "again"), [(7, 3, ()), (7, 2, (1, 2, 3)), (8, 3, (1, 2, 3))])
def test_what_a_restored_database_lacks_is_due_again(path, epoch, highest, again):
    with Outbox(path, 1000) as outbox:
        outbox.reconcile(7, 0)
        for _ in range(3):
            outbox.put(b"report")
        outbox.receipt(reports(1, 2, 3))
        outbox.reconcile(epoch, highest)
        assert outbox.due(9) == reports(*again)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 30), st.booleans()), max_size=25))
def test_no_report_vanishes_without_a_receipt_or_a_gap(tmp_path_factory, steps):
    with Outbox(tmp_path_factory.mktemp("outbox") / "file", 100) as outbox:
        receipted = set()
        for size, preview, delivered in steps:
            outbox.put(bytes(size), bytes(preview) or None)
            if delivered:
                receipted.update(due := outbox.due(1))
                outbox.receipt(due)
        waiting = outbox.due(99)
        assert sum(len(outbox.body(key)) for key in waiting) <= 100
        assert set(reports(*range(outbox.dropped_through + 1, len(steps) + 1))) <= receipted | set(waiting)


def test_a_second_node_cannot_share_the_outbox(path):
    with Outbox(path, 1000):
        pass
    with Outbox(path, 1000), pytest.raises(SetupError, match="running already"):
        Outbox(path, 1000)


def test_a_damaged_outbox_is_named_and_left_as_it_is(path):
    path.write_bytes(b"rubbish" * 1000)
    with pytest.raises(SetupError, match="damaged"):
        Outbox(path, 1000)
    assert path.read_bytes() == b"rubbish" * 1000


def test_an_outbox_of_a_later_version_is_refused(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version=99")
    with pytest.raises(SetupError, match="later version"):
        Outbox(path, 1000)
