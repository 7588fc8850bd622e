import re

import pytest

from psi_jobs.channels.apprise_service import load_service
from psi_jobs.channels.chat_text import without_markup
from psi_jobs.config.load import load_project
from psi_jobs.config.notify import NotifyUrl
from psi_jobs.config.trial import TriedSettings, with_settings
from psi_jobs.errors import ConfigError

SLACK = "https://hooks.slack.com/services/T1/B2/hunter2"
TEAMS = (
    "https://a1.b2.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows"
    "/c3/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sig=hunter2"
)


def project_with(tmp_path, top="", of_model=""):
    model = "table: t, time_column: day, baseline: {table: b}"
    (tmp_path / "psi.yml").write_text(
        f"warehouse: sqlite:///w.db\n{top}\n"
        f"models: [{{name: txn, {model}, {of_model}}}, {{name: cards, {model}}}]"
    )
    return load_project(tmp_path / "psi.yml")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("${TEAMS_URL}", "TEAMS_URL"),
        ("${TEAMS_URL}&rto=30", r"TEAMS_URL-\w{6}"),
        ("slack://${TOKEN}/#risk", r"slack-\w{6}"),
        ("pagerduty://hunter2@hunter2", r"pagerduty-\w{6}"),
        (SLACK, r"slack\.com-\w{6}"),
        (TEAMS, r"powerplatform\.com-\w{6}"),
    ],
)
def test_a_name_gives_nothing_away(written, name):
    assert re.fullmatch(name, NotifyUrl(written).name)


@pytest.mark.parametrize(("url", "service"), [(SLACK, "Slack"), (TEAMS, "Workflows")])
def test_the_address_that_a_chat_gives_out_is_understood(monkeypatch, url, service):
    monkeypatch.setenv("CHAT", url)
    assert service in load_service(NotifyUrl("${CHAT}").filled_in()).service_name


def test_a_variable_in_a_login_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a@b/c")
    project = project_with(tmp_path, "notify: jsons://psi:${PASSWORD}@127.0.0.1/in")
    assert load_service(project.notify[0].filled_in()).password == "a@b/c"


@pytest.mark.parametrize(
    "text",
    [
        "notify: [hunter2]",
        "notify: [json://a/b?to=c,hunter2]",
        "notify: json://a/hunter2, json://b/hunter2",
        "notify: {hunter2: a, hunter2: b}",
        "notify:\n  - json://a/hunter2: b",
        "notify: [[json://a/hunter2]]",
        "notify: ['json://a/hunter2]",
        "json://a/hunter2: b",
        "timezone: UTC\n  - json://a/hunter2",
        "email: {from: a@x.example, smtp: {host: m}, to: 'json://a/hunter2'}",
    ],
)
def test_a_mistake_does_not_quote_the_url(tmp_path, text):
    with pytest.raises(ConfigError, match=r"psi\.yml:\d") as refusal:
        project_with(tmp_path, text)
    assert "hunter2" not in str(refusal.value)


def test_a_model_that_nobody_would_hear_of_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="nobody would hear of 'cards'"):
        project_with(tmp_path, of_model="notify: ${CHAT}")


def test_other_settings_can_be_tried_on_a_model_with_urls(tmp_path):
    project = project_with(tmp_path, "notify: ${CHAT}", f"notify: '{SLACK}'")
    tried = with_settings(project.models[0], TriedSettings(warning=0.2))
    assert (tried.notify, "hunter2" in repr(project)) == (project.models[0].notify, False)


def test_ordinary_text_is_left_as_it_is():
    text = "[PSI] Critical: txn_v3.1, 1 new (2026-02-01)\n- amount_30d (alert 1), PSI 0.31."
    assert without_markup(text) == text


@pytest.mark.parametrize(
    "markup",
    [
        *("<at>Ann</at>", "<!here>", "@everyone", "#general", "[~ann]", "[a](b)", "!a!", ":smile:"),
        *("http://a", "www.example", "*a*", "_a_", "~a~", "`a`", "{{DATE(a)}}", "&lt;"),
    ],
)
def test_markup_is_left_with_nothing_to_open_it(markup):
    assert not re.search(r"[<@#\[*_~`{&]|[:.!]\S", without_markup(markup))
