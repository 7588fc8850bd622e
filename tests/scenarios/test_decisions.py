"""Decisions on alerts: what is recorded, what is refused, and where they show."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import escape

import pytest

from psi_jobs.airflow import tasks
from psi_jobs.airflow.runs import Run
from psi_jobs.alerts.decisions import Diagnosis, Proposal, Standing
from psi_jobs.config import limits
from psi_jobs.config.load import load_project
from psi_jobs.errors import FormError, UsageError
from psi_jobs.history import alerts, decisions
from psi_jobs.history.opening import open_history
from psi_jobs.history.tables import now
from psi_jobs.jobs.review.decisions import WouldReplace, acknowledgeable, decide
from tests.support.bank import CRITICAL, WARNING, day

KNOWN = Proposal(day(9), "Known", "RISK-7", Diagnosis.SEASONAL)


@pytest.fixture
def alerted(each_history):
    """Alert 1, a warning about `amount`, is open."""
    assert each_history.night(1, **WARNING) == ["Warning: 1 new"]
    each_history.project = load_project(each_history.config)
    return each_history


def stored(bank):
    with open_history(bank.project) as history:
        return decisions.on_alerts(history, [1])[1]


def mistakes(bank, proposal):
    with pytest.raises(FormError) as refused:
        decide(bank.project, [1], proposal, "ana")
    return refused.value.by_field


def test_decisions_are_added_and_the_latest_of_each_sort_holds(alerted):
    later = Proposal(note=" It's\r\n100% <b>ours</b> ", ticket="RISK-8")
    for proposal in (KNOWN, KNOWN, later, later):
        decide(alerted.project, [1, 1], proposal, "ana", replacing=())
    first, second = stored(alerted)
    assert first.sentence == (
        f"ana acknowledged it until {day(9)}, found it to be seasonal "
        "and gave it the ticket RISK-7: Known"
    )
    assert second.note == "It's\n100% <b>ours</b>"
    assert Standing.of([first, second]) == (first, second, first, second)
    with open_history(alerted.project) as history:
        assert [event.kind for event in alerts.events_of(history, 1)] == ["new", "acknowledged"]
        assert alerts.by_number(history, 1).acknowledged_until == day(9)
        assert acknowledgeable(history) == (day(1), day(367))


def test_every_mistake_is_given_at_once_and_nothing_is_stored(alerted):
    all_wrong = Proposal(day(0), " ", "a\nb", "luck")
    assert list(mistakes(alerted, all_wrong)) == ["until", "note", "ticket", "diagnosis"]
    assert list(mistakes(alerted, Proposal(day(368), "Known"))) == ["until"]
    for note in ("", "a\0b", "a\udcffb", "x" * (limits.NOTE_CHARACTERS + 1)):
        assert list(mistakes(alerted, Proposal(note=note))) == ["note"]
    for ticket in ("a\0b", "a\udcffb", "x" * (limits.TICKET_CHARACTERS + 1)):
        assert list(mistakes(alerted, Proposal(ticket=ticket))) == ["ticket"]
    for number in (2, -1, 10**30):
        with pytest.raises(UsageError, match=f"There is no alert {number}"):
            decide(alerted.project, [1, number], KNOWN, "ana")
    assert stored(alerted) == []


def test_someone_elses_decision_is_replaced_only_once_it_has_been_seen(alerted):
    decide(alerted.project, [1], KNOWN, "ana")
    (anas,) = stored(alerted)
    others = Proposal(day(5), "Less"), Proposal(ticket="X"), Proposal(diagnosis=Diagnosis.OTHER)
    for proposal in others:
        with pytest.raises(WouldReplace, match="in which ana acknowledged it") as refused:
            decide(alerted.project, [1], proposal, "bo", replacing=())
        assert refused.value.decisions == [anas]
    assert stored(alerted) == [anas]
    agrees = KNOWN._replace(until=None, note="I agree")
    assert decide(alerted.project, [1], agrees, "bo", replacing=())[0].replaced == []
    assert decide(alerted.project, [1], others[0], "bo", [anas.id])[0].replaced == [anas]
    assert stored(alerted)[0] == anas


def test_of_two_people_at_once_one_is_told_of_the_other(alerted):
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(decide, alerted.project, [1], Proposal(ticket=n), n, ()) for n in "ab"]
    assert {type(one.exception()) for one in tries} == {type(None), WouldReplace}
    assert len(stored(alerted)) == 1


def test_an_acknowledgement_that_a_rerun_ended_can_be_given_again(alerted):
    decide(alerted.project, [1], KNOWN, "ana")
    alerted.load(1, rows=20_000, **CRITICAL)
    alerted.run(1)
    with open_history(alerted.project) as history:
        escalated = alerts.by_number(history, 1)
    assert Standing.of(stored(alerted)).replaced_by(KNOWN, "bo", escalated) == []
    decide(alerted.project, [1], KNOWN, "ana")
    assert len(stored(alerted)) == 2


def test_a_closed_alert_takes_all_but_an_acknowledgement(alerted):
    assert alerted.night(2) + alerted.night(3) == []
    assert "not open" in mistakes(alerted, KNOWN)["until"]
    decide(alerted.project, [1], KNOWN._replace(until=None), "ana")
    assert [decision.diagnosis for decision in stored(alerted)] == [Diagnosis.SEASONAL]


def test_only_an_acknowledgement_waits_for_a_night(alerted):
    with open_history(alerted.project) as night, night.model_lock("txn"):
        with pytest.raises(UsageError, match="txn is being measured right now"):
            decide(alerted.project, [1], KNOWN, "ana", wait=False)
        assert stored(alerted) == []
        decide(alerted.project, [1], KNOWN._replace(until=None), "ana")
    decide(alerted.project, [1], KNOWN, "ana", wait=False)
    assert [decision.until for decision in stored(alerted)] == [None, day(9)]


def test_a_models_alerts_and_changes_are_listed_newest_first(alerted):
    alerted.load(1, rows=100, **WARNING)  # late rows, which restate the day to no effect
    alerted.model["thresholds"] = {"warning": 0.09, "critical": 0.25}
    alerted.night(2, score=lambda score: score / 2)
    with open_history(alerted.project) as history:
        numbers = [alert.id for alert in alerts.of_model(history, "txn")]
        assert numbers == list(range(len(numbers), 0, -1)) != [1]
        assert [alert.id for alert in alerts.of_model(history, "txn", most=1)] == numbers[:1]
        assert [alert.id for alert in alerts.of_model(history, "txn", "AMOUNT")] == [1]
        assert alerts.of_model(history, "cards") == alerts.changes_of(history, "cards") == []
        changes = [e for e in alerts.logged(history, alerts.events.c.id > 0) if not e.alert]
        assert {event.is_routine for event in changes} == {True, False}
        assert alerts.changes_of(history, "txn") == [e for e in changes if not e.is_routine][::-1]


def test_the_command_and_the_dag_say_whose_decision_they_replace(alerted, monkeypatch, caplog):
    options = "--until", day(9), "--reason", "Known", "--ticket", "R-7", "--diagnosis", "seasonal"
    assert alerted.cli("acknowledge", 1, *options, "--by", "ana").err == ""
    said = alerted.cli("acknowledge", 1, *options, "--by", "bo").err
    assert re.fullmatch(r"This replaces the decision of \S+ on alert 1, in which ana .*\n", said)
    monkeypatch.setenv("PSI_JOBS_CONFIG", str(alerted.config))
    monkeypatch.setattr(tasks.log, "handlers", [caplog.handler])
    form = {"alerts": "1", "reason": "Mine", "until": str(day(5))}
    tasks.acknowledge(Run("manual", now(), form=form, user="cy"))
    assert "on alert 1, in which bo (as " in caplog.text
    assert stored(alerted)[-1].sentence == f"cy acknowledged it until {day(5)}: Mine"


def test_status_has_the_decisions(alerted):
    (before,) = alerted.alerts().values()
    assert (before["ticket"], before["diagnosis"], before["decisions"]) == (None, None, [])
    decide(alerted.project, [1], KNOWN, "ana")
    decide(alerted.project, [1], Proposal(note="One\n\x1b[2Jtwo"), "bo")
    (alert,) = alerted.alerts().values()
    assert (alert["ticket"], alert["diagnosis"]) == ("RISK-7", "seasonal")
    assert [(d["actor"], d["until"]) for d in alert["decisions"]] == [
        ("ana", str(day(9))),
        ("bo", None),
    ]
    shown = alerted.cli("status", exits=1).out
    assert "ticket RISK-7: Known\n" in shown
    assert "bo added a note: One  [2Jtwo\n" in shown


def test_decisions_cause_no_email_and_show_in_the_next_as_text(alerted):
    note = "<b>Ours</b>\r\nBcc: x " + "and so on " * 30 + "to the end"
    decide(alerted.project, [1], Proposal(None, note, "<R&7>", Diagnosis.DATA_FAULT), "<ana>")
    assert alerted.night(2, **WARNING) == []
    report = (alerted.folder / f"reports/psi-{day(2)}.html").read_text()
    escalated = alerted.only_mail(3, **CRITICAL)
    decide(alerted.project, [1], Proposal(day(9), "Known"), "bo")
    alerted.night(4)
    resolved = alerted.only_mail(5)
    said = "<ana> found it to be a data fault. Ticket <R&7>."
    for html in (report, escalated.html, resolved.html):
        assert escape(said) in html
        assert "<b>Ours" not in html
    assert all(said in mail.text for mail in (escalated, resolved))
    assert "“<b>Ours</b> Bcc: x and so on" in escalated.text
    assert ("to the end" in report, "to the end" in escalated.html) == (True, False)
    acknowledged = (alerted.folder / f"reports/psi-{day(4)}.txt").read_text()
    assert f"bo, until 9 Feb: “Known” {said}\n" in acknowledged
    alerted.run(2)
    assert said in (alerted.folder / f"reports/psi-{day(2)}-rerun.txt").read_text()
