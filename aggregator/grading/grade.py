"""A board's grade, with what decided it, what speaks against it and what was not checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from aggregator.grading.adjust import adjusted, setting_for
from aggregator.grading.face import LaidOut, lay_out
from aggregator.grading.measure import Reading
from aggregator.grading.policy import Setting
from aggregator.grading.rank import Case, cases_of, doubts, read_all, readings, worst
from aggregator.grading.reasons import Deciding, in_fields, in_words
from aggregator.grading.rule_set import Measure, RuleSet
from protocol.vocabulary import Face, Kind, Look, Scale, record

OF_THE_WHOLE = Measure.PERCENT_OF_LENGTH, Measure.PERCENT_OF_FACE


@dataclass(frozen=True)
class Grade:
    """Whatever is `unchecked` could lower it. It is `at_best` if some of that was there for a camera to check."""

    name: str
    at_best: bool
    reasons: list[str]
    deciding: Deciding | None
    review: list[str]
    unchecked: list[str]
    rules: str


@record
class Verdict:
    """What a grade rests on. Ingest stops here: putting it into words takes longer than reaching it."""

    faces: Sequence[LaidOut]  # as a policy has left them
    rules: RuleSet
    setting: Setting
    cases: list[Case]
    rank: int
    at_rank: list[Reading]
    unseen: list[str]

    @property
    def name(self) -> str:
        return self.rules.ranking[self.rank]

    @property
    def at_best(self) -> bool:
        return (bool(self.unseen) or any(self.gaps())) and self.rank < len(self.rules.grades)

    def deciding(self) -> list[Reading]:
        """The worst for each limit. The one that is furthest over its limit, or nearest to it, comes first."""
        if len(self.at_rank) < 2:
            return self.at_rank
        by_limit: dict[int, Reading] = {}
        for reading in sorted(self.at_rank, key=lambda reading: -(reading.value or 0) / (reading.allowed or 1)):
            by_limit.setdefault(id(reading.limit), reading)
        return list(by_limit.values())

    def review(self) -> Iterator[str]:
        yield from doubts(self.faces, self.rules, self.setting, self.cases, self.rank, self.at_rank)
        for what in self.unseen:
            yield f"not checked: {what}"

    def gaps(self) -> Iterator[str]:
        """What was not checked for want of a scale."""
        if self.faces[0].along_mm and self.faces[-1].along_mm:
            return
        for limit in self.rules.limit:
            if limit.needs_scale:
                yield f"{limit.name} {'per metre' if limit.counts else 'in mm'} (no scale)"
        for reading in self.deciding() if self.rank else ():
            if least_mm := reading.limit.ignore_under_mm:
                yield f"{reading.limit.name} under {least_mm:g} mm (no scale)"


def judge(
    faces: Sequence[LaidOut], rules: RuleSet, lacking: Mapping[Face, str], setting: Setting | None = None
) -> Verdict:
    """`lacking` says why a face that a camera should have given is not among them, or not whole.

    `setting` is one to try, in place of that of the rules.
    """
    setting = setting or setting_for(faces, rules)
    faces = adjusted(faces, setting)
    cases = cases_of(faces, rules)
    rank = worst(found := read_all(cases))
    unseen = [f"{face} face ({why})" for face, why in lacking.items()]
    for face in faces:
        unseen += _unseen(face)
    return Verdict(faces, rules, setting, cases, rank, [each for each in found if each.rank == rank], unseen)


def grade(look: Look, rules: RuleSet, scale: Scale | None) -> Grade | None:
    """From one face. None where no board could be seen."""
    face = lay_out(look, scale)
    return grade_faces([face], rules, {}) if face else None


def grade_faces(
    faces: Sequence[LaidOut], rules: RuleSet, lacking: Mapping[Face, str], two_faced: bool = False
) -> Grade:
    verdict = judge(faces, rules, lacking)
    deciding, against = verdict.deciding(), rules.grades[max(0, verdict.rank - 1)]
    beyond = _beyond_the_camera(faces, rules, deciding if verdict.rank else [], not two_faced)
    reasons = [in_words(reading, against) for reading in deciding] or [_nothing_counts(verdict.faces, rules)]
    return Grade(
        verdict.name,
        verdict.at_best,
        [*reasons, *_of_the_policy(faces, verdict)],
        in_fields(deciding[0], against) if deciding else None,
        list(verdict.review()),
        [*verdict.unseen, *dict.fromkeys(verdict.gaps()), *beyond],
        rules.version,
    )


def _of_the_policy(found: Sequence[LaidOut], verdict: Verdict) -> list[str]:
    """Its sizes differ from those of the findings, and that must not look like a fault."""
    if all(face.defects == trusted.defects for face, trusted in zip(found, verdict.faces, strict=True)):
        return []
    plain = verdict.rules.ranking[worst(readings(found, verdict.rules))]
    return [f"the learnt policy has resized or left out findings; as they were found, they give grade {plain}"]


def _nothing_counts(faces: Sequence[LaidOut], rules: RuleSet) -> str:
    present = {defect.kind for face in faces for defect in face.defects}
    floors = {limit.ignore_under_mm for limit in rules.limit if not present.isdisjoint(limit.kinds)} - {0}
    small = f" (under {' or '.join(f'{mm:g}' for mm in sorted(floors))} mm, they do not)" if floors else ""
    return f"no defect of a kind and size that these rules count{small}"


def _unseen(face: LaidOut) -> list[str]:
    unseen, where = [], f" on the {face.face} face" if face.face else ""
    if face.look.board and (unseen_px := face.look.board.unseen_px):
        unseen.append(f"{ceil(100 * unseen_px / face.length_px)}% of the length{where} (not seen)")
    if Kind.UNKNOWN in [defect.kind for defect in face.defects]:
        unseen.append(f"unknown findings{where}")
    return unseen


def _beyond_the_camera(faces: Sequence[LaidOut], rules: RuleSet, deciding: list[Reading], one_face: bool) -> list[str]:
    unchecked, looks = [], [face.look for face in faces]
    looked_for = looks[0].looked_for & looks[-1].looked_for
    for limit in rules.limit:
        if not looked_for.issuperset(limit.kinds):
            kinds = [kind.label for kind in limit.kinds if kind not in looked_for]
            unchecked.append(limit.name if len(kinds) == len(limit.kinds) else f"{' and '.join(kinds)} as {limit.name}")
    if not all(look.board and look.board.edges_in_view(look.width, look.height) for look in looks):
        unchecked.append("full width (an edge is out of view)")
    shares_of = [reading.face.look for reading in deciding if reading.limit.measure in OF_THE_WHOLE]
    if not all(look.board and look.board.ends_in_view(look.width, look.height) for look in shares_of):
        unchecked.append("full length (graded as the piece in the picture)")
    return [*unchecked, *["other face"] * one_face, *rules.not_seen]
