"""Labels, numbers and times as a reader sees them: in their language, and on the yard's clock."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import floor
from zoneinfo import ZoneInfo

from aggregator.language.labels import labels_in
from aggregator.language.sentences import translated
from aggregator.store.settings import Language

UNKNOWN = "\N{EN DASH}"
MINUTE, HOUR, DAY = 60, 3600, 86_400


@dataclass(frozen=True)
class Words:
    language: Language
    zone: ZoneInfo
    now: datetime

    def label(self, english: str, /, **values: object) -> str:
        """Values stay as they are."""
        text = labels_in(self.language).get(english, english)
        return text.format(**values) if values else text

    def counted(self, count: int, one: str, many: str, /, **values: object) -> str:
        """Both hold `{n}`. Chinese has no plural."""
        single = count == 1 and self.language is Language.ENGLISH
        return self.label(one if single else many, n=self.number(count), **values)

    def word(self, name: str) -> str:
        """For a name from the API, as `dead_knot`."""
        return self.label(name.replace("_", " "))

    def said(self, sentence: str) -> str:
        """One that the product has worded in English."""
        return translated(sentence, self.language)

    def number(self, value: float | None, decimals: int = 0, unit: str | None = None) -> str:
        return UNKNOWN if value is None else f"{value:z,.{decimals}f}" + (f"\N{NO-BREAK SPACE}{unit}" if unit else "")

    def share(self, value: float | None) -> str:
        """Rounded down, so that only the whole reads as 100%."""
        return UNKNOWN if value is None else f"{floor(round(1000 * value, 6)) / 10:g}%"

    def day(self, time: date) -> str:
        return (time.astimezone(self.zone).date() if isinstance(time, datetime) else time).isoformat()

    def when(self, time: datetime | None) -> str:
        return f"{time.astimezone(self.zone):%Y-%m-%d %H:%M}" if time else UNKNOWN

    def clock(self, time: datetime) -> str:
        """With its day, unless that is today."""
        return f"{time.astimezone(self.zone):%H:%M:%S}" if self.day(time) == self.day(self.now) else self.when(time)

    def lasting(self, seconds: float | None) -> str:
        if seconds is None:
            return UNKNOWN
        if seconds < 2 * MINUTE:
            return self.label("{n} s", n=f"{seconds:.3g}" if seconds < 10 else round(seconds))
        if seconds < 2 * HOUR:
            return self.label("{n} min", n=round(seconds / MINUTE))
        if seconds < 2 * DAY:
            return self.label("{n} h", n=f"{round(seconds / HOUR, 1):g}")
        return self.label("{n} days", n=f"{round(seconds / DAY, 1):g}")

    def ago(self, time: datetime | None) -> str:
        if time is None:
            return self.label("never")
        if self.now - time < timedelta(seconds=10):
            return self.label("just now")
        return self.label("{time} ago", time=self.lasting((self.now - time).total_seconds()))
