import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node import outbox_file
from edge_node.outbox import Bookmark, Key, Outbox, Part
from edge_node.outbox_file import Damaged
from edge_node.salvage import salvage
from protocol.errors import SetupError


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


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_on_a_full_disk_it_works_on_in_memory_up_to_a_limit_and_saves_all_afterwards(path, monkeypatch, caplog):
    monkeypatch.setattr(outbox_file, "MOST_UNSAVED_BYTES", 5000)
    caplog.set_level("CRITICAL")  # the log is a file too
    with Outbox(path, 10**9) as outbox:
        outbox.put(b"saved")
        with full_disk():
            outbox.put(b"in memory")
            outbox.receipt(reports(1))
            meanwhile = outbox.due(9), outbox.trouble
            for _ in range(200):  # what is delivered takes no room
                outbox.put_all([[bytes(100) for _ in Part]], [], can_wait=False)
                outbox.receipt([Key(part, outbox.last_sequence) for part in Part])
            for body in (bytes(5000), b"one too many"):
                outbox.put(body)
            files_go_on = outbox.make_room()
    assert meanwhile[0] == reports(2) and "cannot be written" in meanwhile[1] and not files_go_on
    with Outbox(path, 10**9) as outbox:
        assert (outbox.due(9), outbox.last_sequence, outbox.dropped_through) == (reports(2, 203), 204, 204)


def test_delivered_reports_give_way_before_the_disk_is_full(path, monkeypatch):
    monkeypatch.setattr("edge_node.outbox.RESERVE_BYTES", 2**62)
    with Outbox(path, 10**9) as outbox:
        outbox.put(b"one")
        outbox.receipt(reports(1))
        outbox.mind_the_disk()
        for body in (b"two", b"three"):
            outbox.put(body)
        assert [outbox.body(key) for key in reports(1, 2, 3)] == [None, b"two", b"three"]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=8), st.sampled_from([1, 600])), min_size=1, max_size=3
    )
)
def test_whatever_is_done_to_the_file_it_gives_no_wrong_report_and_can_be_used_again(tmp_path_factory, harms):
    path, bodies = tmp_path_factory.mktemp("outbox") / "file", {n: b"report %d " % n * 30 for n in range(1, 61)}
    with Outbox(path, 10**6) as outbox:
        outbox.put_all([(body, None) for body in bodies.values()], [], can_wait=True)
    content = bytearray(path.read_bytes())
    for share, rubbish, times in harms:
        at = int(share * (len(content) - 1))
        content[at : at + len(rubbish) * times] = rubbish * times
    path.write_bytes(content)

    def use():
        with Outbox(path, 10**6) as outbox:
            held = outbox.bodies(outbox.due(99), 10**6)
            outbox.put(b"new")
            assert outbox.body(*reports(outbox.last_sequence)) == b"new"
            return held

    try:
        held = use()
    except Damaged:
        salvage(path, [])
        held = use()
    assert all(body in (bodies.get(key.sequence), b"new") for key, body in held.items())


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


def test_a_damaged_outbox_is_set_aside_and_all_but_the_damaged_part_is_saved(path):
    with Outbox(path, 10**7) as outbox:
        outbox.put_all([(b"%04d" % n * 100, None) for n in range(500)], [], True, {"view": b"kept", "line": b"not"})
    content = bytearray(path.read_bytes())
    page = content.index(b"0250" * 9) // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    path.write_bytes(content)
    with pytest.raises(Damaged), Outbox(path, 10**7) as damaged:
        damaged.bodies(damaged.due(999), 10**7)
    assert 480 <= salvage(path, ["view"]) < 500
    with Outbox(path, 10**7) as new:
        assert (new.stream, new.last_sequence, new.recall("view"), new.recall("line")) == (
            outbox.stream,
            500,
            b"kept",
            None,
        )
    assert path.with_name("cam.outbox.damaged").read_bytes() == content


def test_an_outbox_of_a_later_version_is_refused(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version=99")
    with pytest.raises(SetupError, match="later version"):
        Outbox(path, 1000)
