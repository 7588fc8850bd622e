"""The list of alerts, and each alert's page with its form for a decision."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Response
from pydantic import BaseModel, Field

from psi_jobs.alerts.decisions import Decision, Diagnosis, Proposal, Standing
from psi_jobs.alerts.records import Alert, LoggedEvent
from psi_jobs.errors import FormError, UsageError
from psi_jobs.history import alerts, decisions
from psi_jobs.history.database import History
from psi_jobs.jobs.dates import parse_date
from psi_jobs.jobs.review.decisions import WouldReplace, acknowledgeable, decide
from psi_jobs.site.alert_evidence import evidence_for
from psi_jobs.site.listed_alerts import listed, most_pressing_first
from psi_jobs.site.paging import Paged
from psi_jobs.site.visit import Number, Text, Visit, csv_download, see_other

router = APIRouter()
MOST_OF_A_MODEL = 2_000


class DecisionForm(BaseModel):
    """Everything stays text, so that a mistake can be shown as it was typed."""

    until: str = ""
    note: str = ""
    ticket: str = ""
    diagnosis: str = ""
    also: Annotated[str, Field(pattern=r"^(\d{1,10}( |$))*$")] = ""  # other alerts' numbers
    replacing: list[int] = []  # the decisions that the visitor was warned of

    @property
    def has_date(self) -> bool:
        """A browser's date field would drop anything else."""
        try:
            return not self.until or str(parse_date(self.until)) == self.until
        except UsageError:
            return False

    def proposal(self) -> Proposal:
        try:
            until = parse_date(self.until) if self.until.strip() else None
        except UsageError as error:
            raise FormError(until=str(error)) from None
        if self.diagnosis not in ("", *Diagnosis):
            raise FormError(diagnosis="Choose one of these.")
        diagnosis = Diagnosis(self.diagnosis) if self.diagnosis else None
        return Proposal(until, self.note, self.ticket, diagnosis)


@router.get("/alerts")
def many_alerts(visit: Visit, model: Text = "", page: int = 1) -> Response:
    with visit.history() as history:
        paged = Paged(_chosen(visit, history, model), page)
        rows = listed(visit.project, history, paged.rows)
    return visit.page(
        history, "alerts", model=model, paged=paged, alerts=rows, most=MOST_OF_A_MODEL
    )


@router.get("/alerts.csv")
def alerts_csv(visit: Visit, model: Text = "") -> Response:
    with visit.history() as history:
        rows = listed(visit.project, history, _chosen(visit, history, model))
    own = (
        *("model", "severity", "state", "since", "last_seen"),
        *("acknowledged_until", "closed_on", "message"),
    )
    lines = (
        (
            *(finding.alert.id, *finding.alert.key[:3]),
            *(getattr(finding.alert, name) for name in own),
            standing.diagnosis and standing.diagnosis.diagnosis,
            standing.ticket and standing.ticket.ticket,
        )
        for finding, standing in rows
    )
    header = ("alert", "kind", "feature", "segment", *own, "diagnosis", "ticket")
    return csv_download("alerts", header, lines)


def _chosen(visit: Visit, history: History, model: str) -> list[Alert]:
    """Every open alert, or else one model's open alerts and its latest closed ones."""
    found = alerts.open_alerts(history, visit.model(history, model).name if model else None)
    if model:
        found += [a for a in alerts.of_model(history, model, most=MOST_OF_A_MODEL) if a.closed_on]
    return sorted(found, key=most_pressing_first)


@router.get("/alerts/{number}")
def one_alert(visit: Visit, number: Number, recorded: bool = False) -> Response:
    return _alert_page(visit, number, 200, DecisionForm(), was_recorded=recorded)


@router.post("/alerts/{number}")
def record_decision(
    visit: Visit, number: Number, form: Annotated[DecisionForm, Form()]
) -> Response:
    numbers, login = [number, *map(int, form.also.split())], visit.visitor.login
    try:
        decide(visit.project, numbers, form.proposal(), login, form.replacing, wait=False)
    except WouldReplace as warning:
        return _alert_page(visit, number, 409, form, would_replace=warning.decisions)
    except FormError as error:
        return _alert_page(visit, number, 422, form, mistakes=error.by_field)
    except UsageError as error:
        return _alert_page(visit, number, 409, form, refusal=str(error))
    return see_other(f"{visit.links.alert(number)}?recorded=1#decide")


def _alert_page(
    visit: Visit, number: int, status: int, form: DecisionForm, **outcome: Any
) -> Response:
    with visit.history() as history:
        alert = alerts.by_number(history, number)
        if alert is None:
            raise HTTPException(404, f"There is no alert {number}.")
        decided = decisions.on_alerts(history, [number])[number]
        return visit.page(
            history,
            "alert",
            status,
            evidence=evidence_for(visit.project, history, alert),
            standing=Standing.of(decided),
            log=_log(alerts.events_of(history, number), decided),
            form=form,
            dates=acknowledgeable(history),
            diagnoses=list(Diagnosis),
            **outcome,
        )


def _log(
    events: Sequence[LoggedEvent], decided: Sequence[Decision]
) -> list[LoggedEvent | Decision]:
    """Return the latest first. Someone's acknowledgement is in both, and is shown once."""
    entries: list[LoggedEvent | Decision] = [
        *(e for e in events if not (e.actor and e.until)),
        *decided,
    ]
    return sorted(entries, key=lambda entry: (entry.night, entry.recorded_at, entry.id))[::-1]
