"""Whether a result is worth acting on. Its status says only whether it is over a threshold."""

from collections.abc import Collection
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from psi_jobs.phrases import percent, psi_text

WEEK_DAYS = 7
MONTH_DAYS = 28
OVER_THE_WEEK = f"Over the last {WEEK_DAYS} days: "  # opens a sentence on what moved in a pool


class SignalLevel(StrEnum):
    """How strong a signal is. The members are in order, strongest first."""

    CRITICAL = "critical"
    WARNING = "warning"
    EARLY = "early"  # it is listed, but opens no alert


class SignalRule(StrEnum):
    """The rule that gave a signal, or that held one back. docs/signals.md defines each."""

    PERIOD = "period"
    BIN = "bin"
    WEEK = "week"
    MONTH = "month"
    BREACH = "breach"  # the feature has `alert_on: breach`
    USUAL = "usual"
    HOLIDAY = "holiday"


class Signal(NamedTuple):
    """A signal and its working. With no level, it says why a breach raises nothing."""

    level: SignalLevel | None
    rule: SignalRule
    days: int = 1  # how many days were judged together
    psi: float = 0.0  # of those days, against the baseline
    figure: float = 0.0  # their PSI without the baseline's days set aside, or one bin's share
    limit: float = 0.0  # what ordinary days reach, in the terms of `figure`
    bound: float = 0.0  # what chance alone reaches

    @property
    def raises_alert(self) -> bool:
        return self.level in (SignalLevel.CRITICAL, SignalLevel.WARNING)

    @property
    def is_pooled(self) -> bool:
        """Whether it comes from the last days together, and not from the period alone."""
        return self.rule in (SignalRule.WEEK, SignalRule.MONTH)

    @property
    def sentence(self) -> str:
        if self.rule is SignalRule.BREACH:
            return "Every breach of this feature's thresholds is an alert."
        opening = f"PSI {_figure(self.psi)} {over_days(self.days)}"
        if self.rule is SignalRule.HOLIDAY:
            return f"{opening}, but one holiday alone raises nothing."
        if self.rule is SignalRule.BIN:
            return (
                f"{opening}, and one bin holds {percent(self.figure)} of the rows; "
                f"ordinary days reach {percent(self.limit)}."
            )
        if self.days >= MONTH_DAYS and self.raises_alert:
            return f"{opening}; a breach that lasts so long is never usual."
        if _figure(self.figure) != _figure(self.psi):
            opening += f" ({_figure(self.figure)} without the baseline's days set aside)"
        if self.bound > self.limit:
            return f"{opening}; chance alone reaches {_figure(self.bound)}."
        return f"{opening}; {ordinary(self.days)} reach {_figure(self.limit)}."


class SignalBasis(NamedTuple):
    """What a period's signals rest on, besides its counts and rules. An audit needs all of it."""

    usual_id: int | None  # the stored limits, if there are any
    days: Collection[date]  # those of the last 28 that had been counted
    holidays: Collection[date]  # among them
    on_breach: Collection[str]  # the features that have `alert_on: breach`


def over_days(days: int) -> str:
    return "tonight" if days == 1 else f"over the last {days} days"


def ordinary(days: int) -> str:
    return {1: "ordinary days", WEEK_DAYS: "ordinary weeks"}.get(days, f"ordinary {days}-day runs")


def _figure(psi: float) -> str:
    return psi_text(psi, 2 if psi >= 0.01 else 4)
