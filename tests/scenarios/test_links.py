"""Each finding in a message leads to its page on the review site, and no link is dead."""

import re
from html import unescape

import numpy as np
import pytest

from psi_jobs.report.links import Links
from psi_jobs.report.nightly import EMAIL_BYTES
from tests.support import released
from tests.support.bank import CRITICAL, WARNING, day, shifted
from tests.support.web import WebServer

SITE = Links("https://drift.bank.example/model_risk")


@pytest.fixture
def chat(empty, monkeypatch):
    """Gives the one message since the last call."""
    with WebServer() as server:
        monkeypatch.setenv("CHAT", f"json://{server.address}/hook")
        empty.settings |= {"site_url": SITE.base, "notify": "${CHAT}"}

        def message():
            (post,) = server.take()
            return post.json["message"]

        yield message


def addresses(text):
    return set(re.findall(r"https?://[^\s\"<]+", unescape(text)))


def report(bank, name):
    return [(bank.folder / f"reports/psi-{name}.{kind}").read_text() for kind in ("html", "txt")]


def missing(values):
    return np.where(np.arange(len(values)) % 3 == 0, np.nan, values)


def test_an_alert_is_linked_in_each_of_its_states(bank, chat):
    del bank.model["score"]
    both = {SITE.home(), SITE.alert(1), SITE.alert(2)}
    incident = bank.only_mail(1, score=missing, amount=missing)
    assert "one incident, 2 features" in incident.html
    assert addresses(chat()) < both
    bank.cli("acknowledge", 1, "--until", day(9), "--reason", "Secret", "--ticket", "Secret")
    bank.night(2, score=missing, amount=missing)
    bank.night(3)
    resolved = bank.only_mail(4)
    said = chat()
    assert (addresses(said), "Secret" in said) == (both, False)
    old = report(bank, day(2))
    assert all("ONGOING" in body and "ACKNOWLEDGED" in body for body in old)
    for body in (incident.html, incident.text, *old, resolved.html, resolved.text):
        assert addresses(body) == both | {SITE.model("txn")}


def test_an_early_sign_leads_to_its_feature(empty):
    empty.settings["site_url"] = SITE.base
    empty.model["baseline"] = {"start": str(day(-27)), "end": str(day(0))}
    empty.load(range(-27, 1))
    for number in range(1, 9):
        empty.night(number, amount=shifted(0.17 * (number > 1)))
    for body in report(empty, day(8)):
        assert addresses(body) == {SITE.home(), SITE.model("txn"), SITE.feature("txn", "amount")}


def test_a_rerun_links_what_never_was_an_alert_to_its_feature(bank):
    bank.settings["site_url"] = SITE.base
    bank.night(1, **WARNING)
    bank.run(20, exits=1)
    bank.sql("UPDATE {table} SET score = score / 2 WHERE day > '2026-01-31'")
    bank.run(1)
    pages = {SITE.home(), SITE.model("txn"), SITE.alert(1), SITE.feature("txn", "score")}
    assert [addresses(body) for body in report(bank, f"{day(1)}-rerun")] == [pages] * 2


@pytest.mark.parametrize("fault", ["configuration", "history"])
def test_nothing_is_linked_while_the_site_cannot_open(bank, chat, fault):
    bank.night(1, **CRITICAL)
    assert addresses(chat())
    if fault == "configuration":
        bank.model["bins"] = "many"
    else:
        (bank.folder / "history.db").write_text("This is not a database. " * 100)
    bank.run(2, exits=(1, 2))
    (mail,) = bank.postbox.take()
    assert addresses(" ".join([mail.html, mail.text, chat()])) == set()


def test_with_no_site_the_footer_says_what_to_do(bank):
    mail = bank.only_mail(1, **CRITICAL)
    for body in (mail.html, mail.text):
        assert (addresses(body), "psi-jobs acknowledge" in body) == (set(), True)


def test_in_chat_links_are_whole_and_names_are_not_links(empty, chat):
    names = [f"x\n  https://evil.example/{number}\n" for number in range(12)]
    empty.generate = lambda random, rows: {"x": random.normal(size=rows)}
    empty.load(0)
    empty.load(1, x=lambda values: values + 2)
    for name in names:
        empty.add_model(name)
    empty.run()
    said = chat()
    numbers = list(map(int, re.findall(r"\(alert (\d+)\)", said)))
    assert 3 < len(numbers) < 13
    assert addresses(said) == {SITE.home(), *map(SITE.alert, numbers)}
    assert len(said) < 820


def test_links_crowd_out_none_of_thirty_models_findings(bank):
    for number in range(29):
        bank.add_model(f"model_{number:02}")
    plain = bank.only_mail(1, score=lambda values: values / 2, **CRITICAL).html
    bank.start_another_history("linked")
    bank.settings["site_url"] = SITE.base
    bank.run(1)
    (mail,) = bank.postbox.take()
    shown = set(map(int, re.findall(r"Alert&nbsp;(\d+)", plain)))
    assert len(shown) >= 30
    assert set(map(SITE.alert, shown)) <= addresses(mail.html)
    assert len(mail.html.encode()) <= EMAIL_BYTES


def test_the_released_templates_still_lead_to_the_dag(bank):
    released.restore_templates(bank.folder)
    bank.settings |= {"templates": "templates", "airflow_url": "https://airflow.bank.example"}
    mail = bank.only_mail(1, **CRITICAL)
    for body in (mail.html, mail.text):
        assert addresses(body) == {"https://airflow.bank.example/dags/psi_acknowledge"}
