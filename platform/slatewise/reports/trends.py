"""How a student's mastery has moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean

from slatewise.records import Mastery

NOTICEABLE = 0.08
WIDTH, HEIGHT = 90, 26


@dataclass(frozen=True)
class Trend:
    """Two or more days' estimates, oldest first."""

    points: Sequence[tuple[date, float]]

    @property
    def words(self) -> str:
        (start, first), (_, last) = self.points[0], self.points[-1]
        moved = "Steady" if abs(last - first) < NOTICEABLE else f"{'Up' if last > first else 'Down'} from {first:.0%}"
        return f"{moved} since {start}"

    @property
    def line(self) -> str:
        """An SVG polyline, on a fixed scale from 0 to 1."""
        start, days = self.points[0][0], (self.points[-1][0] - self.points[0][0]).days
        return " ".join(f"{WIDTH * (day - start).days / days:.1f},{HEIGHT * (1 - p):.1f}" for day, p in self.points)


def trend_of(mastery: Mastery) -> Trend | None:
    return Trend(mastery.trend) if len(mastery.trend) > 1 else None


def overall_trend(mastery: Sequence[Mastery]) -> Trend | None:
    """The mean over concepts with two or more days, each level before its first, so that a new topic moves nothing."""
    trends = [each.trend for each in mastery if len(each.trend) > 1]
    days = sorted({day for each in trends for day, _ in each})

    def on(day: date, trend: Sequence[tuple[date, float]]) -> float:
        return next((p for when, p in reversed(trend) if when <= day), trend[0][1])

    return Trend([(day, fmean(on(day, each) for each in trends)) for day in days]) if trends else None
