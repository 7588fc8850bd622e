"""History is compact, and plain SQL still gives everything back."""

import json
from hashlib import sha256

import numpy as np
import pytest

from tests.support.bank import CRITICAL, day

BIN_FIELDS = (
    "label, kind, baseline_count, current_count, "
    "baseline_share, current_share, log_ratio, contribution"
)


@pytest.mark.parametrize("rule", ["half_count", "floor", "additive", "merge"])
def test_the_view_of_bins_gives_the_figures_that_the_job_computed(each_history, rule):
    bank = each_history
    bank.model |= {"empty_bins": rule, "segments": ["country"]}
    bank.load(
        1,
        amount=lambda values: np.where(values < 90, np.nan, values),
        country=lambda values: np.where(values == "NA", "KP", values),
    )
    results = bank.run().json["results"]
    computed = {
        (result["feature"], result["segment"], position): tuple(row.values())
        for result in results
        for position, row in enumerate(result["bins"])
    }
    assert {(row[2] == 0, row[3] == 0) for row in computed.values()} >= {
        (True, False),
        (False, True),
    }
    rows = bank.history(f"SELECT feature, segment, position, {BIN_FIELDS} FROM psi_bin_history")
    assert len(rows) == len(computed)
    for row in rows:
        expected = computed[row[:3]]
        assert row[3:7] == expected[:4]
        assert row[7:] == pytest.approx(expected[4:], rel=1e-14, abs=0)


def test_the_bins_of_a_superseded_result_can_still_be_read(each_history):
    bank = each_history
    bank.load(1)
    first = bank.run().results["amount"]["psi"]
    bank.load(1, **CRITICAL)
    second = bank.run().results["amount"]["psi"]
    assert bank.history(
        "SELECT superseded_at IS NULL, sum(contribution) FROM psi_result_bins "
        "WHERE feature = 'amount' GROUP BY 1 ORDER BY 1"
    ) == [(False, pytest.approx(first)), (True, pytest.approx(second))]


def test_the_view_of_day_counts_gives_the_documented_json_to_the_byte(each_history):
    bank = each_history
    odd = ['say "x"', "a\\b", "tab\t\x01\x7f", "中国 😀", "", "[1]", "a/b"]
    bank.sql('ALTER TABLE {table} RENAME country TO "it\'s ""[a]"".b"')
    bank.model["segments"] = ['it\'s "[a]".b']
    bank.load(1, country=lambda values: np.array([*odd * 280, *["GB"] * 5, *[None] * 35], object))
    bank.run(1)
    bank.run(2, exits=1)
    stored = bank.history("SELECT counts, digest FROM psi_day_counts ORDER BY day")
    assert [sha256(counts.encode()).hexdigest() for counts, _ in stored] == [d for _, d in stored]
    full, empty = (json.loads(counts) for counts, _ in stored)
    assert empty == {"": {"rows": 0, "features": {}}}
    levels = full[""]["features"]['it\'s "[a]".b']
    assert (levels["counts"]["b4043b0b8297e379"], levels["other"], levels["missing"]) == (5, 0, 35)
    assert sorted(levels["names"].values()) == sorted(name or '""' for name in odd)


def test_a_result_costs_under_400_bytes(each_history):
    """With long names, and with every third feature categorical."""
    bank = each_history

    def generate(random, rows):
        columns = {"customer_region": random.choice([f"region {n}" for n in range(12)], rows)}
        for n in range(20):
            columns[f"rolling_amount_30d_{n}"] = random.lognormal(5, 2, rows)
            if n % 2:
                columns[f"counterparty_type_{n}"] = random.choice(list("abcdefghijklmno"), rows)
        return columns

    del bank.model["table"], bank.model["score"]
    bank.generate, bank.model["segments"] = generate, ["customer_region"]
    bank.load(range(-1, 9), rows=6_000)

    def after_nights(numbers):
        for number in numbers:
            bank.cli("run", "--date", day(number))
        return bank.history_bytes(), bank.row_counts()["psi_results"]

    (old_bytes, old_results), (new_bytes, new_results) = (
        after_nights([1]),
        after_nights(range(2, 9)),
    )
    assert len(bank.subjects()) == 2  # the first report and the weekly one, which history holds too
    assert (new_bytes - old_bytes) / (new_results - old_results) < 400
