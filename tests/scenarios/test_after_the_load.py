"""Nights that start when the load's asset is updated, with the schedule as their deadline."""

from contextlib import suppress
from datetime import datetime

import pytest

from psi_jobs.airflow import tasks
from psi_jobs.airflow.runs import Run
from psi_jobs.errors import PsiError
from tests.support.bank import CRITICAL, day


@pytest.fixture
def bank(bank, monkeypatch):
    monkeypatch.setenv("PSI_JOBS_CONFIG", str(bank.config))
    bank.settings["assets"] = ["scores"]
    return bank


def dag_run(bank, kind, number, time, **more):
    """Do the tasks of a run that starts on that day, and give the subjects of its mail."""
    bank.write()
    run = Run(kind, datetime.fromisoformat(f"{day(number)}T{time}Z"), **more)
    for model in tasks.model_names(run):
        with suppress(tasks.LeftForLater, PsiError):
            tasks.measure(run, model)
    with suppress(tasks.LeftForLater):
        tasks.notify(run)
    return bank.subjects()


def after_load(bank, number, time):
    return dag_run(bank, "asset_triggered", number, time)


def at_deadline(bank, number, **more):
    return dag_run(bank, "scheduled", number, "06:00", **more)


def test_the_deadline_repeats_nothing_unless_its_task_is_cleared(bank, queries):
    bank.settings["email"]["every_night"] = True
    bank.load(1, **CRITICAL)
    assert after_load(bank, 2, "00:30") == ["Critical: 1 new"]
    queries.clear()
    assert (at_deadline(bank, 2), queries) == ([], [])
    assert at_deadline(bank, 2, is_first_try=False) == []
    assert queries


def test_a_load_before_midnight_leaves_its_day_to_the_deadline(bank):
    assert bank.night(1) == ["Stable: checked 3 of 3"]
    bank.load(2, **CRITICAL)
    assert after_load(bank, 2, "23:30") == []
    assert bank.history("SELECT max(night) FROM psi_nights") == [(str(day(1)),)]
    assert at_deadline(bank, 3) == ["Critical: 1 new"]


def test_only_the_deadline_says_that_rows_are_missing(bank):
    assert bank.night(1) == ["Stable: checked 3 of 3"]
    assert after_load(bank, 3, "00:10") == []
    assert at_deadline(bank, 3) == ["Not checked: 1 new, checked 0 of 3"]
    assert after_load(bank, 3, "07:00") == []
    bank.load(2, **CRITICAL)
    (subject,) = after_load(bank, 3, "09:00")
    assert subject.startswith("Critical")


def test_the_email_waits_for_a_model_whose_load_comes_later(bank):
    bank.sql("CREATE TABLE later AS SELECT * FROM {table}")
    bank.add_model("later", table="later")
    bank.load(1, **CRITICAL)
    assert after_load(bank, 2, "00:30") == []
    bank.sql(f"INSERT INTO later SELECT * FROM {{table}} WHERE day = '{day(1)}'")
    assert at_deadline(bank, 2) == ["Critical: 2 models, 2 new"]


def test_a_second_load_is_measured_again(bank):
    bank.load(1, rows=1_000)
    assert len(after_load(bank, 2, "00:30")) == 1
    bank.load(1, rows=1_000, amount=lambda values: values + 50)
    (subject,) = after_load(bank, 2, "01:30")
    assert subject.startswith("Critical")
