"""Availability along the time axis, for drawing."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection

from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import nodes
from aggregator.yard.intervals import Span
from aggregator.yard.lanes import Lanes, Numbers, Stretches, distinct
from aggregator.yard.paging import Page, sliced
from aggregator.yard.scope import Scope, kind_of
from aggregator.yard.timelines import Cause, Timeline, Timelines, by_place

Kind = Literal["node", "line", "pile"]
State = Literal["good"] | Cause

STATES: list[State] = ["good", *Cause]
NOT_ENROLLED = len(STATES)
MOST_STRETCHES = 300
STEPS = 250, 125, 80, 60, MOST_STRETCHES // (NOT_ENROLLED + 1)  # the last fits even with every state in every step


class Stretch(BaseModel, val_temporal_unit="milliseconds"):
    since: datetime
    until: datetime
    state: State


_STRETCHES = TypeAdapter(list[Stretch])


class Track(BaseModel):
    kind: Kind
    name: str
    share: float | None = Field(description="A node's uptime, or the share of time with fresh data.")
    stretches: list[Stretch] = Field(
        description=f"In order; there are none while it was not enrolled. Where there would be over {MOST_STRETCHES}, "
        "the period is cut into steps, within which each state's time is put together. None of it is lost."
    )


def list_tracks(
    db: Connection,
    period: Span,
    now_ms: int,
    scope: Scope,
    limit: int,
    cursor: str | None = None,
    kind: Kind | None = None,
) -> Page[Track]:
    """Each line and pile, followed by its nodes."""
    every = list[tuple[Kind, list[Enrolled]]]()
    for watching in by_place(scope.nodes(db)):
        every += [(kind_of(watching[0]), watching), *(("node", [node]) for node in watching)]
    page = sliced([each for each in every if kind in (None, each[0])], limit, cursor)
    return Page(items=_tracks(db, page.items, period, now_ms), total=page.total, next=page.next)


def of_nodes(db: Connection, names: Sequence[str], period: Span, now_ms: int) -> list[Track]:
    """In the order of the names. An unknown one is left out."""
    known = {node.name: node for node in enrolled(db, nodes.c.name.in_(names))}
    return _tracks(db, [("node", [known[name]]) for name in names if name in known], period, now_ms)


def _tracks(db: Connection, wanted: list[tuple[Kind, list[Enrolled]]], period: Span, now_ms: int) -> list[Track]:
    period = min(period[0], now_ms), min(period[1], now_ms)
    some = {node.id: node for _, watching in wanted for node in watching}
    timelines = Timelines(db, [some[each] for each in sorted(some)], period, now_ms)
    running, of_places = timelines.of_nodes(), any(kind != "node" for kind, _ in wanted)
    # A node that ran unheard counts as up, and is drawn with its broken link.
    heard = running._replace(good=running.good - running.bad[Cause.LINK_DOWN])
    data, tracks = timelines.of_data() if of_places else heard, []
    for kind, (first, *_) in wanted:
        own = _by_state(heard if kind == "node" else data, timelines.lanes, first.id)
        spent = {state: int(stretches.lengths.sum()) for state, stretches in own.items()}
        good, whole = spent["good"], sum(spent.values())
        if kind == "node":
            good, whole = good + spent[Cause.LINK_DOWN], whole - spent[Cause.AGGREGATOR_DOWN]
        name = first.name if kind == "node" else first.place
        tracks.append(Track(kind=kind, name=name, share=good / whole if whole else None, stretches=drawn(own)))
    return tracks


def _by_state(timeline: Timeline, lanes: Lanes, lane: int) -> dict[State, Stretches]:
    return {"good": lanes.one(timeline.good, lane), **{why: lanes.one(bad, lane) for why, bad in timeline.bad.items()}}


def drawn(by_state: dict[State, Stretches]) -> list[Stretch]:
    """The states do not overlap."""
    edges = distinct(*(edge for each in by_state.values() for edge in (each.since, each.until)))
    states = np.full(max(0, len(edges) - 1), NOT_ENROLLED)
    for state, stretches in by_state.items():
        states[edges.searchsorted(stretches.since)] = STATES.index(state)
    exact = edges, states
    for steps in STEPS:
        if len(states) > MOST_STRETCHES:
            edges, states = _coarser(*exact, steps)
    return _STRETCHES.validate_python(
        [
            {"since": since_ms, "until": until_ms, "state": STATES[state]}
            for (since_ms, until_ms), state in zip(pairwise(edges.tolist()), states.tolist(), strict=True)
            if state != NOT_ENROLLED
        ]
    )


def _coarser(edges: Numbers, states: Numbers, steps: int) -> tuple[Numbers, Numbers]:
    """Within each step every state comes once, for as long as it held there, in the order in which they first came."""
    bounds = np.linspace(edges[0], edges[-1], steps + 1).astype(np.int64)
    cuts = distinct(edges, bounds)
    held = states[edges.searchsorted(cuts[:-1], "right") - 1]
    keys = bounds.searchsorted(cuts[:-1], "right") * (NOT_ENROLLED + 1) + held
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    ends = edges[0] + np.bincount(keys, np.diff(cuts))[keys[firsts]].astype(np.int64).cumsum()
    last = np.append(np.diff(held[firsts]) != 0, True)  # of a run of one state
    return np.append(edges[0], ends[last]), held[firsts][last]
