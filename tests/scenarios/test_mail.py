"""Nothing is lost and nothing is doubled: real processes, and a real SMTP server."""

import shutil
import ssl
import time

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.support.bank import CRITICAL, READER, day
from tests.support.postbox import Postbox

# aiosmtpd's own use of an attribute that it has deprecated
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


def finish(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out + err


def run_process(bank, number=1, before=""):
    bank.write()
    return finish(bank.process("run", "--date", day(number), before=before))


@pytest.fixture
def secure(bank):
    """Start a server with a private CA, for the bank to mail through."""
    authority, boxes = trustme.CA(), []
    authority.cert_pem.write_to_path(bank.folder / "ca.pem")
    bank.load(1)

    def start(security, name="127.0.0.1", password=None):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        options = (
            {"ssl_context": context}
            if security == "tls"
            else {"tls_context": context, "require_starttls": True}
        )
        if password:
            options |= {"auth_required": True, "auth_require_tls": security != "tls"}
            options["authenticator"] = lambda *given: AuthResult(
                success=given[-1].password == password.encode(), handled=False
            )
        boxes.append(Postbox(**options).start())
        return boxes[-1]

    yield start
    for box in boxes:
        box.stop()


@pytest.mark.parametrize("login", [{}, {"username": "psi", "password": "hunter2"}])
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_with_a_private_ca(bank, secure, security, login):
    bank.mail_through(
        secure(security, password=login.get("password")),
        security=security,
        ca_file="ca.pem",
        **login,
    )
    assert run_process(bank)[0] == 0
    assert len(bank.postbox.take()) == 1


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize(
    ("name", "settings"), [("127.0.0.1", {}), ("other.example", {"ca_file": "ca.pem"})]
)
def test_a_certificate_that_is_not_trusted_gets_no_mail(bank, secure, security, name, settings):
    bank.mail_through(secure(security, name), security=security, **settings)
    done = bank.run(exits=1)
    assert (done.status, bank.postbox.take()) == (1, [])
    assert "certificate is not trusted" in done.message("mail")


def test_the_default_never_falls_back_to_plain_text(bank):
    del bank.settings["email"]["smtp"]["security"]
    bank.load(1)
    assert "STARTTLS" in bank.run(exits=1).message("mail")
    assert bank.postbox.take() == []


def test_a_wrong_smtp_password_is_not_repeated(bank, secure):
    bank.mail_through(
        secure("starttls", password="right"),
        security="starttls",
        ca_file="ca.pem",
        username="psi",
        password="hunter2",
    )
    done = bank.run(exits=1)
    assert "535" in done.message("mail")
    assert "hunter2" not in f"{done} {bank.everything_stored()}"


def test_when_smtp_is_down_the_message_goes_with_the_next_run(each_history):
    bank = each_history
    bank.load([1, 2], **CRITICAL)
    bank.postbox.stop()
    assert run_process(bank, 1)[0] == 1
    assert "has not reached" in bank.cli("status", exits=1).err
    bank.postbox.start()
    assert run_process(bank, 2)[0] == 0
    (mail,) = bank.postbox.take()
    assert mail.subject == f"[PSI] Critical: txn, 1 new ({day(1)})"
    assert [(mail.message["Message-ID"],)] == bank.history("SELECT message_id FROM psi_messages")


def test_a_deferred_recipient_is_reported_and_retried_alone(bank):
    bank.settings["email"]["to"] = [READER, "gone@bank.example"]
    bank.postbox.refused = {"gone@bank.example": "450 Mailbox busy"}
    bank.load(1)
    for _ in range(2):
        status, output = run_process(bank)
        assert (status, "refused gone@bank.example: 450" in output) == (1, True)
    bank.postbox.refused = {}
    assert run_process(bank)[0] == 0
    first, second = bank.postbox.take()
    assert (first.to, second.to, first.raw) == ([READER], ["gone@bank.example"], second.raw)


def test_a_recipient_who_is_removed_is_no_longer_tried(bank):
    bank.settings["email"]["to"] = [READER, "gone@bank.example"]
    bank.postbox.refused = {"gone@bank.example": "450 Mailbox busy"}
    bank.night(1, exits=1)
    bank.settings["email"]["to"] = [READER]
    bank.postbox.refused = {}
    bank.run()
    (last_word,) = (mail for mail in bank.postbox.take() if "gone@bank.example" in mail.to)
    assert "you no longer get txn" in last_word.subject


def test_a_message_that_the_server_defers_is_sent_again_unchanged(bank):
    bank.load(1)
    bank.postbox.on_data = lambda: "451 Try later"
    assert "451" in bank.run(exits=1).message("mail")
    bank.postbox.on_data = lambda: None
    assert bank.run().status == 0
    deferred, accepted = bank.postbox.take()
    assert deferred.raw == accepted.raw


def test_three_runs_at_once_give_one_set_of_rows_and_one_email(each_history):
    bank = each_history
    bank.load(1, **CRITICAL)
    bank.add_model("cards")
    bank.write()
    processes = [bank.process("run", "--date", day(1)) for _ in range(3)]
    assert [finish(process)[0] for process in processes] == [0, 0, 0]
    stored = bank.row_counts()
    assert [
        stored[f"psi_{name}"] for name in ("baselines", "day_counts", "results", "alerts", "events")
    ] == [2, 2, 6, 2, 2]
    assert bank.subjects() == ["Critical: 2 models, 2 new"]


DIE_BEFORE_WRITE = """
import itertools, os, sqlalchemy as sa
writes = itertools.count()
@sa.event.listens_for(sa.Engine, "before_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith(("INSERT", "UPDATE", "COMMIT", "\\nCREATE TABLE psi_results")):
        if next(writes) == {}:
            os.kill(os.getpid(), 9)
"""


def test_kill_9_before_every_write(each_history, request):
    """Each trial starts from no history at all, so the migration and the fit are killed too."""
    bank = each_history
    bank.load(1, **CRITICAL)
    assert bank.run().status == 0
    expected = bank.row_counts()
    bank.postbox.take()
    for write in range(100):
        if "history" in bank.settings:
            bank.settings["history"] = request.getfixturevalue("postgres").new_database().url
        else:
            (bank.folder / "history.db").unlink()
        shutil.rmtree(bank.folder / "reports")
        status, _ = run_process(bank, before=DIE_BEFORE_WRITE.format(write))
        if status == 0:
            break
        assert status == -9
        accepted_before = len(bank.postbox.mail)
        assert bank.run().status == 0
        assert bank.row_counts() == expected
        mail = bank.postbox.take()
        # Killed between the server's yes and our note of it, the same message goes once more.
        assert len(mail) == 1 + accepted_before
        assert len({one.raw for one in mail}) == 1
        assert "Critical: txn, 1 new" in mail[0].subject
    assert 15 < write < 99


def test_kill_9_while_the_server_holds_the_message(bank):
    bank.load(1)
    bank.write()
    process = bank.process("run", "--date", day(1))
    bank.postbox.on_data = lambda: (process.kill(), time.sleep(0.2), "451 Lost")[-1]
    assert finish(process)[0] == -9
    bank.postbox.on_data = lambda: None
    assert bank.run().status == 0
    lost, delivered = bank.postbox.take()
    assert lost.message["Message-ID"] == delivered.message["Message-ID"]
