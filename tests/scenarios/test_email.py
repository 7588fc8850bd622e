import csv
import io
import re
import zipfile

import numpy as np
import pytest

from psi_jobs.channels import mime
from psi_jobs.config.load import load_project
from psi_jobs.report.links import links_for_readers
from tests.support.bank import CRITICAL, WARNING, day


def table(mail):
    return list(csv.DictReader(io.StringIO(mail.attachment.decode("utf-8-sig"), newline="")))


def test_a_finding_says_what_moved_since_when_and_what_to_check(running_bank):
    bank = running_bank
    bank.settings["airflow_url"] = "https://airflow.bank.example/"
    bank.night(2)
    bank.load(3, amount=lambda values: np.where(np.arange(2_000) < 620, np.nan, values))
    bank.run(3)
    (mail,) = bank.postbox.take()
    assert mail.subject == f"[PSI] Critical: txn, 1 new ({day(3)})"
    for body in (mail.text, mail.html):
        for expected in (
            "Missing rose from 0% to 31% of rows.",
            "sudden",
            "Check the join or feed",
            "31.0%",
            links_for_readers(load_project(bank.config)).alert(1),
            f"Period {day(3)}, 2,000 rows. Baseline version 1",
            "Thresholds 0.1 and 0.25",
        ):
            assert expected in body
    assert "PSI, last 7 days: – – – – 0.00" in mail.text
    assert not re.search(r"<(img|svg|style|script|link)|data:|display:\s*(flex|grid)", mail.html)
    assert {path.suffix for path in (bank.folder / "reports").glob(f"psi-{day(3)}.*")} == {
        ".html",
        ".txt",
        ".csv",
    }


def test_the_order_of_sections(running_bank):
    bank = running_bank

    def other_country(values):
        return np.where(values == "GB", "FR", values)

    bank.night(2, country=other_country, **WARNING)
    bank.night(3, **WARNING)
    bank.load(4, rows=4_500, score=lambda values: values / 2, **WARNING)
    bank.run(4)
    (mail,) = bank.postbox.take()
    assert mail.subject == f"[PSI] Critical: txn, 2 new, 1 ongoing, 1 resolved ({day(4)})"
    for body in (mail.text, mail.html):
        marks = (
            "Score PSI" if body == mail.html else "MODELS",
            "COULD NOT BE",
            "NEW AND ESCALATED",
            "RESOLVED",
            "ONGOING",
            "(3 days)",
            "Baseline version",
        )
        places = [body.index(mark) for mark in marks]
        assert places == sorted(places)


def test_the_score_comes_first_and_then_root_psi_times_importance(empty):
    values = np.random.default_rng(1).normal(size=3_000)
    flags = np.array(["a", "b"] * 1_500)
    empty.load_sides(
        {
            "mild": (values, values - 0.42),
            "huge": (values, np.where(flags == "a", np.nan, values)),
            "vital": (flags, np.where(np.arange(3_000) < 300, "c", flags)),
            "output": (values, values + 0.42),
        }
    )
    empty.model |= {"score": "output", "importance": {"vital": 0.9, "mild": 1.0, "huge": 0.1}}
    empty.run()
    assert re.findall(r"^\* (\w+) ", empty.postbox.take()[0].text, re.MULTILINE) == [
        "output",
        "vital",
        "mild",
        "huge",
    ]


@pytest.mark.parametrize("models", [1, 30])
def test_six_hundred_breaches_fit_and_the_csv_has_them_all(empty, models):
    random = np.random.default_rng(2)
    changes = (
        lambda x: x + 1,
        lambda x: x - 1,
        lambda x: x * 3,
        lambda x: np.where(x > 0, np.nan, x),
    )
    names = [f"特征_{'很长' * 30}_{at}" for at in range(600 // models)]
    empty.load_sides(
        {
            name: (random.normal(size=500), changes[at % 4](random.normal(size=500)))
            for at, name in enumerate(names)
        }
    )
    for number in range(1, models):
        empty.add_model(f"模型{'名' * 70}{number}")
    empty.run()
    (mail,) = empty.postbox.take()
    assert len(mail.html.encode()) < 80_000
    assert re.search(r"\d+ more(, in the CSV| alerts left out)", mail.html)
    assert mail.attachment.startswith(b"\xef\xbb\xbf")
    breaches = [row for row in table(mail) if row["status"] == "critical"]
    assert (len(breaches), {row["feature"] for row in breaches}) == (600, set(names))


def test_names_and_levels_stay_text(empty):
    nasty = [
        "<script>alert(1)</script>",
        "=SUM(A1)",
        "two\r\nBcc: x@evil.example",
        "{{ 7 * 7 }}",
        "@cmd",
        "\x1b[2J",
    ]
    empty.load_sides({name: (["a"] * 300, [name, "a"] * 150) for name in nasty})
    empty.model["name"] = "<b>m</b>\nSubject: hacked"
    shown = (
        empty.cli("run", "--date", day(1)).out
        + empty.cli("explain", empty.model["name"], nasty[-1]).out
    )
    empty.cli("report", "--month", "2026-02", "--output", empty.folder / "pack.html")
    (mail,) = empty.postbox.take()
    for html in (
        mail.html,
        (empty.folder / "pack.html").read_text(),
        (empty.folder / f"reports/psi-{day(1)}.html").read_text(),
    ):
        assert "<script>" not in html
        assert "<b>m</b>" not in html
        assert "&lt;script&gt;alert(1)&lt;/script&gt;" in html
    assert (mail.message["Bcc"], mail.message.get_all("Subject")) == (None, [mail.subject])
    assert "\nBcc" not in mail.text
    assert "\x1b" not in shown + mail.text
    assert {row["feature"] for row in table(mail)} == {
        f"'{n}" if n[0] in "=@" else n for n in nasty
    }


def test_a_psi_just_under_a_threshold_is_not_rounded_up_to_it():
    from psi_jobs.report.environment import environment

    assert environment().from_string("{{ 0.2499 | psi }} {{ 0.29 | psi }}").render() == "0.24 0.29"


def test_nothing_judged_is_not_called_stable(empty):
    identifiers = [f"id{n}" for n in range(500)]
    empty.load_sides({"id": (identifiers, identifiers), "x": ([1, 2] * 250,) * 2})
    empty.run()
    assert empty.subjects() == ["Partly inconclusive: checked 1 of 2"]


def test_a_team_overrides_a_template(bank):
    own = bank.folder / "own"
    own.mkdir()
    (own / "email.html.j2").write_text(
        '{% extends "builtin/email.html.j2" %}{% block banner %}Internal {{ "<" }}{% endblock %}'
    )
    (own / "subject.txt.j2").write_text("AML\n{{ digest.subject }}")
    bank.settings["templates"] = "own"
    bank.load(1, **CRITICAL)
    assert bank.run().status == 0
    (mail,) = bank.postbox.take()
    assert mail.subject.startswith("AML [PSI] Critical")
    assert "Internal &lt;" in mail.html
    assert "Likely cause" in mail.html


def test_a_broken_template_or_reports_folder_does_not_cost_the_alert(bank):
    (bank.folder / "own").mkdir()
    (bank.folder / "own" / "email.html.j2").write_text("{{ no.such.thing }}")
    bank.settings |= {"templates": "own", "reports": "psi.yml/reports"}
    bank.load(1, **CRITICAL)
    done = bank.run(exits=1)
    assert (done.status, done.problems) == (1, {("report", None)})
    assert bank.subjects() == ["Critical: 1 new"]


def test_a_very_large_attachment_is_zipped(bank, monkeypatch):
    monkeypatch.setattr(mime, "MOST_ATTACHED_BYTES", 1_000)
    bank.model["segments"] = ["country"]
    bank.load(1)
    bank.run()
    archive = zipfile.ZipFile(io.BytesIO(bank.postbox.take()[0].attachment))
    assert (
        archive.read(f"psi-{day(1)}.csv")
        == (bank.folder / f"reports/psi-{day(1)}.csv").read_bytes()
    )
