"""How many cases the score's cut-off raises."""

import numpy as np
import pytest

from tests.support.bank import day

HEAD = "head@bank.example"


def cases(count):
    """A change that gives a day's first rows a score of 90, and keeps the rest under 85."""
    return lambda scores: np.where(np.arange(len(scores)) % 2_000 < count, 90, scores * 0.84)


@pytest.fixture
def alerting(empty):
    """The baseline has 40 cases a day, in 2,000 rows."""
    empty.model |= {"score": "score", "cutoffs": {"score": [85]}}
    empty.settings["email"] |= {"critical_to": [HEAD], "every_night": True}
    empty.load(range(-13, 1), score=cases(40))
    return empty


def test_every_email_and_pack_has_the_cases_a_day_and_their_trend(alerting):
    for number, count in enumerate((38, 44), 1):
        alerting.night(number, score=cases(count))
    mail = alerting.only_mail(3, score=cases(50))
    assert "Stable" in mail.subject
    comparison = "(2.5% of rows), against 40 (2%) in the baseline."
    assert f"txn, score ≥ 85: 50 cases a day {comparison}" in mail.text
    assert f"<b>50 cases a day</b> {comparison}" in mail.html
    for body in (mail.text, mail.html):
        assert "Last 3 days, oldest first: 38 · 44 · 50" in body
    (volume,) = alerting.run(3).json["alert_volumes"]
    assert (volume["cases"], volume["baseline_rate"]) == (50, pytest.approx(40))

    alerting.cli("report", "--month", "2026-02")
    pack = (alerting.folder / "reports" / "psi-pack-2026-02.html").read_text()
    # (38 + 44 + 50) / 3
    assert "<b>44 cases a day</b> (2.2% of rows), against 40 (2%) in the baseline" in pack
    assert f"<title>{day(2)}: 44</title>" in pack


def test_a_model_that_stops_raising_cases_is_critical(alerting):
    alerting.night(1, score=cases(40))
    alerting.load(2, score=cases(0))
    alerting.run(2)
    mails = alerting.postbox.take()
    assert HEAD in [reader for mail in mails for reader in mail.to]
    assert all(mail.subject.startswith("[PSI] Critical") for mail in mails)
    assert "about 40 fewer alerts a day. The model raised no cases." in mails[0].text
    assert alerting.alerts()["cutoff", "score", ""]["peak"] == "critical"
    alerting.cli("report", "--month", "2026-02", "--send")
    rated = "txn: high. The score, cut-off at or above 85: critical on 1 night"
    assert rated in alerting.postbox.take()[0].text


def test_a_warning_escalates_and_the_tolerances_can_be_set(alerting):
    alerting.model["cutoff_tolerance"] = {"warning": 2.5, "critical": 3}
    assert alerting.night(1, score=cases(99)) == ["Stable: checked 3 of 3"]
    assert alerting.night(2, score=cases(119)) == ["Warning: 1 new"]
    assert set(alerting.night(3, score=cases(120))) == {"Critical: 1 escalated"}
    del alerting.model["cutoff_tolerance"]["warning"]
    alerting.load(4, score=cases(120))
    alerting.run(4)
    assert "cutoff_tolerance.warning from 2.5 to 1.5" in alerting.postbox.take()[0].text


def test_a_day_off_gives_the_latest_volume(alerting):
    alerting.model["idle_days"] = [str(day(2))]
    alerting.night(1, score=cases(38))
    alerting.run(2)
    assert f"38 cases on {day(1)}" in alerting.postbox.take()[0].text


def test_a_sample_from_elsewhere_gives_only_a_share(alerting):
    table = alerting.model["table"]
    alerting.model["baseline"] = {"query": f"SELECT * FROM {table} WHERE day < '{day(1)}'"}
    text = alerting.only_mail(1, rows=1_000, score=cases(25)).text
    assert "25 cases a day (2.5% of rows), against 20 at the baseline's share of 2%." in text


def test_verify_notices_an_altered_volume(alerting):
    alerting.night(1, score=cases(38))
    alerting.cli("verify")
    alerting.history("UPDATE psi_measurements SET alert_volumes = replace(alert_volumes, 38, 39)")
    done = alerting.cli("verify", exits=1)
    assert "alert volumes differ" in done.out + done.err
