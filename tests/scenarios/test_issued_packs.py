"""Issuing a pack, signing it, and checking it later."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from psi_jobs.airflow import tasks
from psi_jobs.airflow.runs import Run
from psi_jobs.config.load import load_project
from psi_jobs.domain.packs import Role
from psi_jobs.errors import FormError, PsiError, UsageError
from psi_jobs.history import packs
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.review import signing
from tests.support import released
from tests.support.bank import CRITICAL, READER, day

MONTH = "--month", "2026-02"
REVIEWER, APPROVER = Role


def read(bank, what, *arguments):
    with open_history(load_project(bank.config)) as history:
        return what(history, *arguments)


def issue(bank, how="--issue"):
    bank.cli("report", *MONTH, how)
    return read(bank, packs.headers)[0]


def sign(bank, pack, role, actor, conclusion="Fit for use", review=None):
    project = load_project(bank.config)
    return signing.sign(
        project, pack.id, role, actor, conclusion, pack.digest, review and review.id
    )


def test_an_issued_pack_never_changes_and_a_draft_does_not_replace_it(running_bank):
    bank, folder = running_bank, running_bank.folder / "reports"
    bank.cli("report", *MONTH)
    assert ">Draft<" in (folder / "psi-pack-2026-02.html").read_text()
    assert read(bank, packs.headers) == []
    pack = issue(bank)
    assert issue(bank) == pack
    bank.night(2)
    assert bank.cli("report", *MONTH).out.strip().endswith("psi-pack-2026-02-draft.html")
    for name in ("psi-pack-2026-02.html", "psi-pack-2026-02-v1.html"):
        assert sha256((folder / name).read_bytes()).hexdigest() == pack.digest
    assert b">Draft<" not in read(bank, packs.content, pack.id)
    assert bank.postbox.take() == []


def test_only_a_whole_projects_ended_period_is_issued(running_bank):
    for arguments in ([*MONTH, "--model", "txn"], ["--month", "2999-01"]):
        running_bank.cli("report", "--issue", *arguments, exits=2)
    running_bank.cli("report", "--send", *MONTH, "--model", "txn")
    assert b">Draft<" in running_bank.postbox.take()[0].attachment
    assert read(running_bank, packs.headers) == []


def test_readers_get_the_issued_file_or_an_extract_and_again_only_if_theirs_changed(running_bank):
    bank = running_bank
    bank.settings["site_url"] = "https://drift.bank.example"
    bank.add_model("cards", email={"to": [READER, "cards@bank.example"]})
    pack = issue(bank, "--send")
    mail = {one.to[0]: one for one in bank.postbox.take()}
    assert sha256(mail[READER].attachment).hexdigest() == pack.digest
    assert f"https://drift.bank.example/packs/{pack.id}" in mail[READER].text
    assert b"Your models, from version 1" in mail["cards@bank.example"].attachment
    bank.model["owner"] = "Payments"
    assert issue(bank, "--send").version == 2
    assert [one.to for one in bank.postbox.take()] == [[READER]]


def test_a_later_version_says_what_was_restated_and_why(running_bank):
    bank = running_bank
    bank.night(2, **CRITICAL)
    first = issue(bank)
    bank.cli("acknowledge", 1, "--until", day(40), "--reason", "A campaign")
    (*_, decided) = read(bank, packs.restated, issue(bank).id)
    assert decided.what == "A decision on alert 1 was added."
    assert "A campaign" in decided.why

    bank.sql(f"UPDATE {{table}} SET amount = amount - 10 WHERE day = '{day(2)}'")
    bank.model["tier"] = 2
    bank.night(3)
    assert "version 2, is out of date: results of txn" in bank.cli("verify").out
    assert "Version 2 of the month's pack has" in bank.cli("explain", "txn", "amount", *MONTH).out
    third = issue(bank)
    why = {change.what: change.why for change in read(bank, packs.restated, third.id)}
    assert "amount from critical to stable" in why[f"The results of {day(2)} were replaced."]
    assert {f"Results were added for {day(3)}.", "The tier went from none to 2."} < why.keys()
    assert b"Restated since version 2" in read(bank, packs.content, third.id)
    assert [one.rating for one in read(bank, packs.ratings, first.id)] == ["medium"]
    assert [one.rating for one in read(bank, packs.ratings, third.id)] == ["incomplete"]
    assert bank.cli("verify").out.strip().endswith("3 issued packs checked: 0 differences.")


def test_one_person_reviews_and_another_approves_that_review(each_history):
    bank = each_history
    bank.night(1)
    pack = issue(bank)

    def refused(match, *arguments, error=UsageError, of=pack, **more):
        with pytest.raises(error, match=match):
            sign(bank, of, *arguments, **more)

    refused("must be reviewed", APPROVER, "bo")
    for conclusion in (" \n", "a\0b", "a\ud800", "x" * 4_001):
        refused("conclusion|control", REVIEWER, "ana", conclusion, error=FormError)
    refused("not the digest", REVIEWER, "ana", of=pack._replace(digest="0"))
    refused("no pack", REVIEWER, "ana", of=pack._replace(id=10**30))
    first, second = (sign(bank, pack, REVIEWER, actor) for actor in ("ana", "cy"))
    refused("someone else", APPROVER, "ANA", review=second)
    refused("newer review", APPROVER, "bo", review=first)

    with (
        ThreadPoolExecutor() as pool,
        open_history(load_project(bank.config)) as night,
        night.mail_lock(),
        night.model_lock("txn"),
    ):
        tries = [pool.submit(sign, bank, pack, APPROVER, f"bo{n}", "", second) for n in range(4)]
        assert sorted(isinstance(one.exception(), UsageError) for one in tries) == [0, 1, 1, 1]
    refused("no more signatures", REVIEWER, "di")
    assert signing.SignOff(read(bank, packs.signatures, [pack.id])[pack.id]).state == "approved"

    bank.night(2)
    superseded = issue(bank)
    bank.night(3)
    issue(bank)
    refused("later version", REVIEWER, "ana", of=superseded)
    bank.cli("verify")


@pytest.mark.parametrize(
    ("tampering", "expected"),
    [
        (f"UPDATE psi_packs SET content = x'{gzip.compress(b'ok', mtime=0).hex()}'", "its digest"),
        ("UPDATE psi_packs SET content = x'00'", "its digest"),
        ("UPDATE psi_packs SET figures = replace(figures, 'medium', 'low')", "row was altered"),
        ("UPDATE psi_packs SET issued_by = 'eve'", "row was altered"),
        ("UPDATE psi_packs SET figures = '{'", "row was altered"),
        ("UPDATE psi_packs SET version = 2", "version 1 is gone"),
        ("UPDATE psi_signatures SET digest = '0'", "ana is for another file"),
        ("UPDATE psi_signatures SET actor = 'ana'", "as approver breaks the rules"),
        ("DELETE FROM psi_signatures WHERE id = 1", "as approver breaks the rules"),
        ("DELETE FROM psi_days WHERE day = '2026-02-02'", "recomputed stable"),
        ("DELETE FROM psi_measurements WHERE id = 1", f"results of {day(1)} are gone"),
    ],
)
def test_verify_finds_a_pack_that_was_tampered_with(running_bank, tampering, expected):
    bank = running_bank
    bank.night(2, **CRITICAL)
    pack = issue(bank)
    sign(bank, pack, APPROVER, "bo", review=sign(bank, pack, REVIEWER, "ana"))
    bank.history(tampering)
    lines = bank.cli("verify", exits=1).out.splitlines()
    assert any(line.startswith("The pack for") and expected in line for line in lines)


def test_an_altered_file_is_neither_signed_nor_sent(running_bank):
    pack = issue(running_bank)
    running_bank.history("UPDATE psi_packs SET content = x'00'")
    with pytest.raises(PsiError, match="does not match its digest"):
        sign(running_bank, pack, REVIEWER, "ana")
    running_bank.cli("report", *MONTH, "--send", exits=1)
    assert running_bank.postbox.take() == []


def test_explain_gives_the_working_for_the_packs_figure(bank):
    bank.model["segments"] = ["country"]
    for number in (1, 2):
        bank.night(number, **CRITICAL)
    (model,) = read(bank, packs.figures, issue(bank).id)["models"]
    stated = {(name, segment): psi for name, segment, _, psi in model["sums"][0]["results"]}
    for segment in ("", "country=GB"):
        shown = bank.cli("explain", "txn", "AMOUNT", *MONTH, "--segment", segment, "--sql").out
        assert f"PSI {stated['amount', segment]:.10f}"[:-4] in shown
        assert "The sum of 2 stored days" in shown
        assert "Signal:" not in shown and "Version 1" not in shown
    for wrong in (["amont", *MONTH], ["amount", "--month", "2026-03"], ["amount", "--month", ""]):
        bank.cli("explain", "txn", *wrong, exits=2)
    bank.cli("explain", "txn", "amount", *MONTH, "--date", day(1), exits=2)


def test_the_monthly_task_issues_without_email_but_not_in_a_backfill(running_bank, monkeypatch):
    del running_bank.settings["email"]
    running_bank.write()
    monkeypatch.setenv("PSI_JOBS_CONFIG", str(running_bank.config))
    due = datetime(2026, 3, 3, 8, tzinfo=UTC)
    tasks.send_pack(Run("backfill", due))
    assert read(running_bank, packs.headers) == []
    tasks.send_pack(Run("scheduled", due))
    (pack,) = read(running_bank, packs.headers)
    assert (pack.period.end, pack.issued_by) == (day(28), "psi_monthly")


def test_a_teams_copy_of_only_the_released_charts_still_works(running_bank):
    released.restore_templates(running_bank.folder)
    (running_bank.folder / "templates/pack.html.j2").unlink()
    running_bank.settings["templates"] = "templates"
    running_bank.night(2, **CRITICAL)
    assert b"The bins of amount" in read(running_bank, packs.content, issue(running_bank).id)
