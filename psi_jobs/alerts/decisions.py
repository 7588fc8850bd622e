"""What people decide about an alert. Decisions are only ever added, and the latest holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple, Self

from psi_jobs.alerts.records import Alert


class Diagnosis(StrEnum):
    """What an alert turned out to be."""

    DATA_FAULT = "data_fault"
    SEASONAL = "seasonal"
    REAL_DRIFT = "real_drift"
    OTHER = "other"

    @property
    def wording(self) -> str:
        """It completes "It turned out to be"."""
        return {
            Diagnosis.DATA_FAULT: "a data fault",
            Diagnosis.SEASONAL: "seasonal",
            Diagnosis.REAL_DRIFT: "real drift",
            Diagnosis.OTHER: "something else",
        }[self]


class Proposal(NamedTuple):
    """What someone asks to record. A part that is left empty changes nothing."""

    until: date | None = None  # acknowledges the alert, to the end of that night
    note: str = ""
    ticket: str = ""
    diagnosis: Diagnosis | None = None


@dataclass(frozen=True)
class Decision:
    """A proposal that was recorded."""

    id: int
    alert_id: int
    night: date  # the latest that had run
    actor: str
    recorded_at: datetime
    until: date | None = None
    note: str = ""
    ticket: str = ""
    diagnosis: Diagnosis | None = None

    @property
    def proposal(self) -> Proposal:
        return Proposal(self.until, self.note, self.ticket, self.diagnosis)

    @property
    def summary(self) -> str:
        """Who did what. It has neither the note's text nor a full stop."""
        acts = [
            self.until and f"acknowledged it until {self.until}",
            self.diagnosis and f"found it to be {self.diagnosis.wording}",
            self.ticket and f"gave it the ticket {self.ticket}",
        ]
        *others, last = [act for act in acts if act] or ["added a note"]
        return f"{self.actor} {', '.join(others)}{' and ' if others else ''}{last}"

    @property
    def sentence(self) -> str:
        """All of it, the note included."""
        return f"{self.summary}: {self.note}" if self.note else f"{self.summary}."


class Standing(NamedTuple):
    """The latest decision of each sort on one alert. One decision may be of several sorts."""

    acknowledgement: Decision | None = None  # it may have ended: see `acknowledgement_in_force`
    ticket: Decision | None = None
    diagnosis: Decision | None = None
    note: Decision | None = None

    @classmethod
    def of(cls, decisions: Iterable[Decision]) -> Self:
        newest_first = sorted(decisions, key=lambda decision: -decision.id)
        return cls(
            acknowledgement=next((d for d in newest_first if d.until), None),
            ticket=next((d for d in newest_first if d.ticket), None),
            diagnosis=next((d for d in newest_first if d.diagnosis), None),
            note=next((d for d in newest_first if d.note), None),
        )

    def acknowledgement_in_force(self, alert: Alert) -> Decision | None:
        """An acknowledgement ends on its date, or sooner if the alert gets worse or closes."""
        given = self.acknowledgement
        return given if given and given.until == alert.acknowledged_until else None

    def replaced_by(self, proposal: Proposal, actor: str, alert: Alert) -> list[Decision]:
        """Return other people's decisions that it would overrule. A note overrules nothing."""
        overruled = set()
        if proposal.until and (acknowledgement := self.acknowledgement_in_force(alert)):
            overruled.add(acknowledgement)
        if self.ticket and proposal.ticket not in ("", self.ticket.ticket):
            overruled.add(self.ticket)
        if self.diagnosis and proposal.diagnosis not in (None, self.diagnosis.diagnosis):
            overruled.add(self.diagnosis)
        return sorted((d for d in overruled if d.actor != actor), key=lambda d: d.id)
