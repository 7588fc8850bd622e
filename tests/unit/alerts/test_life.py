"""Resolving, recurring and acknowledging, over many nights."""

from dataclasses import replace

import pytest

from psi_jobs.alerts.acknowledgements import acknowledge_alert
from psi_jobs.alerts.book import AlertBook
from psi_jobs.checks import KINDS
from psi_jobs.domain.problems import AlertKey, drift_key
from tests.support.bank import day
from tests.support.builders import measured, problem

STATUSES = {
    "C": "critical",
    "W": "warning",
    ".": "stable",
    "?": "inconclusive",
    "u": "usual",
    "_": "no_data",
}


class Life:
    def __init__(self):
        self.alerts, self.acknowledgements, self.night = [], [], 0

    def next(self, problems=(), **statuses):
        """Return the night's events. One that is mailed is in capitals."""
        self.night += 1
        book = AlertBook(
            "txn", day(self.night), self.alerts, acknowledgements=self.acknowledgements
        )
        book.observe(measured(self.night, problems, **statuses))
        book.expire_acknowledgements()
        self.alerts = [*book.resolved.values(), *book.open.values()]
        return [event.kind.upper() if event.is_news else str(event.kind) for event in book.events]

    def through(self, nights):
        happened = {}
        for mark in nights:
            if kinds := self.next(x=STATUSES[mark]):
                (happened[self.night],) = kinds
        return happened

    def alert(self, key):
        return next(alert for alert in self.alerts if alert.key == key)

    def acknowledge(self, key, until):
        given = acknowledge_alert(self.alert(key), day(self.night), day(until), "ana", "Known")
        self.acknowledgements.append(given)


@pytest.mark.parametrize(
    ("nights", "events"),
    [
        ("W..", {1: "NEW", 3: "resolved"}),
        ("C..", {1: "NEW", 3: "RESOLVED"}),
        ("CW..", {1: "NEW", 4: "RESOLVED"}),
        ("W?u?u.u?", {1: "NEW", 8: "resolved"}),
        ("W??????W??????", {1: "NEW"}),
        ("W???__????", {1: "NEW", 10: "resolved"}),
        ("W__________", {1: "NEW"}),
        ("CC....." * 5, {1: "NEW", 4: "RESOLVED", 8: "RECURRING"}),
        ("W..W.......", {1: "NEW", 3: "resolved", 4: "RECURRING", 11: "resolved"}),
        ("W.." + "." * 27 + "W", {1: "NEW", 3: "resolved", 31: "RECURRING"}),
        ("W.." + "." * 28 + "W..", {1: "NEW", 3: "resolved", 32: "NEW", 34: "resolved"}),
        ("C..WC", {1: "NEW", 3: "RESOLVED", 4: "RECURRING", 5: "ESCALATED"}),
        (
            "W..W.......WC",
            {
                1: "NEW",
                3: "resolved",
                4: "RECURRING",
                11: "resolved",
                12: "ongoing",
                13: "ESCALATED",
            },
        ),
        (
            "W..W.......C",
            {1: "NEW", 3: "resolved", 4: "RECURRING", 11: "resolved", 12: "RECURRING"},
        ),
    ],
)
def test_an_alerts_life(nights, events):
    assert Life().through(nights) == events


@pytest.mark.parametrize(
    ("kind", "event"), [("cutoff", "resolved"), ("volume", "resolved"), ("timeout", "RESOLVED")]
)
def test_readers_hear_at_once_only_that_checking_has_resumed(kind, event):
    life = Life()
    assert [life.next([problem(KINDS[kind])]), life.next(), life.next()] == [["NEW"], [], [event]]


def acknowledged(level, until=30):
    life = Life()
    life.through(level)
    life.acknowledge(drift_key("x"), until)
    return life


def test_an_acknowledgement_lasts_through_resolution_and_return():
    life = acknowledged("W", until=8)
    assert life.through("..WWWWWW") == {3: "resolved", 4: "recurring", 9: "REOPENED"}


def test_it_covers_only_the_level_acknowledged():
    assert acknowledged("W").through("..C") == {3: "resolved", 4: "RECURRING"}
    assert acknowledged("C").through("..WC") == {3: "RESOLVED", 4: "recurring", 5: "escalated"}


def test_it_covers_the_features_segments_and_shares_but_nothing_worse():
    life = acknowledged("W")
    assert life.next([problem(KINDS["cutoff"], "x")], x="warning", x__south="warning") == ["new"]
    assert life.next(x="warning", x__north="critical") == ["NEW"]
    assert life.next([problem(KINDS["column_dropped"], "x")], x="error", y="warning") == ["NEW"] * 2
    assert life.alert(AlertKey(KINDS["cutoff"], "x")).state == "acknowledged"


def test_one_segments_acknowledgement_covers_no_other_rows():
    life = Life()
    life.next(x__north="critical")
    life.acknowledge(drift_key("x", "north"), 30)
    assert life.next(x__north="critical", x__south="warning") == ["NEW"]
    assert life.next(x="warning", x__north="critical") == ["NEW"]


def test_a_new_baseline_ends_acknowledgements_and_returns():
    life = acknowledged("W")
    life.through("..")
    book = AlertBook("txn", day(4), life.alerts, acknowledgements=life.acknowledgements)
    book.supersede_other_baselines(2, version=2)
    book.observe(replace(measured(4, x="warning"), baseline_id=2))
    assert [(event.kind, event.is_news) for event in book.events] == [("new", True)]


def test_a_segment_that_was_behind_its_features_alert_keeps_its_first_day():
    life = Life()
    life.next(x="warning")
    for status in ["warning"] * 6 + ["stable"]:
        assert life.next(x=status, x__north="warning") == []
    assert life.next(x="stable", x__north="warning") == ["resolved", "NEW"]
    assert life.alert(drift_key("x", "north")).since == day(2)


@pytest.mark.parametrize(("in_segment", "events"), [(0.27, ["NEW"]), (0.9, ["NEW", "NEW"])])
def test_a_segment_is_worse_than_its_feature_only_if_chance_did_not_carry_it(in_segment, events):
    night = measured(1, x="warning", x__north="critical")
    results = [
        result._replace(verdict=result.verdict._replace(psi=psi, bound=0.05))
        for result, psi in zip(night.results, (0.2, in_segment), strict=True)
    ]
    book = AlertBook("txn", day(1))
    book.observe(replace(night, results=results))
    assert [event.kind.upper() for event in book.events] == events
