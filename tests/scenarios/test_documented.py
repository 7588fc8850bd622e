"""A baseline that is only a file of bins, through the command."""

import numpy as np
import pytest

from psi_jobs.domain.periods import yesterday
from tests.support.bank import counts, day

BINS = """feature,bin,count
score,"(-inf, 20]",300
score,"(20, 60]",400
score,"(60, inf)",300
country,"['GB' 'IE']",700
country,"US%,%missing",297
country,KP,3
"""
SCORES = np.repeat([20, 21, 60, 61], [250, 200, 250, 300])
COUNTRIES = ["GB"] * 695 + ["IE"] * 5 + ["US"] * 200 + [None] * 97 + ["KP"] * 3


def document(bank, text=BINS):
    (bank.folder / "bins.csv").write_text(text, encoding="utf-8")
    bank.model["baseline"] = {"bins": "bins.csv"}


def store(bank, number, **columns):
    bank.store({"day": [day(number)] * 1_000, "score": SCORES, "country": COUNTRIES} | columns)


@pytest.fixture
def documented(empty):
    document(empty)
    empty.model |= {"score": "score", "cutoffs": {"score": [61]}}
    store(empty, 1)
    return empty


def test_a_night_and_every_review_work_from_the_file(documented):
    bank = documented
    assert "will freeze the baseline in bins.csv, of 1,000 rows" in bank.cli("check").out
    done = bank.run()
    # −0.05 × ln(25/30) + 0.05 × ln(45/40) = 0.00912 + 0.00589
    assert done.results["score"]["psi"] == pytest.approx(0.01501, abs=5e-6)
    groups = {"GB or IE": (700, 700), "US or missing": (297, 297), "KP": (3, 3)}
    assert (counts(done.results["country"]), done.problems) == (groups, set())
    assert bank.subjects() == ["Stable: checked 2 of 2"]

    store(bank, 2, score=np.minimum(SCORES, 60), country=["XX"] * 300 + ["ZZ"] + COUNTRIES[301:])
    done = bank.run(2)
    found = counts(done.results["country"])
    assert (found["GB or IE"], found["XX"], found["other"]) == ((700, 399), (0, 300), (0, 1))
    assert done.results["country"]["signal"] == "critical"
    assert any("fell from 30% to 0%" in problem["message"] for problem in done.json["problems"])
    assert "GB or IE" in bank.cli("explain", "txn", "country").out
    shown = bank.cli("explain", "txn", "score", "--sql").out
    rows = bank.warehouse.execute(shown[shown.index("SELECT") :].strip("; \n"))
    assert sorted(n for _, n in rows) == [250, 750]
    bank.cli("verify", "--recount")
    bank.cli("replay", "--warning", 0.01)
    bank.cli("replay", "--set", "overrides.score.round=-1", "--set", "cutoffs={}")
    bank.cli("report", "--month", "2026-02")


def test_only_an_edit_of_the_contents_makes_a_version_and_the_file_may_go(documented):
    bank = documented

    def versions(number):
        store(bank, number)
        problems = bank.run(number).json["problems"]
        return bank.history("SELECT count(*) FROM psi_baselines")[0][0], problems

    bank.run()
    heading, *lines = BINS.splitlines()
    document(bank, "\r\n".join([heading, *lines[::-1]]))
    assert versions(2) == (1, [])
    bank.postbox.take()
    document(bank, BINS.replace("400", "410"))
    assert versions(3) == (2, [])
    (mail,) = bank.postbox.take()
    assert "The baseline is now version 2: bins.csv" in " ".join(mail.text.split())

    document(bank, BINS.replace("(20, 60]", "(30, 60]"))
    count, (problem,) = versions(4)
    assert (count, problem["kind"]) == (2, "baseline_changed")
    assert "bins.csv, line 3: there is a gap" in problem["message"]
    (bank.folder / "bins.csv").unlink()
    assert versions(5) == (2, [])
    assert "bins.csv is gone" in bank.cli("check").out
    bank.model["cutoffs"] = {"score": [21]}
    count, (problem,) = versions(6)
    assert (count, problem["kind"]) == (2, "baseline_changed")
    bank.cli("verify")


@pytest.mark.parametrize(
    ("settings", "text", "status", "message"),
    [
        ({"segments": ["country"]}, BINS, 2, "a bins file has no segments"),
        ({"cutoffs": {"score": [60]}}, BINS, 2, "only some of (20, 60] on line 3"),
        ({"cutoffs": {"country": [60]}}, BINS, 2, "lists levels of 'country'"),
        ({"baseline": {"bins": "bins.csv", "file": "a.csv"}}, BINS, 2, "does not go with `bins`"),
        ({"baseline": {"bins": "none.csv"}}, BINS, 1, "The bins file none.csv is not in"),
        ({}, BINS.replace("score", "scor"), 1, "line 2: the model has no feature 'scor'. Did you"),
        ({}, "feature,bin,count\ncountry,GB,5", 2, "bins.csv has no feature 'score'"),
    ],
)
def test_check_refuses_what_the_file_cannot_give(documented, settings, text, status, message):
    document(documented, text)
    documented.model |= settings
    done = documented.cli("check", exits=status)
    assert message in " ".join((done.out + done.err).split())


def test_intervals_for_a_column_of_text_need_its_kind(empty):
    document(empty, 'feature,bin,count\nband,"(0, 20]",600\nband,"(20, 60]",400')
    empty.store({"day": [day(1)] * 1_000, "band": ["(0, 20]"] * 600 + ["(20, 60]"] * 400})
    assert "line 2: band has intervals here" in empty.run(exits=1).message("baseline")
    empty.model["overrides"] = {"band": {"kind": "categorical"}}
    assert counts(empty.run().results["band"]) == {"(0, 20]": (600, 600), "(20, 60]": (400, 400)}


def test_nothing_is_read_into_the_inside_of_a_bin(empty):
    lines = ['x,"[0, 20)",920', 'x,"[20, 50)",40', 'x,"[50, 100]",40', "c,a,100", "c,other,900"]
    bins = "\n".join(["feature,bin,count", *lines])
    document(empty, bins)
    codes = [f"level {at % 30}" for at in range(990)] + ["a"] * 10
    empty.store({"day": [day(1)] * 1_000, "x": [0.0] * 998 + [30.0, 60.0], "c": codes})
    done = empty.run()
    assert counts(done.results["c"]) == {"other": (900, 990), "a": (100, 10)}
    assert not {kind for kind, feature in done.problems if feature == "x"}
    assert done.statuses == {"x": "critical", "c": "warning"}
    causes = dict(empty.history("SELECT feature, what_moved FROM psi_history"))
    assert causes["x"] == "The share of values < 20 rose from 92% to 99.8% of rows."


def test_check_finds_zeros_on_an_edge_in_the_latest_rows_and_names_the_other_columns(empty):
    document(empty, 'feature,bin,count\nx,"[0, 2)",600\nx,"[2, inf)",400')
    values = np.repeat([0, 1, 2], [300, 300, 400])
    empty.store({"day": [yesterday("UTC")] * 1_000, "x": values, "age": values})
    said = empty.cli("check").out
    assert "30% of rows are exactly on the edge 0, and share the bin 0 to < 2" in said
    assert "Not in the bins file, and so not monitored: age." in said


def test_limits_are_learnt_from_the_first_nights(documented):
    bank = documented
    random = np.random.default_rng(0)
    for number in range(2, 31):
        store(
            bank,
            number,
            score=random.choice(SCORES, 1_000),
            country=random.choice(COUNTRIES, 1_000),
        )
    bank.cli("backfill", "--start", day(1), "--end", day(29))
    assert set(bank.run(30).statuses.values()) == {"stable"}
    assert ("nights",) in bank.history("SELECT learnt_from FROM psi_limits")
    bank.cli("verify")


ODD_LEVELS = [
    *("a, b", "[x]", "(0, 1]", "missing", "other", "Total", "Special", "nan", "=1+1", " padded "),
    *("a%,%b", '"quoted"', "it's", "back\\slash", "two\r\nlines", "", "007", "long " * 40),
]


def odd_columns(random, rows, drift):
    amounts = np.where(random.random(rows) < 0.3, 0, random.lognormal(3 + drift, 1, rows))
    amounts[: rows // 50], amounts[-rows // 40 :] = -999, np.nan
    weights = random.dirichlet([20] * (len(ODD_LEVELS) + 1))
    levels = list(random.choice([*ODD_LEVELS, None], rows - 12, p=weights))
    return {
        "=amount": amounts,
        "rate": random.normal(drift, 1, rows).astype("f"),
        "grade": random.integers(-2, 3 + drift, rows),
        "code": random.choice([1, 7, 42], rows, p=[0.5 - drift / 4, 0.3, 0.2 + drift / 4]),
        "flag": random.random(rows) < 0.2 + drift / 9,
        "kind": levels + [f"rare {at % 4}" for at in range(12)],
        "customer_name": random.choice(["Ann Smith", "Omar Khan", "Li Wei"], rows),
    }


def test_a_fitted_baseline_that_is_written_and_read_back_gives_the_same_results(empty):
    bank, random = empty, np.random.default_rng(3)
    for number in (0, 1):
        bank.store({"day": [day(number)] * 4_000} | odd_columns(random, 4_000, number))
    bank.model["overrides"] = {
        "=amount": {"special_values": [-999]},
        "rate": {"closed": "right"},
        "code": {"kind": "categorical"},
    }
    fitted = bank.run().results
    assert any(label.startswith("withheld") for label in counts(fitted["customer_name"]))
    bank.cli("baseline", "show", "txn", "--bins", bank.folder / "bins.csv")
    written = (bank.folder / "bins.csv").read_text(encoding="utf-8-sig")
    assert not any(text in written for text in ("Smith", "rare 0", "\n=", ",="))

    del bank.model["overrides"]
    document(bank, written)
    for version in (2, 3):  # and a documented baseline is written as it was read
        again = bank.run().results
        assert {name: (r["psi"], counts(r)) for name, r in again.items()} == {
            name: (r["psi"], counts(r)) for name, r in fitted.items()
        }
        assert bank.history("SELECT count(*) FROM psi_baselines") == [(version,)]
        bank.cli("baseline", "show", "txn", "--bins", bank.folder / f"{version}.csv")
        bank.model["baseline"] = {"bins": f"{version}.csv"}
    assert "Smith" not in bank.everything_stored()
    bank.cli("verify")


def test_groups_and_joined_bins_are_written_as_they_were_read(documented):
    bank = documented
    joined = BINS.replace("(-inf, 20]", "(-inf, 20]%,%missing").replace("KP", '"KP%,%other"')
    document(bank, joined)
    before = bank.run().results
    bank.cli("baseline", "show", "txn", "--bins", bank.folder / "again.csv")
    bank.model["baseline"] = {"bins": "again.csv"}
    assert [r["bins"] for r in bank.run().results.values()] == [r["bins"] for r in before.values()]
    assert counts(before["score"])["≤ 20 or missing"] == (300, 250)


def test_an_extreme_that_few_rows_hold_is_not_written(empty):
    values = np.repeat([0, 250, 987_654.25], [900, 97, 3])
    empty.load_sides({"paid": (values, np.repeat([0, 250, 987_654.25], [800, 194, 6]))})
    fitted = empty.run().results["paid"]["psi"]
    said = empty.cli("baseline", "show", "txn", "--bins", empty.folder / "bins.csv").out
    assert "left out" in said and "98765" not in (empty.folder / "bins.csv").read_text()
    empty.model["baseline"] = {"bins": "bins.csv"}
    assert empty.run().results["paid"]["psi"] == fitted


def test_columns_that_the_file_lacks_are_not_new(empty):
    document(empty)
    store(empty, 1, age=SCORES)
    assert empty.run().problems == set()
    for command in (["check"], ["baseline", "show", "txn"]):
        assert "Not in the bins file, and so not monitored: age." in empty.cli(*command).out


def test_the_email_names_the_columns_that_the_file_leaves_out(empty):
    (empty.folder / "bins.csv").write_text(
        'feature,bin,count\nscore,"(-inf, 50]",500\nscore,"(50, inf)",500\n'
    )
    empty.model["baseline"] = {"bins": "bins.csv"}
    assert "Not in the bins file, and so not monitored: amount, country." in empty.only_mail(1).text
