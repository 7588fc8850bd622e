"""The rating on the pack's first page, and its evidence on the model's page."""

import html
import re

import numpy as np
import pytest

from psi_jobs.alerts.decisions import Proposal
from psi_jobs.config.load import load_project
from psi_jobs.history import decisions
from psi_jobs.history.opening import open_history
from tests.support.bank import CRITICAL, WARNING, day, usual

SCORE_UP = {"score": lambda values: 100 * (values / 100) ** 0.5}


def live(bank, last, changes=None, rows=2_000):
    """Run every night up to the last. `changes` has the change of each day that has one."""
    for number in range(1, last + 1):
        bank.load(number, rows, **(changes or {}).get(number, {}))
        bank.run(number)


def pack(bank, last, first=1):
    path = bank.folder / "pack.html"
    bank.cli("report", "--start", day(first), "--end", day(last), "--output", path)
    return path.read_text()


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def ratings(page):
    return re.findall(r'<td class="rated"><span[^>]*>([^<]+)', page)


def test_a_blip_counts_for_more_in_a_feature_that_matters(bank):
    bank.add_model("weighed", importance={"amount": 2})
    bank.add_model("no_score", score=None)
    live(bank, 6, {2: CRITICAL})
    page = pack(bank, 6)
    assert ratings(page) == ["medium", "medium", "low"]
    assert "txn – low amount: critical on 1 night; cleared." in words(page)
    assert "weighed – medium amount (important): critical on 1 night; cleared." in words(page)


def test_a_lasting_alert_is_high_until_someone_decides(bank):
    live(bank, 8, dict.fromkeys(range(2, 9), CRITICAL))
    assert "high amount: critical on 7 nights; open and unanswered." in words(pack(bank, 8))
    assert ratings(pack(bank, 7)) == ["medium"]  # six nights are not yet lasting
    assert ratings(pack(bank, 8, first=8)) == ["high"]  # the nights before a period count

    def decide(**proposal):
        with open_history(load_project(bank.config)) as history:
            decisions.add(history, 1, day(8), "ana", Proposal(**proposal))
        return pack(bank, 8)

    assert ratings(decide(note="Looking")) == ["high"]
    page = decide(ticket="<b>OPS-7</b>")
    assert ratings(page) == ["medium"]
    assert "ana gave it the ticket &lt;b&gt;OPS-7&lt;/b&gt;" in page


@pytest.mark.parametrize(("until", "rating"), [(2, "medium"), (3, "low")])
def test_an_acknowledgement_counts_only_if_it_ran_to_the_end(bank, until, rating):
    live(bank, 2, {2: CRITICAL})
    bank.cli("acknowledge", 1, "--until", day(until), "--reason", "Known")
    bank.night(3, **CRITICAL)
    assert ratings(pack(bank, 3)) == [rating]


def test_an_acknowledgement_does_not_answer_what_got_worse_after_it(bank):
    live(bank, 1, {1: WARNING})
    bank.cli("acknowledge", 1, "--until", day(20), "--reason", "Known")
    bank.night(2, **CRITICAL)
    assert "open, with a decision." in pack(bank, 1)
    assert "critical on 1 night and warning on 1; open and unanswered." in pack(bank, 2)


def test_what_a_backfill_found_is_rated_though_it_raised_no_alert(bank):
    bank.load([1, 2], **SCORE_UP)
    bank.cli("backfill", "--start", day(1), "--end", day(2))
    page = pack(bank, 2)
    assert ratings(page) == ["high"]
    assert "It had no alert of its own" in page


def test_a_model_that_was_not_measured_in_full_is_never_low(bank):
    live(bank, 2)
    bank.add_model("never")
    assert ratings(pack(bank, 2)) == ["not measured", "low"]
    for page in (pack(bank, 3), pack(bank, 2, first=0)):
        assert "incomplete Only 2 of 3 nights measured in full." in words(page)
    assert "It was not being monitored on 1 night of this period." in page


def test_too_few_rows_are_never_low(bank):
    live(bank, 1, rows=30)
    page = pack(bank, 1)
    assert ratings(page) == ["medium"]
    assert "Not fully checked: too few rows" in page


def test_the_page_has_both_the_nights_and_the_sum(bank):
    live(bank, 5, {2: CRITICAL, 3: CRITICAL})
    assert "Drift: critical on 2 nights; warning on the period's sum" in words(pack(bank, 5))


def test_the_page_has_the_segment_and_the_cut_off(empty):
    def generate(random, rows):
        return usual(random, rows) | {"region": np.resize(["south", *["north"] * 7], rows)}

    empty.generate = generate
    empty.model |= {"score": "score", "segments": ["region"], "cutoffs": {"score": [98]}}
    empty.load(range(-13, 1), 4_000)
    in_south = {"amount": lambda values: values + 10 * (np.arange(len(values)) % 8 == 0)}
    live(empty, 2, {1: in_south, 2: {"score": lambda v: np.where(v > 96, 99, v)}}, rows=4_000)
    text = words(pack(empty, 2))
    assert "Drift in region=south: critical on 1 night" in text
    assert "Cut-off at or above 98: seen on 1 night" in text


def test_the_trend_rates_each_earlier_month(bank):
    for number in (27, 28):
        bank.night(number, **CRITICAL)
    bank.night(29, **WARNING)
    marks = re.findall(r'<i class="\w+" title="([^"]+)"', pack(bank, 29, first=29))
    assert len(marks) == 12
    assert marks[0] == "April 2025: not yet monitored"
    assert marks[-2:] == ["February 2026: medium", f"{day(29)}: low"]


def test_an_alert_that_a_refit_closed_is_not_said_to_have_cleared(bank):
    live(bank, 1, {1: CRITICAL})
    bank.model["baseline"] = {"start": str(day(1)), "end": str(day(1))}
    bank.night(2, **CRITICAL)
    assert "critical on 1 night; closed by a change of baseline or settings" in pack(bank, 2)


def test_a_wide_incident_names_every_feature_without_a_paragraph_for_each(empty):
    names = [f"f{number}" for number in range(9)]

    def generate(random, rows):
        columns = {name: random.random(rows) for name in ("score", *names)}
        return columns | {"region": random.choice(["north", "south"], rows)}

    empty.generate = generate
    empty.model |= {"score": "score", "segments": ["region"]}
    empty.load(range(-6, 1))
    live(empty, 3, {1: dict.fromkeys(names, lambda values: values + 1)})
    said = words(pack(empty, 3))
    assert said.count("It also drifted in 2 segments, no worse and no longer.") == 6
    assert "3 more findings, each with one point or none. f6: critical on 1 night; cleared." in said
