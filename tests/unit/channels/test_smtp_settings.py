import pytest

from psi_jobs.config.load import load_project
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
