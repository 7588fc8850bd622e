from dataclasses import replace

import pytest

from psi_jobs.alerts.audience import Audience, plan_mail
from psi_jobs.alerts.book import AlertBook
from tests.support.bank import day
from tests.support.builders import measured

AUDIENCE = Audience({"risk": ["txn"], "cards": ["cards"]}, critical={"cro": ["txn", "cards"]})
WRITTEN_TO = dict.fromkeys(AUDIENCE.recipients, day(1))


@pytest.mark.parametrize(
    ("status", "told"), [("stable", []), ("warning", ["risk"]), ("critical", ["risk", "cro"])]
)
def test_news_goes_to_the_readers_of_its_model(status, told):
    book = AlertBook("txn", day(2))
    book.observe(measured(2, x=status))
    plan = plan_mail(AUDIENCE, book.alerts, book.events, WRITTEN_TO, day(2))
    assert {to: mailing.models for to, mailing in plan.items()} == dict.fromkeys(told, ("txn",))


@pytest.mark.parametrize(("night", "told"), [(7, []), (8, ["risk", "cards"])])
def test_a_quiet_week_ends_with_a_message(night, told):
    assert list(plan_mail(AUDIENCE, [], [], WRITTEN_TO, day(night))) == told


@pytest.mark.parametrize(("night", "told"), [(1, []), (2, ["risk", "cards"])])
def test_every_night_means_once_a_night(night, told):
    assert (
        list(plan_mail(replace(AUDIENCE, every_night=True), [], [], WRITTEN_TO, day(night))) == told
    )
