"""A saw line with a camera for each face, on the bench. Its boards are 0.2 x 2 m."""

import json
from itertools import count

from aggregator.line.settings import LineSettings
from aggregator.line.sorter import time_out
from aggregator.store import lines, sorters
from protocol import wire_pb2 as wire
from protocol.vocabulary import Box, Face, Finding, Kind, Scale
from tests.support.bench import T0, board_look, report

SCALE = Scale(0.4, 1)
WIDTHS = {"Special": 50, "1": 100, "2": 180, "3": 300}


def of_grade(name, kind=Kind.DEAD_KNOT):
    return board_look(Finding(kind, 0.9, Box(60, 100, WIDTHS[name], 30)))


class SawLine:
    def __init__(self, bench, faces=Face):
        self.bench, self._sequence = bench, count(1)
        for face in faces:
            bench.enrol(face.value, scale=SCALE, face=face)
            bench.heartbeat(face.value, 0)

    def configure(self, **settings):
        with self.bench.database.writing() as db:
            lines.configure(db, lines.named(db, None), LineSettings(**settings))

    def add_sorter(self):
        with self.bench.database.writing() as db:
            return sorters.add(db, "gate", lines.named(db, None).id)

    def entry(self, face, look, at_s, picture="", **identity):
        built = report(of_grade(look) if isinstance(look, str) else look, at_s, picture)
        built.board.MergeFrom(wire.Board(face=face.upper(), **identity))
        return wire.Entry(sequence=next(self._sequence), body=built.SerializeToString())

    def sees(self, face, look, at_s, arriving_s=None, replayed=False, **identity):
        entry = self.entry(face, look, at_s, **identity)
        self.bench.send(face, arriving_s or at_s + 0.05, reports=[entry], replayed_through=entry.sequence * replayed)
        return entry

    def wait_until(self, at_s):
        self.bench.commands += time_out(self.bench.database, T0 + round(1000 * at_s))[0]

    def told(self):
        return [json.loads(payload) for _, payload in self.bench.commands]

    def boards(self):
        """Oldest first."""
        return self.bench.boards().items[::-1]
