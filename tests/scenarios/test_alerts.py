"""An alert's life, and who hears of it."""

from datetime import UTC, datetime

import pytest

from psi_jobs.config.load import load_project
from psi_jobs.jobs.review.status import job_health
from tests.support.bank import CRITICAL, READER, WARNING, day

AMOUNT = ("drift", "amount", "")


def test_new_escalated_ongoing_resolved(running_bank):
    nights = [WARNING, WARNING, CRITICAL, WARNING, CRITICAL, {}, {}, WARNING]
    assert [running_bank.night(n, **change) for n, change in enumerate(nights, 2)] == [
        ["Warning: 1 new"],
        [],
        ["Critical: 1 escalated"],
        [],
        [],
        [],
        ["Resolved: 1 resolved"],
        ["Warning: 1 recurring"],
    ]


def test_hovering_sends_only_the_weekly_reminder(running_bank):
    sent = {n: running_bank.night(n, **({} if n % 2 else WARNING)) for n in range(2, 17)}
    assert {n: subjects for n, subjects in sent.items() if subjects} == {
        2: ["Warning: 1 new"],
        9: ["Recovering: 1 ongoing"],
        16: ["Still open: 1 ongoing"],
    }


def test_the_weekly_all_clear_and_every_night(running_bank):
    assert [n for n in range(2, 10) if running_bank.night(n)] == [8]
    running_bank.settings["email"]["every_night"] = True
    assert running_bank.night(10) == ["Stable: checked 3 of 3"]
    running_bank.run(10)
    assert running_bank.subjects() == []


def test_rerunning_one_stable_night_does_not_resolve(running_bank):
    running_bank.night(2, **WARNING)
    running_bank.night(3)
    running_bank.run(3)
    assert AMOUNT in running_bank.alerts()


@pytest.mark.parametrize("trouble", ["inconclusive", "no_data", "error"])
def test_only_stable_nights_resolve(running_bank, trouble):
    bank = running_bank
    bank.settings["catch_up_days"] = 0
    bank.night(2, **CRITICAL)
    bank.night(3)
    if trouble == "inconclusive":
        bank.load([4, 5], rows=30)
    elif trouble == "error":
        bank.sql("ALTER TABLE {table} RENAME amount TO gone")
    exits = 0 if trouble == "inconclusive" else 1
    assert [bank.run(n, exits=exits).statuses["amount"] for n in (4, 5)] == [trouble] * 2
    if trouble == "error":
        bank.sql("ALTER TABLE {table} RENAME gone TO amount")
    bank.night(6)
    assert AMOUNT in bank.alerts()
    bank.night(7)
    assert AMOUNT not in bank.alerts()


def test_an_old_date_changes_no_alert_and_sends_nothing(running_bank):
    bank = running_bank
    bank.night(2, **WARNING)
    bank.night(3, **WARNING)
    bank.sql(f"UPDATE {{table}} SET score = score / 2 WHERE day = '{day(1)}'")
    before = (
        bank.history("SELECT * FROM psi_alerts"),
        (bank.folder / f"reports/psi-{day(1)}.html").read_text(),
    )
    assert bank.run(1).statuses["score"] == "critical"
    assert bank.subjects() == []
    assert before == (
        bank.history("SELECT * FROM psi_alerts"),
        (bank.folder / f"reports/psi-{day(1)}.html").read_text(),
    )
    assert (bank.folder / f"reports/psi-{day(1)}-rerun.txt").read_text().startswith("CRITICAL")


def acknowledge(bank, until, reason="Known: ticket 7", exits=0):
    return bank.cli(
        "acknowledge",
        bank.alerts()[AMOUNT]["id"],
        "--until",
        day(until),
        "--reason",
        reason,
        "--by",
        "ana",
        exits=exits,
    )


def test_an_acknowledgement_is_kept_and_ends(running_bank):
    bank = running_bank
    bank.night(2, **WARNING)
    assert acknowledge(bank, until=10).status == 0
    ((who, why, when),) = bank.history(
        "SELECT actor, reason, recorded_at FROM psi_events WHERE kind = 'acknowledged'"
    )
    assert (who.startswith("ana (as "), why, bool(when)) == (True, "Known: ticket 7", True)
    sent = {n: bank.night(n, **WARNING) for n in range(3, 13)}
    assert {n: subjects for n, subjects in sent.items() if subjects} == {
        9: ["Acknowledged: 1 acknowledged"],
        11: ["Warning: 1 reopened"],
    }


def test_escalation_reopens_an_acknowledged_alert(running_bank):
    running_bank.night(2, **WARNING)
    acknowledge(running_bank, until=30)
    assert running_bank.night(3, **CRITICAL) == ["Critical: 1 escalated"]
    assert running_bank.alerts()[AMOUNT]["acknowledged_until"] is None


def test_an_acknowledgement_needs_an_open_alert_a_reason_and_an_end(running_bank):
    running_bank.night(2, **WARNING)
    assert acknowledge(running_bank, until=1, exits=2).status == 2
    assert acknowledge(running_bank, until=900, exits=2).status == 2
    assert acknowledge(running_bank, until=9, reason=" ", exits=2).status == 2
    assert (
        running_bank.cli("acknowledge", 99, "--until", day(9), "--reason", "x", exits=2).status == 2
    )
    assert running_bank.alerts()[AMOUNT]["state"] == "new"


def test_each_reader_gets_one_message_about_their_own_models(bank):
    bank.add_model(
        "cards", exclude=["amount"], email={"to": ["cards@bank.example", "Both@bank.example"]}
    )
    bank.model["email"] = {"to": [READER, "both@bank.example"], "critical_to": ["cro@bank.example"]}

    def night(number, **changes):
        bank.load(number, **changes)
        bank.run(number)
        mail = bank.postbox.take()
        about = {
            to: {name for name in ("txn", "cards") if name in m.text + m.attachment.decode()}
            for m in mail
            for to in m.to
        }
        assert len(about) == sum(len(m.to) for m in mail)
        return {to.partition("@")[0]: models for to, models in about.items()}

    usual = {"risk": {"txn"}, "both": {"txn", "cards"}}
    assert night(1) == usual | {"cards": {"cards"}}
    assert night(2, **WARNING) == usual
    assert night(3, **CRITICAL) == usual | {"cro": {"txn"}}
    assert night(4) == {}
    assert night(5) == usual | {"cro": {"txn"}}


def test_alerts_close_when_their_feature_or_model_is_removed(running_bank):
    bank = running_bank
    bank.add_model("cards")
    bank.night(2, **CRITICAL)
    bank.settings["models"].pop()
    bank.model["exclude"] = ["amount"]
    bank.night(3, **CRITICAL)
    assert bank.history("SELECT state FROM psi_alerts") == [("superseded",)] * 2
    assert "No longer monitored: amount" in (bank.folder / f"reports/psi-{day(3)}.txt").read_text()


def test_status_notices_a_night_that_never_started(bank):
    assert bank.cli("status", exits=1).status == 1
    bank.night(1, **WARNING)
    project = load_project(bank.config)
    # The night of day 2 is scheduled for 02:00 on day 3, and has six hours' grace.
    assert job_health(project, datetime(2026, 2, 3, 7, 59, tzinfo=UTC)).is_healthy
    assert job_health(project, datetime(2026, 2, 3, 8, 1, tzinfo=UTC)).overdue == ["txn"]
    done = bank.cli("status", exits=1)
    assert (done.status, "amount" in done.out, "Overdue" in done.err) == (1, True, True)
    bank.cli("run", exits=1)
    assert bank.cli("status").status == 0
