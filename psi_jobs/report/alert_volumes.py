"""What the email and the pack say about the cases at one of a score's cut-offs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.calendar import Calendar
from psi_jobs.phrases import number, percent

TREND_IN_WORDS = 7  # periods

VolumesByPeriod = Mapping[date, Sequence[AlertVolume]]  # each goes by its last day


@dataclass(frozen=True)
class VolumeLine:
    """One cut-off's cases, beside the baseline's and those of each recent period."""

    volume: AlertVolume
    recent: VolumesByPeriod
    when: str = ""  # empty if it is the report's own period

    @property
    def noun(self) -> str:
        return Calendar(self.volume.cadence).noun

    @property
    def cutoff(self) -> str:
        return f"{self.volume.score} ≥ {number(self.volume.cutoff, 10)}"

    @property
    def cases(self) -> str:
        rate, when = _rate(self.volume.rate), self.when or f"a {self.noun}"
        return f"{rate} case{'' if rate == '1' else 's'} {when}"

    @property
    def expected(self) -> float:
        """The baseline's cases in a step, or else what its share would give on today's rows."""
        volume = self.volume
        if volume.baseline_rate is None:
            return volume.baseline_share * volume.rows / volume.steps
        return volume.baseline_rate

    @property
    def comparison(self) -> str:
        now, before = percent(self.volume.share), percent(self.volume.baseline_share)
        expected = _rate(self.expected)
        if self.volume.baseline_rate is None:
            return f"({now} of rows), against {expected} at the baseline's share of {before}"
        return f"({now} of rows), against {expected} ({before}) in the baseline"

    @property
    def trend(self) -> dict[date, float | None]:
        """A period that was not measured at this cut-off has None."""
        return {
            end: next((one.rate for one in volumes if one.is_like(self.volume)), None)
            for end, volumes in self.recent.items()
        }

    @property
    def trend_sentence(self) -> str:
        rates = list(self.trend.values())[-TREND_IN_WORDS:]
        while rates and rates[0] is None:
            del rates[0]
        if len(rates) < 2:
            return ""
        figures = " · ".join("–" if rate is None else _rate(rate) for rate in rates)
        return f"Last {len(rates)} {self.noun}s, oldest first: {figures}"


def latest_volumes(recent: VolumesByPeriod, calendar: Calendar) -> list[VolumeLine]:
    """After a night without rows, such as a day off, these are the latest that there are."""
    last = max((end for end, volumes in recent.items() if volumes), default=None)
    if last is None:
        return []
    when = "" if last == max(recent) else calendar.when(last)
    return [VolumeLine(volume, recent, when) for volume in recent[last]]


def _rate(cases: float) -> str:
    return f"{cases:,.0f}" if cases >= 10 else f"{cases:.2g}"
