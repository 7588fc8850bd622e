"""Logging in to SMTP with a token: a real token server, and a real mail server."""

import json
from urllib.parse import parse_qsl

import pytest
import trustme

from tests.support.bank import day
from tests.support.postbox import TokenPostbox
from tests.support.web import WebServer, tls_context

# aiosmtpd's own use of an attribute that it has deprecated
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")
SECRET, TOKEN = "hunter2~&=+", "eyJ0b2tlbg"


@pytest.fixture
def tokens(bank):
    """The token server. The bank mails through a server that wants its token."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(bank.folder / "ca.pem")
    box = TokenPostbox(TOKEN, tls_context=tls_context(authority), require_starttls=True).start()

    def answer(post):
        given = dict(parse_qsl(post.body))["client_secret"]
        if given == SECRET:
            return 200, {"access_token": server.token}
        return 401, {"error": "invalid_client", "error_description": f"No {given}.\r\nTrace: 1"}

    with WebServer(authority) as server:
        server.answer, server.token = answer, TOKEN
        url = f"https://{server.address}/token"
        server.login = {"token_url": url, "client_id": "psi", "client_secret": SECRET}
        bank.mail_through(box, security="starttls", ca_file="ca.pem", oauth2=server.login)
        bank.load(1)
        yield server
    box.stop()


def failure(bank):
    done = bank.cli("run", "--json", "--date", day(1), exits=1)
    shown = f"{done} {bank.cli('status', exits=1)} {bank.everything_stored()}"
    assert [secret for secret in ("hunter", TOKEN, "dXNlcj1") if secret in shown] == []
    assert bank.postbox.take() == []
    return done.message("mail")


@pytest.mark.parametrize("token", [TOKEN, TOKEN * 50], ids=["short", "too long for one line"])
def test_one_token_serves_every_message(bank, tokens, token):
    tokens.token = bank.postbox.token = token
    bank.add_model("cards", email={"to": ["cards@bank.example"]})
    bank.run()
    assert (len(bank.postbox.take()), bank.postbox.mailboxes) == (2, ["psi@bank.example"] * 2)
    (request,) = tokens.take()
    assert dict(parse_qsl(request.body)) == {
        "grant_type": "client_credentials",
        "client_id": "psi",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }
    assert not any(secret in bank.everything_stored() for secret in ("hunter", TOKEN))


def test_a_wrong_secret_is_named_and_the_message_waits(bank, tokens):
    tokens.login["client_secret"] = "hunter3"
    assert "the client_secret is wrong" in failure(bank)
    tokens.login["client_secret"] = SECRET
    bank.run()
    assert bank.subjects() == ["Stable: checked 3 of 3"]


def test_a_token_that_is_refused_is_not_repeated(bank, tokens):
    bank.postbox.token = "another"
    bank.settings["email"]["smtp"]["username"] = "shared@bank.example"
    message = failure(bank)
    assert "refused the token for shared@bank.example" in message
    assert "535 5.7.3" in message


def test_a_server_without_xoauth2_is_sent_nothing(bank, tokens, postbox):
    bank.mail_through(postbox, ca_file="ca.pem", oauth2=tokens.login)
    assert "offers no XOAUTH2" in failure(bank)


def test_a_token_server_that_is_not_trusted_gets_no_secret(bank, tokens):
    del bank.settings["email"]["smtp"]["ca_file"]
    assert "certificate is not trusted" in failure(bank)
    assert tokens.posts + tokens.refused == []


@pytest.mark.parametrize("answer", [(302, {}), (200, "<html>"), (503, {})])
def test_an_answer_that_has_no_token(bank, tokens, answer):
    tokens.answer = lambda post: answer
    assert f"gave no token: HTTP {answer[0]}." in failure(bank)


def test_status_needs_none_of_the_logins_variables(bank, tokens):
    bank.run()
    tokens.login |= dict.fromkeys(tokens.login, "${PSI_TEST_UNSET}")
    assert bank.is_healthy()


@pytest.mark.parametrize("has_token", [False, True])
def test_from_an_airflow_connection(bank, tokens, monkeypatch, has_token):
    extra = {"auth_type": "oauth2", "disable_ssl": True, "ca_file": "ca.pem"}
    extra |= {"access_token": TOKEN} if has_token else tokens.login
    server = {"host": "127.0.0.1", "port": bank.postbox.port, "login": "shared@bank.example"}
    connection = {"conn_type": "smtp", "extra": extra} | server
    monkeypatch.setenv("AIRFLOW_CONN_RELAY", json.dumps(connection))
    monkeypatch.setenv("AIRFLOW_HOME", str(bank.folder / "airflow"))
    bank.settings["email"]["smtp"] = "airflow:relay"
    bank.write()
    process = bank.process("--verbose", "run", "--date", day(1))
    output = "".join(process.communicate(timeout=120))
    assert (process.returncode, bank.postbox.mailboxes) == (0, ["shared@bank.example"]), output
    assert (len(bank.postbox.take()), len(tokens.take())) == (1, int(not has_token))
    assert not any(secret in output + bank.everything_stored() for secret in ("hunter", TOKEN))
