import pytest

from psi_jobs.alerts.acknowledgements import acknowledge_alert
from psi_jobs.alerts.book import AlertBook
from psi_jobs.causes.onset import Onset
from psi_jobs.checks import KINDS
from psi_jobs.domain.causes import Pace
from tests.support.bank import day
from tests.support.builders import measured, problem


def live_through(*measurements):
    """The kinds of each night's events."""
    open_alerts, happened = [], []
    for measurement in measurements:
        book = AlertBook("txn", measurement.day, open_alerts)
        book.observe(measurement)
        open_alerts = list(book.open.values())
        happened.append([event.kind for event in book.events])
    return happened


def test_an_alert_escalates_once_and_resolves_after_two_stable_nights():
    statuses = ["warning", "critical", "warning", "critical", "stable", "stable"]
    nights = (measured(number, x=status) for number, status in enumerate(statuses, 1))
    assert live_through(*nights) == [["new"], ["escalated"], [], [], [], ["resolved"]]


@pytest.mark.parametrize("between", ["inconclusive", "error", "no_data", "warning"])
def test_the_two_stable_nights_must_be_in_a_row(between):
    statuses = ["warning", "stable", between, "stable"]
    nights = (measured(number, x=status) for number, status in enumerate(statuses, 1))
    assert live_through(*nights) == [["new"], [], [], []]


def test_the_same_night_twice_counts_once():
    stable = measured(2, x="stable")
    assert live_through(measured(1, x="warning"), stable, stable) == [["new"], [], []]


@pytest.mark.parametrize(
    ("then", "resolves"),
    [
        ({}, True),
        ({"rows": None}, False),
        ({"problems": [problem(KINDS["no_data"], is_certain=False)]}, False),
        ({"problems": [problem(KINDS["cutoff"], "x", is_certain=False)]}, False),
        ({"x": "error"}, False),
    ],
)
def test_a_problem_resolves_only_if_it_was_looked_for_and_left_no_sign(then, resolves):
    first = measured(1, [problem(KINDS["cutoff"], "x")])
    assert (live_through(first, measured(2, **then), measured(3, **then))[-1] != []) == resolves


def test_segments_and_the_range_only_explain_their_features_own_alert():
    book = AlertBook("txn", day(1))
    beyond = problem(KINDS["out_of_range"], "x")
    book.observe(measured(1, [beyond], x__north="warning", x="warning", y__north="warning"))
    assert [(key.feature, key.segment) for key in book.open] == [("x", ""), ("y", "north")]
    assert book.alerts[0].message.endswith(beyond.message)


def test_a_past_day_raises_only_what_is_worse_than_it_was():
    book = AlertBook("txn", day(9))
    replaced = measured(2, same="warning", worse="warning")
    book.observe_past_day(measured(2, same="warning", worse="critical", new="warning"), replaced)
    assert [key.feature for key in book.open] == ["worse", "new"]


def test_only_new_drift_is_dated_by_its_onset():
    book = AlertBook("txn", day(9), find_onset=lambda *_: Onset(Pace.SUDDEN, day(4)))
    book.observe(measured(9, [problem(KINDS["volume"])], x="warning"))
    assert [(alert.since, alert.pace) for alert in book.alerts] == [
        (day(9), ""),
        (day(4), "sudden"),
    ]


@pytest.mark.parametrize(("night", "events"), [(5, []), (6, ["reopened"])])
def test_an_acknowledgement_covers_its_last_night(night, events):
    first = AlertBook("txn", day(1))
    first.observe(measured(1, x="warning"))
    acknowledge_alert(first.alerts[0], day(1), day(5), "ana", "Known")
    later = AlertBook("txn", day(night), first.alerts)
    later.expire_acknowledgements()
    assert [event.kind for event in later.events] == events


def test_a_new_baseline_closes_only_what_depends_on_the_old_one():
    book = AlertBook("txn", day(1))
    book.observe(measured(1, [problem(KINDS["volume"]), problem(KINDS["too_small"])], x="warning"))
    book.supersede_other_baselines(baseline_id=2, version=2)
    assert [key.kind for key in book.open] == ["volume"]
