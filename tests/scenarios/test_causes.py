"""Planted incidents must be found and named."""

import numpy as np
import pytest

from tests.support.bank import CRITICAL, counts, day, shifted


def every(step, value):
    return lambda values: np.where(np.arange(len(values)) % step == 0, value, values)


@pytest.mark.parametrize(
    ("feature", "change", "cause", "sentence"),
    [
        ("amount", every(4, np.nan), "missing_surge", "Missing rose from 0% to 25% of rows."),
        ("country", every(5, "KP"), "new_level", "New level KP takes 20% of rows."),
        ("country", np.char.lower, "new_level", "New levels gb, us, na take 100% of rows."),
        (
            "country",
            lambda values: np.full(len(values), "US"),
            "takeover",
            "Level US rose from 30% to 100%",
        ),
        ("amount", every(2, 0), "takeover", "The value 0 rose from 0% to 50% of rows."),
        ("amount", every(2, 101.0), "takeover", "rose from 10% to 55% of rows."),
        ("amount", lambda values: values * 0 + 120, "takeover", "rose from 10% to 100%"),
        ("amount", every(5, -999), "takeover", "The value -999 (special) rose from 0% to 20%"),
        ("amount", shifted(0.5), "shift_up", "rose from 50% to 69% of rows."),
        ("amount", shifted(3), "shift_up", "rose from"),
        ("amount", lambda values: values * 100, "shift_up", "to 100% of rows."),
        ("amount", shifted(-1), "shift_down", "The share of values < 9"),
        ("amount", lambda values: 100 + 2 * (values - 100), "reshaped", "rose from 10% to 2"),
    ],
)
def test_a_likely_cause(bank, feature, change, cause, sentence):
    bank.model["overrides"] = {"amount": {"special_values": [-999]}}
    bank.load(1, **{feature: change})
    result = bank.run().results[feature]
    assert result["likely_cause"] == cause
    assert sentence in result["what_moved"]


@pytest.mark.parametrize("window", [1, 7])
@pytest.mark.parametrize("pace", ["sudden", "gradual"])
def test_sudden_or_gradual(bank, pace, window):
    bank.model["window_days"] = window
    for number in range(1, 26):
        deviations = 0.8 * (number >= 15) if pace == "sudden" else max(0, number - 7) * 0.03
        bank.load(number, amount=shifted(deviations))
    for number in range(7, 26):
        bank.run(number)
    alert = bank.alerts()["drift", "amount", ""]
    assert alert["pace"] == pace
    assert pace == "gradual" or alert["since"] == str(day(15))


def test_drift_older_than_history_has_no_pace(bank):
    bank.night(1, **CRITICAL)
    assert bank.alerts()["drift", "amount", ""]["pace"] == ""


def test_features_that_broke_together_are_one_incident(running_bank):
    running_bank.model["score"] = None
    running_bank.load(2, amount=every(3, np.nan), score=every(3, np.nan), country=every(5, "KP"))
    running_bank.run(2)
    (mail,) = running_bank.postbox.take()
    assert "2 findings to look at" in mail.html
    assert mail.html.count("one incident, 2 features") == 1


@pytest.fixture
def regions(empty):
    """`amount` runs higher in the north, which is a tenth of the rows."""

    def load(
        numbers,
        rows=6_000,
        mix=(10, 45, 45),
        north=0.0,
        everywhere=0.0,
        names=("north", "south", "west"),
    ):
        def generate(random, size):
            region = random.choice(np.array(names, object), size, p=np.array(mix) / sum(mix))
            amount = random.normal(everywhere, 1, size) + (region == "north") * (2 + north)
            return {"region": region, "amount": amount.clip(-3, 4)}

        empty.generate = generate
        empty.load(numbers, rows)
        return empty

    empty.model["segments"] = ["region"]
    load(range(-5, 1))
    return load


def test_a_segment_that_drifts_alone_raises_an_alert(regions):
    bank = regions(1, north=0.8)
    done = bank.run()
    assert done.statuses["amount"] == "stable"
    assert {s: r["status"] for s, r in done.segments("amount").items()} == {
        "region=north": "critical",
        "region=south": "stable",
        "region=west": "stable",
    }
    assert (
        counts(done.segments("amount")["region=south"]).keys()
        == counts(done.results["amount"]).keys()
    )
    assert list(bank.alerts()) == [("drift", "amount", "region=north")]
    assert "amount in region=north" in bank.postbox.take()[0].text


def test_segments_of_a_feature_in_breach_explain_it_and_raise_nothing(regions):
    bank = regions(1, everywhere=0.8)
    assert bank.run().results["amount"]["what_moved"].endswith("Seen in every segment.")
    assert list(bank.alerts()) == [("drift", "amount", "")]


def test_one_segment_as_the_cause(regions):
    result = regions(1, north=-4.5).run().results["amount"]
    assert (result["likely_cause"], result["what_moved"].endswith("Only region=north moved.")) == (
        "one_segment",
        True,
    )


def test_the_mix_of_segments_as_the_cause(regions):
    bank = regions(1, mix=(50, 25, 25))
    results = bank.run().results
    assert {result["likely_cause"] for result in results.values()} == {"segment_mix"}
    assert "Each region is stable, but region=north rose from" in results["amount"]["what_moved"]
    assert "one incident, 2 features" in bank.postbox.take()[0].html


def test_small_new_vanished_and_null_segments(regions):
    bank = regions(
        1, mix=(30, 2_900, 2_900, 170, 2), names=("north", "south", "east", None, "Zelda")
    )
    done = bank.run()
    assert done.status == 0
    assert {s: r["status"] for s, r in done.segments("amount").items()} == {
        "region=north": "inconclusive",
        "region=south": "stable",
        "region=east": "inconclusive",
        "region=missing": "inconclusive",
        "region=west": "no_data",
    }
    assert {(p["kind"], p["segment"]) for p in done.json["problems"]} == {
        ("new_segment", "region=east"),
        ("new_segment", "region=missing"),
        ("vanished_segment", "region=west"),
    }
    assert "Zelda" not in bank.everything_stored()


def test_too_many_segments_do_not_stop_the_whole_population(regions):
    bank = regions(1, mix=[1] * 400, names=[f"r{n}" for n in range(400)])
    done = bank.run(exits=1)
    assert (done.status, done.statuses["region"]) == (1, "critical")
    assert "limit is 300 values" in done.message("segments_failed")
    bank.model["segments"] = ["amount"]
    assert "limit is 300 values" in bank.run(exits=1).message("segments_failed")


def test_the_top_two_percent_triple_while_psi_stays_zero(empty):
    scores = np.arange(35_000) / 350
    moved = np.where((scores >= 90) & (scores < 94), 99.0, scores)
    empty.load_sides({"score": (scores, moved)})
    empty.model |= {"score": "score", "cutoffs": {"score": [98]}}
    done = empty.run()
    assert done.results["score"]["psi"] == 0
    assert (
        done.message("cutoff")
        == "The share at or above 98 rose from 2% to 6% of rows: about 1,400 more alerts a day."
    )
    assert empty.subjects() == ["Warning: 1 new"]


@pytest.mark.parametrize(
    ("rows", "is_problem"), [(1_500, True), (1_450, False), (700, False), (660, True), (0, True)]
)
def test_a_band_changes_by_half_either_way(empty, rows, is_problem):
    def amounts(in_band):
        return np.array([9_500.0] * in_band + [10_000.0] * (2_000 - in_band) + [50.0] * 48_000)

    empty.load_sides({"amount": (amounts(1_000), amounts(rows))})
    empty.model |= {"cutoffs": {"amount": [[9_000, 10_000]]}, "edges": [100]}
    assert empty.run().problems == ({("cutoff", "amount")} if is_problem else set())


def test_a_cutoff_within_noise_raises_nothing_and_resolves_nothing(bank):
    bank.model["cutoffs"] = {"score": [99]}
    assert bank.night(1, score=every(20, 99.5)) == ["Critical: 1 new"]
    for number in (2, 3):
        bank.load(number, score=lambda values: every(55, 99.5)(values.clip(0, 98)))
        assert bank.run(number).problems == set()
    assert ("cutoff", "score", "") in bank.alerts()
    bank.night(4, score=lambda values: every(100, 99.5)(values.clip(0, 98)))
    bank.night(5, score=lambda values: every(100, 99.5)(values.clip(0, 98)))
    assert bank.history("SELECT state, closed_on FROM psi_alerts") == [("resolved", str(day(5)))]


@pytest.mark.parametrize(("usual", "raised"), [(0, 1), (False, True), ("N", "Y")])
def test_a_rare_flag_goes_quiet(empty, usual, raised):
    empty.load_sides({"pep": ([usual] * 19_900 + [raised] * 100, [usual] * 20_000)})
    done = empty.run()
    assert done.statuses == {"pep": "stable"}
    assert "fell from 0.5% to 0% of rows" in done.message("rare_flag")


def test_a_run_of_small_quiet_nights_adds_up(empty):
    empty.generate = lambda random, rows: {"pep": (np.arange(rows) % 200 == 0).astype(int)}
    empty.load(range(-20, 1), rows=600)
    empty.load(range(1, 7), rows=600, pep=lambda values: values * 0)
    found = [("rare_flag", "pep") in empty.run(number).problems for number in range(1, 7)]
    assert (found[0], found[-1]) == (False, True)


@pytest.mark.parametrize(("step", "is_problem"), [(50, True), (125, False)])
def test_rows_outside_the_baselines_range(bank, step, is_problem):
    bank.load(1, amount=every(step, 987_654))
    done = bank.run()
    assert done.statuses["amount"] == "stable"
    assert done.problems == ({("out_of_range", "amount")} if is_problem else set())
    assert "987" not in bank.postbox.take()[0].text


def test_a_small_baseline_has_a_narrow_range_and_that_is_no_problem(empty):
    random = np.random.default_rng(1)
    empty.load_sides(
        {f"x{n}": (random.normal(size=150), random.normal(size=20_000)) for n in range(40)}
    )
    assert not {kind for kind, _ in empty.run().problems} & {"out_of_range"}


def test_ninety_nights_of_unchanged_data_raise_no_alert(empty):
    """Segments of 15 to 600 rows a night, where chance most often passes the thresholds."""
    mix = np.array([600, 400, 300, 250, 200, 120, 60, 40, 15, 15])

    def generate(random, rows):
        makers = (
            lambda: random.normal(size=rows),
            lambda: random.lognormal(3, 2.5, rows),
            lambda: random.poisson(0.1, rows),
            lambda: (random.random(rows) < 0.005).astype(int),
            lambda: np.where(random.random(rows) < 0.02, np.nan, random.random(rows)),
            lambda: random.zipf(1.8, rows).clip(1, 40),
        )
        columns = {f"f{n}": makers[n % 6]() for n in range(199)}
        return columns | {"region": random.choice(len(mix), rows, p=mix / mix.sum())}

    empty.generate = generate
    empty.model |= {"segments": ["region"], "cutoffs": {"f0": [2], "f1": [[9_000, 10_000]]}}
    empty.model["overrides"] = {f"f{n}": {"kind": "categorical"} for n in range(5, 199, 30)}
    empty.load(range(-9, 91))
    empty.settings["catch_up_days"] = 90
    assert [empty.cli("run", "--date", day(number)).status for number in (1, 90)] == [0, 0]
    assert empty.history(
        "SELECT count(DISTINCT period_end), count(DISTINCT feature) FROM psi_history"
    ) == [(90, 200)]
    assert empty.history("SELECT * FROM psi_alerts") == []
