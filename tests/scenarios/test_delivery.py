"""A critical alert reaches someone, or `status` fails. One bad message holds up no other."""

import pytest

from psi_jobs.channels import mime
from psi_jobs.config.load import load_project
from psi_jobs.jobs.night.run import finish_night, run_one_model
from tests.support.bank import CRITICAL, READER, WARNING, day
from tests.support.postbox import HANG_UP, NO_MAILBOX

GONE = "gone@bank.example"


def test_a_hang_up_on_one_message_holds_up_no_other(bank):
    bank.add_model("cards", email={"to": ["cards@bank.example"]})
    bank.postbox.rejects = lambda mail: HANG_UP if mail.to == [READER] else None
    assert bank.only_mail(1, exits=1, **CRITICAL).to == ["cards@bank.example"]
    assert not bank.is_healthy()


def test_a_server_that_answers_too_late_gets_three_copies(bank):
    bank.settings["email"]["smtp"]["timeout_seconds"] = 0.5
    bank.postbox.delay = lambda mail: 5 * (f"({day(1)})" in mail.subject)
    sent = [bank.night(1, exits=1, **CRITICAL), bank.night(2, exits=1, **CRITICAL)]
    sent += [bank.night(3, exits=1, **CRITICAL), bank.night(4, **CRITICAL)]
    assert sent == [["Critical: 1 new"]] * 3 + [[]]
    assert "these critical alerts: 1." in bank.cli("status", exits=1).err
    halved = {"score": lambda values: values / 2}
    assert bank.night(5, **halved, **CRITICAL) == ["Critical: 2 new"]
    assert bank.is_healthy()


@pytest.mark.parametrize("reply", ["552 Too large", "554 No CSV files"])
def test_a_message_that_is_refused_goes_without_its_attachment(bank, reply):
    bank.postbox.rejects = lambda mail: reply if b"filename=" in mail.raw else None
    mail = bank.only_mail(1, **CRITICAL)
    assert mail.subject.startswith("[PSI] Critical")
    assert all(f"psi-{day(1)}.csv is not attached" in part for part in (mail.text, mail.html))
    assert bank.is_healthy()
    bank.cli("report", "--month", "2026-02", "--send")
    assert "psi-pack-2026-02.html is not attached" in bank.postbox.take()[0].text


def test_a_size_that_the_server_announces_is_kept_to(bank):
    bank.model["segments"] = ["country"]
    size = len(bank.only_mail(1).raw)
    bank.postbox.stop()
    bank.postbox.options["data_size_limit"] = size - 500
    bank.postbox.start()
    bank.load(range(2, 8))
    assert "is not attached" in bank.only_mail(8).text


def test_attachments_are_bounded(bank, monkeypatch):
    monkeypatch.setattr(mime, "MOST_ATTACHED_BYTES", 10)
    mail = bank.only_mail(1)
    assert (list(mail.message.iter_attachments()), "too large to mail" in mail.text) == ([], True)


def test_news_in_a_message_that_is_refused_for_good_goes_in_the_next(bank):
    bank.postbox.rejects = lambda _: "554 Looks like spam"
    assert (bank.night(1, exits=1, **CRITICAL), bank.is_healthy()) == ([], False)
    bank.postbox.rejects = lambda _: None
    assert (bank.night(2, **CRITICAL), bank.is_healthy()) == (["Critical: 1 new"], True)


def test_the_others_hear_once_of_a_reader_who_has_left(bank):
    bank.settings["email"]["to"] = [READER, GONE]
    bank.postbox.refused = {GONE: NO_MAILBOX}
    bank.night(1, exits=1)
    assert f"refused {GONE}: 550" in bank.only_mail(2).text
    assert "refused" not in bank.only_mail(3, **WARNING).text
    assert (bank.night(4, **WARNING), bank.is_healthy()) == ([], True)


@pytest.mark.parametrize("mistake", ["absent", "address", "port"])
def test_a_critical_alert_goes_as_soon_as_email_is_mended(running_bank, mistake):
    bank, email = running_bank, running_bank.settings.pop("email")
    bank.postbox.refused = {GONE: NO_MAILBOX}
    if mistake == "address":
        bank.settings["email"] = email | {"to": [GONE]}
    elif mistake == "port":
        bank.settings["email"] = email
        bank.postbox.stop()
    for number in (2, 3):
        subjects = bank.night(number, exits=int(mistake != "absent"), **CRITICAL)
        assert not any("Critical" in subject for subject in subjects)
        assert "these critical alerts: 1." in bank.cli("status", exits=1).err
    if mistake == "port":
        bank.postbox.start()
    bank.settings["email"] = email
    assert bank.night(4, **CRITICAL)[0].startswith("Critical: 1 new")
    assert (bank.is_healthy(), bank.night(5, **CRITICAL)) == (True, [])


def test_without_email_an_acknowledgement_shows_that_someone_knows(bank):
    del bank.settings["email"]
    bank.night(1, **CRITICAL)
    assert not bank.is_healthy()
    bank.cli("acknowledge", 1, "--until", day(9), "--reason", "Seen in the report")
    assert bank.is_healthy()


def test_status_fails_until_what_was_measured_is_reported(running_bank):
    running_bank.load(2)
    project = load_project(running_bank.config)
    run_one_model(project, "txn", day(2), quiet=False, can_retry=False)
    assert "Measured, but not reported: txn" in running_bank.cli("status", exits=1).err
    finish_night(project, day(2), quiet=False)
    assert running_bank.is_healthy()
