from hypothesis import given
from hypothesis import strategies as st

from edge_node.clock import Timekeeper
from edge_node.schedule import Schedule
from protocol import wire_pb2 as wire

NOW_MS = 1_800_000_000_000


def schedule_of(booted_ms, delays_ms):
    keeper = Timekeeper()
    for turn, (up_ms, down_ms) in enumerate(delays_ms):
        sent_ms = NOW_MS + 10_000 * turn
        answer = wire.Answer(received_ms=sent_ms + up_ms, phase_ms=7919)
        keeper.learn(sent_ms - booted_ms, answer, sent_ms + up_ms + down_ms - booted_ms)
    return Schedule(keeper)


delays = st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 3000)), max_size=5)


@given(st.integers(1, 10**9), st.integers(1, 10**9), delays, st.integers(0, 10**7))
def test_nodes_that_started_at_any_time_look_at_the_same_moments_after_one_quick_answer(first, second, slow, later_ms):
    moments = []
    for booted_ms, delays_ms in ((NOW_MS - first, [(5, 5)]), (NOW_MS - second, [(5, 5), *slow])):
        last_ms = NOW_MS + later_ms - booted_ms
        moments.append((due_ms := schedule_of(booted_ms, delays_ms).due_ms(last_ms, 600)) + booted_ms)
        assert 150_000 <= due_ms - last_ms < 750_000
    assert abs((moments[0] - moments[1] + 300_000) % 600_000 - 300_000) <= 15


def test_the_aggregators_clock_is_followed_when_it_is_set():
    keeper = Timekeeper()
    for sent_ms, there_ms in ((0, 1000), (10, 5_000_010)):
        keeper.learn(sent_ms, wire.Answer(received_ms=there_ms), sent_ms + 2)
    assert keeper.ahead_ms == 5_000_000


def test_it_looks_less_often_while_nothing_changes_and_at_once_as_usual_when_something_does():
    schedule, intervals = Schedule(), []
    for change in [False] * 10 + [True]:
        schedule.saw(change, most_slowing=4)
        intervals.append(schedule.due_ms(0, 600) // 60_000)
    assert intervals == [10, 10, 20, 20, 20, 40, 40, 40, 40, 40, 10]
