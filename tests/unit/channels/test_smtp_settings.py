from types import SimpleNamespace

import pytest

from psi_jobs.channels import smtp_connection
from psi_jobs.config.load import load_project
from psi_jobs.config.mail import Smtp
from psi_jobs.errors import ConfigError

LOGIN = "tenant_id: bank.example, client_id: psi, client_secret: hunter2"


def smtp_of(tmp_path, smtp):
    model = "{name: txn, table: t, time_column: day, baseline: {table: b}}"
    (tmp_path / "psi.yml").write_text(
        f"warehouse: sqlite:///w.db\nmodels: [{model}]\n"
        f"email: {{from: a@x.example, to: b@x.example, smtp: {{host: mail.example, {smtp}}}}}"
    )
    return load_project(tmp_path / "psi.yml").email.smtp


def test_a_tenant_stands_for_microsofts_token_server(tmp_path):
    endpoint = smtp_of(tmp_path, f"oauth2: {{{LOGIN}}}").oauth2.endpoint
    assert endpoint == "https://login.microsoftonline.com/bank.example/oauth2/v2.0/token"


@pytest.mark.parametrize(
    ("smtp", "expected"),
    [
        (f"security: none, oauth2: {{{LOGIN}}}", "security: the token would go unencrypted"),
        (f"oauth2: {{token_url: 'http://sso.example/t', {LOGIN}}}", "token_url: write an https"),
        (f"oauth2: {{token_url: 'http://127.0.0.1.example', {LOGIN}}}", "write an https"),
        (f"username: a, password: hunter2, oauth2: {{{LOGIN}}}", "and not both"),
        ("oauth2: {client_id: psi, client_secret: hunter2}", "`tenant_id` or `token_url`"),
        (f"oauth2: {{{LOGIN},hunter2}}", "a comma cuts its value short"),
        ("oauth2: {client_secret hunter2}", "unknown key, which is not shown"),
    ],
)
def test_a_login_that_is_unsafe_or_incomplete_is_refused(tmp_path, smtp, expected):
    with pytest.raises(ConfigError, match=expected) as refusal:
        smtp_of(tmp_path, smtp)
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def from_airflow(monkeypatch):
    def read(extra, port=587, **in_psi_yml):
        fields = {"host": "mail.example", "port": port, "login": "psi", "password": "old"}
        connection = SimpleNamespace(extra_dejson=extra, **fields)
        monkeypatch.setattr(smtp_connection, "airflow_connection", lambda conn_id: connection)
        return smtp_connection.smtp_settings(Smtp(connection="relay", **in_psi_yml))

    return read


PLAIN = {"disable_tls": True, "disable_ssl": "true"}
CLIENT = {"auth_type": "oauth2", "tenant_id": "t", "client_id": "c", "client_secret": "hunter2"}


@pytest.mark.parametrize(
    ("extra", "others", "expected"),
    [
        ({}, {}, "starttls"),
        ({}, {"port": 465}, "tls"),
        ({"disable_ssl": True, "disable_tls": "false"}, {}, "starttls"),
        ({"disable_tls": True}, {}, "tls"),
        (PLAIN, {}, "none"),
        (PLAIN | {"security": "tls"}, {}, "tls"),
        (PLAIN, {"security": "starttls"}, "starttls"),
    ],
)
def test_no_setting_that_asks_for_tls_is_dropped(from_airflow, extra, others, expected):
    assert from_airflow(extra, **others).security == expected


def test_a_connection_as_airflows_form_saves_it(from_airflow):
    smtp = from_airflow(CLIENT | {"access_token": "", "scope": None, "timeout": None})
    assert (smtp.username, smtp.password, smtp.timeout_seconds) == ("psi", None, 30)
    assert smtp.oauth2.scope == "https://outlook.office.com/.default"
    assert from_airflow(CLIENT | {"auth_type": "basic"}).oauth2 is None


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (CLIENT | PLAIN, "security: the token would go unencrypted"),
        (CLIENT | {"tenant_id": ""}, "oauth2: give `client_id`"),
        (CLIENT | {"auth_type": "OAuth"}, "auth_type should be"),
    ],
)
def test_a_connection_that_is_unsafe_or_incomplete_is_refused(from_airflow, extra, expected):
    with pytest.raises(ConfigError, match=f"Airflow connection 'relay': {expected}"):
        from_airflow(extra)
