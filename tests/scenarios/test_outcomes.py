"""Whether the score still picks the cases that convert."""

import numpy as np
import pytest

from tests.support.bank import day

MATURES = 5
HEAD = "head@bank.example"


def cases(random, rows):
    """Cases from 50 up are investigated. From 85 up a quarter convert, and under it 5%."""
    score = random.uniform(0, 100, rows)
    converts = random.random(rows) < np.where(score >= 85, 0.25, 0.05)
    outcome = np.where(score >= 50, np.where(converts, "Y", "N"), None)
    return {"score": score, "amount": random.normal(100, 10, rows), "is_sar": list(outcome)}


def shuffled(values):
    return np.random.default_rng(len(values)).permutation(values)


@pytest.fixture
def reviewed(empty):
    empty.generate = cases
    empty.model |= {
        "score": "score",
        "cutoffs": {"score": [85]},
        "outcome": {"column": "is_sar", "matures_days": MATURES},
    }
    empty.load(range(-27, 1))
    return empty


def outcomes(done):
    (review,) = done.json["outcomes"]
    return review


def test_scores_on_the_wrong_cases_are_critical_although_every_psi_is_stable(reviewed):
    reviewed.settings["email"]["critical_to"] = [HEAD]
    reviewed.load(range(1, 8), score=shuffled)
    for number in range(1, MATURES + 1):
        assert reviewed.run(number).json["outcomes"] == []
    (first,) = reviewed.postbox.take()
    assert "There are none to judge tonight. They mature after 5 days." in first.text

    done = reviewed.run(MATURES + 1)
    assert done.statuses == {"score": "stable", "amount": "stable"}
    assert outcomes(done)["period"] == {"start": str(day(1)), "end": str(day(1))}
    assert "Gini fell from 0.4" in done.message("outcomes_fell")
    mails = reviewed.postbox.take()
    assert HEAD in [reader for mail in mails for reader in mail.to]
    assert mails[0].subject.startswith("[PSI] Critical")
    for body in (mails[0].text, mails[0].html):
        assert "investigated cases; 50% of all cases were not investigated." in body
        assert "Conversion by score" in body


def test_the_alert_resolves_once_the_outcomes_are_mended(reviewed):
    reviewed.load(range(1, 12))
    reviewed.sql("CREATE TABLE kept AS SELECT * FROM {table}")
    reviewed.sql(f"UPDATE {{table}} SET is_sar = 'N' WHERE is_sar = 'Y' AND day > '{day(0)}'")
    assert "to 0%" in reviewed.run(8).message("outcomes_fell")
    # While they cannot be counted, nothing says that they are back to normal.
    reviewed.sql("ALTER TABLE {table} RENAME is_sar TO is_sar_filed")
    for number in (9, 10):
        assert "Did you mean 'is_sar_filed'?" in reviewed.run(number, exits=1).message(
            "outcomes_not_counted"
        )
    assert ("outcomes_fell", "score", "") in reviewed.alerts()
    reviewed.sql("CREATE OR REPLACE TABLE {table} AS SELECT * FROM kept")
    reviewed.load(12)
    assert [reviewed.run(number).problems for number in (11, 12)] == [set(), set()]
    assert reviewed.alerts() == {}
    reviewed.cli("verify", "--recount")


def test_a_night_reads_one_matured_day_and_judges_the_last_28(reviewed, queries):
    reviewed.load(range(1, 42))
    reviewed.sql(f"UPDATE {{table}} SET is_sar = 'N' WHERE day > '{day(41 - MATURES)}'")
    reviewed.run(40)
    queries.clear()
    done = reviewed.run(41)
    (query,) = [query for query in queries if "is_sar" in query]
    assert str(day(36)) in query and str(day(35)) not in query
    review = outcomes(done)
    assert (review["period"], review["falls"]) == ({"start": "2026-02-09", "end": "2026-03-08"}, [])
    ((investigated, converted),) = reviewed.sql(
        "SELECT count(is_sar), count_if(is_sar = 'Y') FROM {table} "
        "WHERE score >= 85 AND day BETWEEN '2026-02-09' AND '2026-03-08'"
    )
    (above,) = review["current"]["cutoffs"]
    assert (above["investigated"], above["converted"]) == (investigated, converted)

    reviewed.cli("report", "--month", "2026-03")
    pack = (reviewed.folder / "reports" / "psi-pack-2026-03.html").read_text()
    for heading in ("Baseline", "Feb 2026, in part", "Mar 2026, in part", "9 Feb to 8 Mar"):
        assert f'<th class="n">{heading}</th>' in pack
    assert f'<td class="n">{converted / investigated:.0%}</td></tr>' in pack


def test_outcomes_that_stop_coming_or_cannot_be_read_are_problems(reviewed):
    reviewed.load(range(1, 30))
    reviewed.run(20)
    reviewed.sql(f"UPDATE {{table}} SET is_sar = NULL WHERE day > '{day(15)}'")
    reviewed.sql(f"UPDATE {{table}} SET is_sar = 'Mr Pending' WHERE day = '{day(16)}'")
    done = reviewed.run(27)
    # It shows once six of seven days have none.
    assert done.message("outcomes_missing").startswith("7.1% of the cases of 2026-02-15 to")
    assert done.message("outcomes_unreadable").startswith("2,000 cases")
    assert "Pending" not in reviewed.everything_stored()


def test_rows_that_are_purged_before_they_mature_are_a_problem(reviewed):
    reviewed.load(range(1, 8))
    reviewed.run(1)
    reviewed.sql(f"DELETE FROM {{table}} WHERE day = '{day(1)}'")
    assert "were gone before" in reviewed.run(1 + MATURES).message("outcomes_missing")


def test_without_outcomes_in_the_baseline_the_first_matured_days_stand_in(reviewed):
    reviewed.sql("UPDATE {table} SET is_sar = NULL")
    reviewed.load(range(1, 29))
    reviewed.load(range(29, 41), score=shuffled)
    first = outcomes(reviewed.run(28 + MATURES))
    assert (first["baseline"], first["current"]["gini"]) == (None, pytest.approx(0.4, abs=0.05))
    assert "the first to mature will stand in" in reviewed.postbox.take()[0].text
    later = outcomes(reviewed.run(40))
    assert (later["baseline"], later["baseline_source"]) == (first["current"], "nights")
    assert ("outcomes_fell", "score", "") in reviewed.alerts()
    reviewed.cli("verify")


def test_a_sample_in_a_file_brings_its_outcomes(reviewed):
    sample = reviewed.folder / "sample.csv"
    reviewed.sql(f"COPY (SELECT score, amount, is_sar FROM {{table}}) TO '{sample}'")
    ((converted,),) = reviewed.sql("SELECT count_if(is_sar = 'Y') FROM {table}")
    reviewed.model["baseline"] = {"file": "sample.csv"}
    reviewed.load(range(1, 8))
    assert outcomes(reviewed.run(7))["baseline"]["whole"]["converted"] == converted


def test_late_rows_do_not_take_away_a_nights_outcomes(reviewed):
    reviewed.load(range(1, 9), score=shuffled)
    reviewed.run(7)
    reviewed.load(7, rows=50)
    reviewed.run(8)
    stored = reviewed.history(
        f"SELECT outcomes FROM psi_measurements WHERE period_end = '{day(7)}' ORDER BY id"
    )
    assert len(stored) == 2 and stored[0] == stored[1] != (None,)
    assert reviewed.history("SELECT kind FROM psi_events WHERE kind = 'corrected'") == []
    del reviewed.model["outcome"]
    reviewed.model["exclude"] = ["is_sar"]
    reviewed.night(9)
    assert reviewed.alerts() == {}


def test_verify_covers_outcomes_and_a_restatement_takes_in_late_ones(reviewed):
    reviewed.load(range(1, 9))
    dates = "--start", day(1), "--end", day(8)
    reviewed.cli("backfill", *dates)
    reviewed.cli("verify", "--recount")
    reviewed.sql(f"UPDATE {{table}} SET is_sar = 'N' WHERE is_sar IS NULL AND day = '{day(2)}'")
    done = reviewed.cli("verify", "--recount", exits=1)
    assert f"{day(2)}: the warehouse now gives other outcomes" in done.out + done.err
    reviewed.cli("backfill", *dates, "--restate")
    reviewed.cli("verify", "--recount")
    reviewed.history("UPDATE psi_outcome_days SET counts = json_set(counts, '$.yes[8]', 99)")
    done = reviewed.cli("verify", exits=1)
    assert "its outcomes differ" in done.out + done.err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": None, "cutoffs": {}}, "outcome: needs `score`"),
        ({"features": ["IS_SAR"]}, "outcome: 'is_sar' cannot also be a feature"),
        ({"segments": ["is_sar"]}, "outcome: 'is_sar' cannot also be a feature"),
    ],
)
def test_the_outcome_is_never_a_feature(reviewed, settings, message):
    reviewed.model |= settings
    assert message in reviewed.cli("check", exits=2).err


def test_a_score_that_is_stored_as_text_has_outcomes(reviewed):
    reviewed.load(range(1, 8))
    reviewed.sql("ALTER TABLE {table} ALTER score TYPE VARCHAR")
    reviewed.model["overrides"] = {"score": {"kind": "numeric"}}
    review = outcomes(reviewed.run(7))
    assert (review["is_judged"], review["falls"]) == (True, [])


def test_check_finds_a_mistyped_outcome(reviewed):
    reviewed.model["outcome"]["column"] = "is_saar"
    assert "Did you mean 'is_sar'?" in reviewed.cli("check", "--quick", exits=2).out


def test_a_day_that_is_mostly_purged_keeps_its_outcomes(reviewed):
    reviewed.load(range(1, 9), score=shuffled)
    reviewed.run(7)
    reviewed.sql(f"DELETE FROM {{table}} WHERE day = '{day(1)}' AND score > 10")
    assert outcomes(reviewed.run(8))["current"]["whole"]["cases"] == 6_000
