"""No edit makes the monitor quieter without its readers hearing that night."""

import json
import shutil
import subprocess
from hashlib import sha256

import pytest

from tests.support.bank import CRITICAL, READER, WARNING, Bank, day, psi_jobs
from tests.support.postbox import Postbox

AMOUNT = ("drift", "amount", "")
HUNDREDFOLD = {"amount": lambda values: values * 100}


@pytest.fixture
def alarmed(running_bank):
    assert running_bank.night(2, **CRITICAL) == ["Critical: 1 new"]
    return running_bank


def states(bank):
    return [state for (state,) in bank.history("SELECT state FROM psi_alerts ORDER BY id")]


@pytest.mark.parametrize(
    "edit",
    [
        {"cutoffs": {"score": [85]}},
        {"segments": ["country"]},
        {"bins": 20},
        {"overrides": {"amount": {"special_values": [-1]}}},
    ],
)
def test_more_detail_does_not_refit_on_a_restated_table(running_bank, edit):
    bank = running_bank
    bank.sql("UPDATE {table} SET amount = amount * 100")
    bank.night(2, **HUNDREDFOLD)
    bank.model |= edit
    assert "no longer give its stored counts" in bank.cli("check", "--quick", exits=1).out
    bank.load(3, **HUNDREDFOLD)
    done = bank.run(3)
    assert done.statuses["amount"] == "critical"
    assert ("baseline_changed", None) in done.problems
    assert (len(bank.subjects()), bank.alerts()[AMOUNT]["id"]) == (1, 1)
    assert bank.history("SELECT max(version) FROM psi_baselines") == [(1,)]
    bank.cli("baseline", "refit", "txn", "--reason", "Now in cents")
    bank.load(4, **HUNDREDFOLD)
    assert bank.run(4).statuses["amount"] == "stable"


def test_a_feature_that_is_excluded_for_a_while_keeps_its_population(running_bank):
    bank = running_bank
    bank.sql("UPDATE {table} SET amount = amount * 100")
    bank.model |= {"exclude": ["amount"], "cutoffs": {"score": [85]}}
    bank.night(2)
    del bank.model["exclude"]
    bank.load(3, **HUNDREDFOLD)
    done = bank.run(3)
    assert "amount" not in done.statuses
    assert ("baseline_changed", None) in done.problems


def test_alerts_whose_bins_are_unchanged_carry_over(running_bank):
    bank, both = running_bank, {"score": lambda values: values / 2, **CRITICAL}
    bank.night(2, **both)
    number = bank.alerts()[AMOUNT]["id"]
    bank.cli("acknowledge", number, "--until", day(20), "--reason", "Known")
    bank.model |= {"cutoffs": {"amount": [1]}, "overrides": {"score": {"bins": 5}}}
    bank.night(3, **both)
    assert (bank.alerts()[AMOUNT]["id"], bank.alerts()[AMOUNT]["state"]) == (number, "acknowledged")
    of_score = "SELECT state FROM psi_alerts WHERE feature = 'score' AND kind = 'drift' ORDER BY id"
    assert bank.history(of_score) == [("superseded",), ("new",)]
    # The days before are counted on the new bins, so that they can still be pooled.
    assert len(bank.history("SELECT day FROM psi_day_counts WHERE baseline_id = 2")) == 3


@pytest.mark.parametrize(
    "edit",
    [
        {"thresholds": {"warning": 5, "critical": 9}},
        {"overrides": {"amount": {"thresholds": {"warning": 5, "critical": 9}}}},
        {"exclude": ["amount"]},
        {"features": ["country"]},
        {"baseline": {"start": str(day(2)), "end": str(day(2))}},
    ],
)
def test_an_edit_that_silences_an_alert_is_mailed_that_night(alarmed, edit):
    alarmed.model |= edit
    mail = alarmed.only_mail(3, **CRITICAL)
    assert mail.subject == f"[PSI] Monitoring changed: txn, 1 superseded ({day(3)})"
    assert "amount [txn]: alert 1, critical. Closed as superseded" in mail.text
    assert "Closed as superseded" in mail.html
    assert [alarmed.night(number, **CRITICAL) for number in (4, 5)] == [[], []]
    assert states(alarmed) == ["superseded"]


def test_a_rerun_after_such_an_edit_is_no_correction(alarmed):
    alarmed.model["thresholds"] = {"warning": 5, "critical": 9}
    alarmed.run(2)
    (mail,) = alarmed.postbox.take()
    assert "amount from critical to stable" in mail.text
    assert states(alarmed) == ["superseded"]


def test_an_alert_that_outlives_an_edit_resolves_as_usual(alarmed):
    alarmed.model["thresholds"] = {"warning": 0.12}
    sent = [alarmed.night(3, **CRITICAL), alarmed.night(4), alarmed.night(5)]
    assert sent == [["Monitoring changed: 1 ongoing"], [], ["Resolved: 1 resolved"]]


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_model_that_goes_is_mailed_and_stays_readable(alarmed, is_renamed):
    bank = alarmed
    bank.add_model("cards", exclude=["amount"])
    bank.night(3, **CRITICAL)
    if is_renamed:
        bank.model |= {"name": "txn2", "exclude": ["amount"]}
    else:
        del bank.settings["models"][0]
    mail = bank.only_mail(4, **CRITICAL)
    assert "txn is no longer in the configuration" in mail.text
    assert "amount [txn]: alert 1, critical" in mail.text
    assert bank.night(5) == []
    assert "Status: critical" in bank.cli("explain", "txn", "amount").out
    assert "txn" in bank.cli("baseline", "show", "txn").out
    assert "0 differences" in bank.cli("verify", "--model", "txn").out
    bank.cli("report", "--month", "2026-02", "--send")
    pack = bank.postbox.take()[0]
    assert "* txn: incomplete. Only 3 of 28 nights measured in full. amount: critical" in pack.text
    assert b"Measured in full: 3 of 3 due" in pack.attachment
    bank.cli("report", "--month", "2026-03", "--send")
    assert "txn:" not in bank.postbox.take()[0].text


def test_a_quiet_models_own_readers_hear_that_it_has_gone(running_bank):
    running_bank.add_model("cards", email={"to": ["cards@bank.example"]})
    running_bank.night(2)
    running_bank.settings["models"].pop()
    running_bank.load(3)
    running_bank.run(3)
    told = {to: mail.text for mail in running_bank.postbox.take() for to in mail.to}
    assert "cards is no longer in the configuration" in told["cards@bank.example"]
    assert "txn" not in told["cards@bank.example"]


def test_old_and_new_readers_hear_that_they_were_replaced(alarmed):
    alarmed.settings["email"]["to"] = ["other@bank.example"]
    alarmed.load(3, **CRITICAL)
    alarmed.run(3)
    told = {mail.to[0]: mail for mail in alarmed.postbox.take()}
    assert told.keys() == {READER, "other@bank.example"}
    assert all(f"Readers removed: {READER}" in mail.text for mail in told.values())
    assert told["other@bank.example"].subject.startswith("[PSI] Critical")
    assert alarmed.night(4, **CRITICAL) == []


@pytest.mark.parametrize("edit", ["removed", "mistyped", "another server"])
def test_readers_hear_through_the_old_server_that_mail_has_changed(running_bank, edit):
    bank, email = running_bank, running_bank.settings.pop("email")
    if edit == "mistyped":
        bank.settings["emial"] = email
    elif edit == "another server":
        other = Postbox().start()
        bank.settings["email"] = email | {"smtp": email["smtp"] | {"port": other.port}}
    mail = bank.only_mail(2, exits=2 if edit == "mistyped" else 0)
    assert mail.to == [READER]
    assert ("Not checked" if edit == "mistyped" else "Monitoring changed") in mail.subject
    if edit == "another server":
        other.stop()


@pytest.mark.parametrize(
    ("where", "key", "value"),
    [
        ("model", "window_days", 2),
        ("model", "idle_days", ["saturday"]),
        ("model", "lag_days", 1),
        ("model", "holidays", ["GB"]),
        ("model", "significance", 1e-9),
        ("model", "show_values", ["country"]),
        ("settings", "catch_up_days", 0),
        ("settings", "recount_days", 0),
        ("settings", "schedule", "0 2 1 1 *"),
        ("settings", "overdue_hours", 9_000),
    ],
)
def test_any_other_setting_is_news_too(running_bank, where, key, value):
    getattr(running_bank, where)[key] = value
    mail = running_bank.only_mail(2)
    assert ("Monitoring changed" in mail.subject, f"{key} from" in mail.text) == (True, True)


def test_so_is_another_warehouse_query_or_template(running_bank):
    bank = running_bank
    bank.load([2, 3, 4])
    shutil.copy(bank.warehouse.path, bank.folder / "test_copy.duckdb")
    (bank.folder / "ours").mkdir()
    (bank.folder / "ours/pack.txt.j2").write_text("One")
    bank.settings |= {"warehouse": "duckdb:///test_copy.duckdb", "templates": "ours"}
    bank.run(2)
    assert "to duckdb:///test_copy.duckdb" in bank.postbox.take()[0].text
    (bank.folder / "ours/pack.txt.j2").write_text("Two")
    bank.run(3)
    assert "template_files.pack.txt.j2 from" in bank.postbox.take()[0].text
    bank.model["query"] = f"FROM {bank.model.pop('table')} WHERE country <> 'Ann Smith'"
    bank.run(4)
    text = bank.postbox.take()[0].text
    assert ("the query" in text, "Ann Smith" in text) == (True, False)


def test_a_harmless_edit_is_recorded_and_waits_for_the_next_email(running_bank):
    bank = running_bank
    bank.model["importance"] = {"amount": 2}
    bank.settings["retries"] = 5
    assert bank.night(2) == []
    assert "retries from 2 to 5" in bank.only_mail(3, **WARNING).text


def test_an_edit_keeps_the_files_digest_commit_and_author(running_bank):
    bank = running_bank

    def git(*arguments):
        author = "-c", "user.name=Ana", "-c", "user.email=ana@bank.example"
        command = ["git", "-C", bank.folder, *author, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    bank.model["thresholds"] = {"warning": 0.2}
    bank.write()
    for arguments in (["init"], ["add", "psi.yml"], ["commit", "-m", "Raise it"]):
        git(*arguments)
    assert "By Ana <ana@bank.example>" in bank.only_mail(2).text
    ((details,),) = bank.history("SELECT details FROM psi_events")
    assert json.loads(details) == {
        "changes": {"warning": [0.1, 0.2]},
        "file": {
            "name": "psi.yml",
            "sha256": sha256(bank.config.read_bytes()).hexdigest(),
            "commit": git("rev-parse", "HEAD"),
            "author": "Ana <ana@bank.example>",
            "is_committed": True,
        },
    }
    bank.model["thresholds"] = {"warning": 0.22}
    text = bank.only_mail(3).text
    assert ("not committed" in text, "By Ana" in text) == (True, False)
    bank.cli("report", "--month", "2026-02")
    assert (
        git("rev-parse", "HEAD")[:12] in (bank.folder / "reports/psi-pack-2026-02.html").read_text()
    )


@pytest.mark.parametrize("older", ["json_remove(settings, '$.rules.significance')", "'{'", "'[]'"])
def test_settings_from_before_a_field_was_added_or_damaged_stop_nothing(running_bank, older):
    running_bank.history(f"UPDATE psi_nights SET settings = {older}")
    assert running_bank.only_mail(2, **CRITICAL).subject.startswith("[PSI] Critical")
    assert running_bank.night(3, **CRITICAL) == []


@pytest.mark.parametrize("name", ["cards", "txn"])
def test_a_second_project_is_refused_the_history(alarmed, tmp_path_factory, name):
    other = Bank(tmp_path_factory.mktemp("other"), alarmed.warehouse)
    other.mail_through(alarmed.postbox)
    other.model |= alarmed.model | {"name": name}
    other.settings["email"]["to"] = ["cards@bank.example"]
    other.settings["history"] = f"sqlite:///{alarmed.folder / 'history.db'}"
    before = alarmed.row_counts()
    assert "belongs to another project" in other.run(3, exits=2).err
    assert [mail.to for mail in alarmed.postbox.take()] == [["cards@bank.example"]]
    for command in (["status"], ["backfill", "--start", day(1), "--end", day(1)]):
        assert "belongs to another project" in other.cli(*command, exits=2).err
    other.model["bins"] = "many"
    other.run(3, exits=2)
    assert (alarmed.row_counts(), states(alarmed)) == (before, ["new"])


def test_a_project_may_move(alarmed):
    alarmed.load(3, **CRITICAL)
    moved = alarmed.config.rename(alarmed.folder / "moved.yml")
    psi_jobs("run", "--date", day(3), "--config", moved)
    assert (alarmed.subjects(), states(alarmed)) == ([], ["ongoing"])
