"""The email for someone with many models, and the words in it."""

import re

import numpy as np

from tests.support import released
from tests.support.bank import CRITICAL, WARNING, day


def lines_of(text, section):
    return text.replace("\r", "").split(f"\n{section}\n\n")[1].split("\n\n")[0].splitlines()


def missing(values):
    return np.where(np.arange(len(values)) % 3 == 0, np.nan, values)


def test_the_subject_gives_the_news_and_not_the_backlog(bank):
    bank.add_model("cards", exclude=["amount"])
    bank.add_model("loans", exclude=["amount", "country"])
    assert bank.night(1, **CRITICAL) == ["Critical: 1 new"]
    bank.load(2, country=lambda values: np.where(np.arange(2_000) < 50, "FR", values), **CRITICAL)
    bank.model["exclude"] = ["country"]
    bank.run(2)
    (mail,) = bank.postbox.take()
    assert mail.subject == f"[PSI] Warning: cards, 1 new, monitoring changed ({day(2)})"
    assert [re.sub(r"0\.00\d", "small", row) for row in lines_of(mail.text, "MODELS")] == [
        "- cards: Warning, 1 new, 1 open, score PSI small",
        "- txn: Critical, 0 new, 1 open, score PSI small",
        "- loans: Stable, 0 new, 0 open, score PSI small",
    ]
    assert re.search(r"\* country \[cards\]: WARNING, new, PSI 0\.1\d, alert 2", mail.text)
    (old,) = lines_of(mail.text, "ONGOING")
    assert re.match(r"\* amount \[txn\]: CRITICAL, PSI \S+ alert 1\. Since .* did not move", old)


def test_thirty_models_each_have_a_row_and_their_news_is_not_crowded_out(bank):
    for number in range(29):
        bank.add_model(f"model_{number:02}")
    bank.load(1, score=lambda values: values / 2, **CRITICAL)
    bank.run(1)
    (mail,) = bank.postbox.take()
    assert mail.subject == f"[PSI] Critical: 30 models, 60 new ({day(1)})"
    assert len(mail.html.encode()) < 70_000
    table, news = mail.html.split("NEW AND ESCALATED")
    for model in bank.settings["models"]:
        assert f">{model['name']}</td>" in table
        assert f"· {model['name']}</span>" in news


def test_each_finding_says_whether_the_score_moved_too(running_bank):
    running_bank.night(2, **CRITICAL)
    running_bank.night(3, score=lambda values: values / 2, **CRITICAL)
    reports = [(running_bank.folder / f"reports/psi-{day(n)}.txt").read_text() for n in (2, 3)]
    assert "The score did not move (PSI 0.00" in reports[0]
    assert "The score moved too (PSI" in lines_of(reports[1], "ONGOING")[0]


def test_each_feature_of_an_incident_has_its_own_number_and_state(bank):
    del bank.model["score"]
    bank.load(1, score=missing, amount=missing)
    bank.run(1)
    (mail,) = bank.postbox.take()
    numbers = {feature: alert["id"] for (_, feature, _), alert in bank.alerts().items()}
    assert "one incident, 2 features" in mail.html
    for feature, number in numbers.items():
        assert re.search(rf"{feature}[^\n]*: CRITICAL, new, PSI \S+ alert {number}\b", mail.text)
        assert f"Alert&nbsp;{number}" in mail.html
        bank.cli("acknowledge", number, "--until", day(9), "--reason", f"About {feature}")
    bank.night(2, score=missing, amount=missing)
    report = (bank.folder / f"reports/psi-{day(2)}.txt").read_text()
    said = [re.findall(r"score|amount", line) for line in lines_of(report, "ACKNOWLEDGED")]
    assert sorted(said) == [["amount"] * 2, ["score"] * 2]


def test_an_old_psi_is_dated(running_bank):
    running_bank.night(2, **CRITICAL)
    running_bank.load(3, rows=30)
    assert running_bank.run(3).statuses["amount"] == "inconclusive"
    (mail,) = running_bank.postbox.take()
    assert re.search(r"amount \[txn\]: CRITICAL, PSI \S+ on 2 Feb", mail.text)
    assert " on 2 Feb" in mail.html


def test_a_rerun_is_marked_and_has_true_dates(running_bank):
    bank = running_bank
    for number in (2, 3, 4, 5):
        bank.night(number, **WARNING)
    bank.sql(f"UPDATE {{table}} SET score = score / 2 WHERE day BETWEEN '{day(3)}' AND '{day(4)}'")

    def rerun(number):
        bank.run(number)
        return (bank.folder / f"reports/psi-{day(number)}-rerun.txt").read_text()

    assert "amount [txn]: WARNING, new" in rerun(2)
    assert "score (the score) [txn]: CRITICAL, new" in rerun(3)
    shown = rerun(4)
    assert "This is a rerun of an old date" in shown
    assert "NEW AND ESCALATED" not in shown
    score, amount = lines_of(shown, "ONGOING")
    assert f"Since {day(3)} (2 days)" in score
    assert f"alert 1. Since {day(2)} (3 days)" in amount


def test_a_substitute_share_and_a_constant_column_are_marked(empty):
    values = np.arange(1_000.0)
    empty.load_sides({"amount": (values, missing(values)), "version": ([3] * 1_000,) * 2})
    assert re.search(r"version .* none: constant", empty.cli("run", "--date", day(1)).out)
    shown = empty.cli("explain", "txn", "amount").out
    assert re.search(r"missing +0 +334 +\*0\.000500 +0\.334000", shown)
    assert "It is constant" in empty.cli("explain", "txn", "version").out
    empty.cli("report", "--month", "2026-02")
    report, pack = (
        (empty.folder / f"reports/psi-{name}.html").read_text() for name in (day(1), "pack-2026-02")
    )
    assert "version (constant)" in report
    assert all("* The bin is empty on that side" in text for text in (shown, report, pack))


def test_a_teams_copies_of_the_released_templates_still_work(running_bank):
    bank = running_bank
    released.restore_templates(bank.folder)
    bank.settings["templates"] = "templates"
    changes = [CRITICAL, {}, {}, {"score": missing, "amount": missing}]
    assert [len(bank.night(n, **change)) for n, change in enumerate(changes, 2)] == [1, 0, 1, 1]
    bank.cli("report", "--month", "2026-02")
