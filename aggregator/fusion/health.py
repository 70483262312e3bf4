"""A log's condition, which changes only when several looks agree."""

from dataclasses import replace
from typing import Any

from aggregator.fusion.state import CONFIRMING_LOOKS, DAY_MS, TREND_DAYS, Log, Sight, Word
from protocol.log_states import SOUND, LogState, state_of
from protocol.vocabulary import Condition, Crack, Surface

# What is judged, with the measurements that go with it.
ASPECTS = {
    "crack": ("crack", "crack_length", "crack_width"),
    "surface": ("surface", "oxidised_share", "oxidised_zones"),
    "broken": ("broken",),
}
LASTING_MS = DAY_MS // 2  # longer than any one light lasts
HEALING_MS = 7 * DAY_MS
RANKS = {answer: rank for answers in (list(Crack), list(Surface), [False, True]) for rank, answer in enumerate(answers)}
SEVERITY = {state: rank for rank, state in enumerate(LogState)}
UNHARMED = Condition(Crack.NONE, Surface.FRESH, False)
MOST_DOUBTS = 12
FIRST_TONES = 9
RECENT_TONES = 12


def weigh(log: Log, seen: Condition, at_ms: int) -> bool:
    """True if its crack, surface or breakage is now another."""
    old, log.judged, log.judged_ms = log.condition, log.judged + 1, at_ms
    if old is None or (
        not log.doubts and (old.crack, old.surface, old.broken) == (seen.crack, seen.surface, seen.broken)
    ):
        log.condition = seen
        return old is None
    changed, taken = False, dict[str, Any]()
    for aspect, names in ASPECTS.items():
        doubts, since_ms = log.doubts.pop(aspect, (0, at_ms))
        agrees = getattr(old, aspect) == getattr(seen, aspect)
        doubts = doubts - 1 if agrees else min(doubts + 1, MOST_DOUBTS)
        # Wood does not heal, so a better answer only mends a mistake: the longer the worse one stood, the less likely.
        better = RANKS[getattr(seen, aspect)] < RANKS[getattr(old, aspect)]
        stood_ms = since_ms - (log.was[-1][0] if log.was else log.arrived_ms)
        needed_ms = max(LASTING_MS, min(stood_ms, HEALING_MS)) if better else LASTING_MS
        lasted = at_ms - since_ms >= needed_ms or since_ms - log.arrived_ms < DAY_MS
        if convinced := not agrees and doubts >= CONFIRMING_LOOKS and lasted:
            changed = True
        elif doubts > 0:
            log.doubts[aspect] = doubts, since_ms
        if agrees or convinced:
            taken |= {name: getattr(seen, name) for name in names}
    log.condition = replace(old, **taken)
    return changed


def lapse(log: Log, at_ms: int) -> bool:
    """For an end that is seen but cannot be judged: in time, what was known of it no longer holds."""
    if log.condition is None:
        return log.word is not None and not outlasts(log.word, None, at_ms)
    if at_ms - log.judged_ms < TREND_DAYS * DAY_MS:
        return False
    log.condition, log.doubts = None, {}
    return True


def outlasts(word: Word, now: Condition | None, at_ms: int) -> bool:
    """A person's word stands until the camera finds new and worse harm. If it cannot look for any, "sound" lapses."""
    if now is None:
        return word.state not in SOUND or at_ms - word.at_ms < TREND_DAYS * DAY_MS
    then = word.overruled or UNHARMED
    new = {name: it for name in ASPECTS if RANKS[it := getattr(now, name)] > RANKS[getattr(then, name)]}
    return SEVERITY[state_of(replace(UNHARMED, **new))] <= SEVERITY[word.state]


def note_tone(sight: Sight, tone: int, at_ms: int) -> None:
    """The tone on arrival is the mean of the first looks, as far as they came within two days."""
    sight.tones += 1
    sight.tone += (tone - sight.tone) / min(sight.tones, RECENT_TONES)
    if sight.tones == 1 or (sight.tones <= FIRST_TONES and at_ms - sight.first_ms < 2 * DAY_MS):
        sight.first_tone = sight.tone


def darkening(log: Log) -> float | None:
    """The share of its tone on arrival that it has lost."""
    lost = [1 - sight.tone / sight.first_tone for sight in log.sights.values() if sight.tones > CONFIRMING_LOOKS]
    return round(sum(lost) / len(lost), 3) if lost else None
