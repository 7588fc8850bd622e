"""A history that is damaged, lost or cut off stops no more than it must, and readers are told."""

import shutil
from pathlib import Path

import pytest

from tests.support.bank import CRITICAL, WARNING


@pytest.fixture
def two_models(bank):
    """`txn` has had an alert for two nights. `cards` is calm, until `score` moves."""
    bank.add_model("cards", exclude=["amount"])
    for number in (1, 2):
        bank.night(number, **WARNING)
    bank.load(3, score=lambda values: values / 2, **WARNING)
    return bank


@pytest.mark.parametrize(
    ("damage", "exits"),
    [
        ("psi_baselines SET counts = '{' WHERE model = 'txn'", 1),
        ("psi_baselines SET features = 'x' WHERE model = 'txn'", 1),
        ("psi_baselines SET layout = '{}' WHERE model = 'txn'", 1),
        ("psi_baselines SET definition = '[]' WHERE model = 'txn'", 1),
        ("psi_limits SET limits = 'x' WHERE baseline_id = 1", 1),
        ("psi_alerts SET clear_days = '{'", 1),
        ("psi_alerts SET kind = 'unknown'", 1),
        ("psi_results SET status = 'x' WHERE feature = 'amount'", 1),
        ("psi_events SET kind = 'x'", 1),
        ("psi_project SET models = 'x'", 1),
        ("psi_days SET counts = 'x' WHERE model = 'txn' AND NOT is_baseline", 0),
        ("psi_nights SET outcome = 'x'", 0),
    ],
)
def test_one_damaged_row_holds_up_no_other_model(two_models, damage, exits):
    two_models.history(f"UPDATE {damage}")
    done = two_models.run(3, exits=exits)
    (mail,) = two_models.postbox.take()
    assert "score (the score) [cards]: CRITICAL, new" in mail.text
    assert (("history_damaged", None) in done.problems) == bool(exits)


def test_a_refit_gets_past_a_damaged_baseline_and_the_pack_is_still_built(two_models):
    two_models.history("UPDATE psi_baselines SET counts = '{' WHERE model = 'txn'")
    done = two_models.cli("report", "--month", "2026-02", "--send", exits=1)
    assert "psi_baselines cannot be read" in done.err
    assert "* txn: not measured" in two_models.postbox.take()[0].text
    two_models.cli("baseline", "refit", "txn", "--reason", "Damaged")
    assert two_models.run(3).statuses["amount"] == "warning"


def test_a_fault_that_nothing_foresaw_is_mailed_too(two_models):
    two_models.history("UPDATE psi_events SET night = 'soon'")
    two_models.run(3, exits=1)
    assert two_models.subjects()[0].startswith("Not checked")


def test_a_session_that_ends_during_a_long_query_is_opened_again(bank, postgres, queries):
    database = postgres.new_database()
    bank.settings["history"] = database.url
    bank.add_model("cards")
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    ending = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
    queries.before = lambda _: database.execute(ending)
    assert bank.night(1, **CRITICAL) == ["Critical: 2 models, 2 new"]


def test_an_outage_note_that_cannot_be_deleted_is_entered_once(running_bank, monkeypatch):
    bank = running_bank
    bank.settings["history"] = "sqlite:///no/such/folder/history.db"
    bank.night(2, exits=1)
    del bank.settings["history"]

    def refuse(path, missing_ok=False):
        raise PermissionError(13, "Read-only file system")

    monkeypatch.setattr(Path, "unlink", refuse)
    sent = [bank.night(number, **CRITICAL) for number in (3, 4, 5, 6)]
    assert [subjects and subjects[0].partition(":")[0] for subjects in sent] == [
        *("Critical", "Resolved"),
        *([], []),
    ]


@pytest.mark.parametrize("how", ["deleted", "emptied", "truncated", "restored"])
@pytest.mark.parametrize("night", [2, 3])
def test_a_history_that_is_lost_is_a_problem(running_bank, how, night):
    bank, file = running_bank, running_bank.folder / "history.db"
    backup = shutil.copy(file, bank.folder / "backup.db")
    bank.night(2)
    if how == "deleted":
        file.unlink()
    elif how == "truncated":
        file.write_bytes(b"")
    elif how == "restored":
        shutil.copy(backup, file)
    else:
        for (table,) in bank.history("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if table != "psi_schema_version":
                bank.history(f"DELETE FROM {table}")
    bank.load([3, 4])
    assert bank.run(night, exits=1).problems == {("history_lost", None)}
    assert bank.subjects()[0].startswith("Not fully checked")
    assert bank.run(night + 1).problems == set()
