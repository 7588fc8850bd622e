"""Nights, reruns, backfills, edits, purges and mail failures, mixed at random."""

import random
import re
from collections import defaultdict

import pytest

from tests.support.bank import CRITICAL, READER, WARNING, day
from tests.support.postbox import HANG_UP, NO_MAILBOX

STEPS = 45
ROWS = 600
READERS = [READER, "audit@bank.example", "owner@bank.example"]
RESULTS = "SELECT model, period_end, feature, segment, status, psi FROM psi_history"


class World:
    """Each method whose name starts with `do_` is one thing that can happen."""

    def __init__(self, bank, seed):
        self.bank, self.random, self.today = bank, random.Random(seed), 0
        self.email, self.change, self.heard = bank.settings["email"], {}, []
        bank.load(range(-13, 1), rows=ROWS)
        self.cards = bank.add_model("cards")

    def command(self, *arguments):
        self.bank.cli(*arguments, exits=(0, 1))
        self.heard += self.bank.postbox.take()

    def an_old_day(self):
        return self.random.randint(max(1, self.today - 9), self.today)

    def do_night(self):
        if self.random.random() < 0.4:
            halved = {"score": lambda values: values / 2}
            self.change = self.random.choice([{}, {}, WARNING, CRITICAL, halved])
        self.today += 1
        self.bank.load(self.today, rows=ROWS, **self.change)
        self.do_rerun()

    def do_rerun(self):
        self.command("run", "--date", day(self.today))

    def do_old_date(self):
        self.command("run", "--date", day(self.an_old_day()))

    def do_backfill(self):
        option = self.random.choice([[], ["--recount"], ["--restate"]])
        self.command(
            "backfill", "--start", day(self.an_old_day()), "--end", day(self.today), *option
        )

    def do_edit(self):
        model = self.random.choice([self.bank.model, self.cards])
        key, *values = self.random.choice(
            [
                ("thresholds", {"warning": 5, "critical": 9}, {"warning": 0.1}),
                ("exclude", ["amount"], []),
                ("cutoffs", {"score": [85]}, {}),
                ("bins", 5, 10),
                ("window_days", 2, 1),
            ]
        )
        model[key] = self.random.choice(values)

    def do_edit_the_project(self):
        self.email["to"] = self.random.sample(READERS, self.random.randint(1, 2))
        self.bank.settings["models"] = [self.bank.model, self.cards][: self.random.randint(1, 2)]

    def do_refit(self):
        self.command("baseline", "refit", "txn", "--reason", "Revalidated")

    def do_change_rows(self):
        number = self.an_old_day()
        if self.random.random() < 0.5:
            self.bank.load(number, rows=50)
        else:
            amount = f"{self.random.choice([100, 110])} + (amount - floor(amount) - 0.5) * 34"
            self.bank.sql(f"UPDATE {{table}} SET amount = {amount} WHERE day = '{day(number)}'")

    def do_purge(self):
        cut, first = day(self.an_old_day()), day(self.random.choice([1, 1, -13]))
        rows = f"day >= '{first}' AND (day < '{cut}' OR day = '{cut}' AND score < 60)"
        self.bank.sql(f"DELETE FROM {{table}} WHERE {rows}")

    def do_break_mail(self):
        self.do_mend_mail()
        how = self.random.choice([HANG_UP, "451 Later", "554 No", NO_MAILBOX, "no section"])
        if how == "no section":
            del self.bank.settings["email"]
        elif how == NO_MAILBOX:
            self.bank.postbox.refused = {self.email["to"][0]: how}
        else:
            self.bank.postbox.rejects = lambda _: how

    def do_mend_mail(self):
        self.bank.settings["email"] = self.email
        self.bank.postbox.refused, self.bank.postbox.rejects = {}, lambda _: None

    def results(self):
        by_day = defaultdict(set)
        for model, end, *result in self.bank.history(f"{RESULTS} ORDER BY measurement_id"):
            by_day[model, end].add(tuple(result))
        return by_day

    def events(self, condition, columns="alert_id"):
        return self.bank.history(f"SELECT {columns} FROM psi_events WHERE {condition}")

    def unheard_criticals(self):
        raised = self.events("level = 'critical' AND kind IN ('new', 'escalated', 'recurring')")
        return {number for (number,) in raised if not self.was_told(number, "critical")}

    def was_told(self, number, words):
        """Whether some message has the words within a line of the alert's number."""
        near = rf"(?i){words}.*\balert {number}\b|\balert {number}\b.*\n?.*{words}"
        return any(re.search(near, mail.text) for mail in self.heard)


WEIGHTS = {"night": 9, "rerun": 2, "edit": 3, "change_rows": 2, "break_mail": 2, "mend_mail": 2}
ACTIONS = [name.removeprefix("do_") for name in vars(World) if name.startswith("do_")]


@pytest.mark.parametrize("seed", [13, 28, 34, 44, 58])
def test_readers_hear_of_every_critical_closing_and_restatement(empty, seed):
    world = World(empty, seed)
    world.do_night()
    weights = [WEIGHTS.get(name, 1) for name in ACTIONS]
    for action in world.random.choices(ACTIONS, weights, k=STEPS):
        before, last_event = world.results(), len(world.events("TRUE"))
        getattr(world, f"do_{action}")()
        after = world.results()
        restated = world.events(f"kind = 'restated' AND id > {last_event}", "model, day")
        assert {key for key in before if before[key] != after[key]} <= set(restated), action
        assert not (world.unheard_criticals() and empty.is_healthy()), action

    world.do_mend_mail()
    world.email["every_night"] = True
    world.do_night()
    assert (world.unheard_criticals(), empty.is_healthy()) == (set(), True)
    last_events = "id IN (SELECT max(id) FROM psi_events GROUP BY alert_id)"
    closings = f"kind IN ('resolved', 'superseded', 'corrected') AND {last_events}"
    closed = world.events(closings, "alert_id, reason")
    assert closed
    assert [one for one in closed if not world.was_told(one[0], re.escape(one[1]))] == []
    assert "0 differences" in empty.cli("verify").out
