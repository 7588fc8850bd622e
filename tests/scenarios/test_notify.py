"""`notify`: the same news in short, at a real web server, and no URL anywhere else."""

import logging

import numpy as np
import pytest
import trustme

from psi_jobs.channels import apprise_service
from psi_jobs.config.load import load_project
from psi_jobs.report.links import links_for_readers
from tests.support.bank import CRITICAL, WARNING, day, psi_jobs
from tests.support.web import DRIP, HANG, WebServer

SECRET = "hunter2"


class Hooks(WebServer):
    """Each webhook has a path of its own, which starts with its variable's name."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.monkeypatch, self.failing = monkeypatch, {}
        self.answer = lambda post: self.failing.get(post.path.split("/")[1], (200, {}))

    def url(self, name, options=""):
        return f"json://{self.address}/{name}/{SECRET}{options}"

    def variable(self, name, options=""):
        self.monkeypatch.setenv(name, self.url(name, options))
        return f"${{{name}}}"

    def titles(self):
        """Of the posts since the last call, by webhook, each without its date."""
        found = {}
        for post in self.take():
            title = post.json["title"].removeprefix("[PSI] ").rpartition(" (")[0]
            found.setdefault(post.path.split("/")[1], []).append(title)
        return found


@pytest.fixture
def hooks(bank, monkeypatch, caplog):
    """The bank notifies CHAT. Each test ends by looking for a URL in history and the logs."""
    caplog.set_level(logging.DEBUG, "apprise")
    caplog.set_level(logging.DEBUG, "urllib3")
    with Hooks(monkeypatch) as server:
        bank.settings["notify"] = [server.variable("CHAT")]
        yield server
    assert not any(SECRET in record.getMessage() for record in caplog.get_records("call"))
    if (bank.folder / "history.db").exists() and "history" not in bank.settings:
        assert SECRET not in bank.everything_stored()


def failing_run(bank, number, exits=1):
    done = bank.run(number, exits=exits)
    assert SECRET not in str(done)
    return done


def test_chat_hears_what_email_does_and_when(bank, hooks):
    for number, changes in enumerate([{}, {}, CRITICAL, CRITICAL, {}, {}, {}], 1):
        bank.load(number, **changes)
        bank.run(number)
        bank.run(number)
    posts = [post.json for post in hooks.take()]
    assert [post["title"] for post in posts] == [mail.subject for mail in bank.postbox.take()]
    assert [post["type"] for post in posts] == ["success", "failure", "success"]
    assert posts[0]["message"] == f"As of {day(1)}: Stable, checked 3 of 3."
    assert "- Critical, new: amount in txn (alert 1), PSI " in posts[1]["message"]
    assert "- Resolved: amount in txn (alert 1)" in posts[2]["message"]


def test_it_needs_no_email(bank, hooks):
    del bank.settings["email"]
    bank.load(1, **CRITICAL)
    bank.run()
    assert (hooks.titles(), bank.is_healthy()) == ({"CHAT": ["Critical: txn, 1 new"]}, True)


def test_a_models_urls_replace_the_projects(bank, hooks):
    bank.add_model("cards", notify=[hooks.variable("CARDS")])
    bank.night(1, **CRITICAL)
    assert hooks.titles() == {"CHAT": ["Critical: txn, 1 new"], "CARDS": ["Critical: cards, 1 new"]}


def test_a_url_with_no_model_left_hears_only_of_the_jobs_problems(bank, hooks):
    bank.model["notify"] = hooks.variable("TXN")
    bank.night(1, **CRITICAL)
    assert list(hooks.titles()) == ["TXN"]
    bank.model["bins"] = "many"
    bank.run(2, exits=2)
    assert sorted(hooks.titles()) == ["CHAT", "TXN"]


def test_a_bad_night_fits_one_short_message(empty, monkeypatch):
    names = [f"feature_{number}_{'x' * 70}" for number in range(30)]
    empty.generate = lambda random, rows: {name: random.normal(size=rows) for name in names}
    empty.load(range(-6, 1), rows=1_000)
    for number in range(11):
        empty.add_model(f"model_{number}", features=names[number : number + 1])
    empty.add_model("absent", table="absent")
    with Hooks(monkeypatch) as hooks:
        empty.settings["notify"] = hooks.variable("CHAT", "?overflow=split")
        empty.night(1, exits=1, rows=1_000, **dict.fromkeys(names, lambda values: values + 2))
        (post,) = hooks.take()
    state, lines, _ = post.json["message"].split("\n\n")
    assert (state.endswith("1 model not checked."), len(post.json["message"]) <= 750) == (
        True,
        True,
    )
    first, second, *others, last = lines.splitlines()
    assert (first.startswith("- Table missing"), second.startswith("- Critical")) == (True, True)
    assert last == f"- And {13 - 2 - len(others)} more."


def test_teams_gets_a_card_over_tls(bank, hooks, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(bank.folder / "ca.pem")
    bank.settings["airflow_url"] = "https://airflow.bank.example"
    with WebServer(authority) as teams:
        monkeypatch.setenv("CHAT", f"workflows://{teams.address}/flow/{SECRET}\n")
        bank.load(1, **CRITICAL)
        assert "certificate is not trusted" in failing_run(bank, 1).message("mail")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(bank.folder / "ca.pem"))
        bank.run()
        (post,) = teams.take()
    title, body = (block["text"] for block in post.json["attachments"][0]["content"]["body"])
    assert (title, "\\" in body) == (f"[PSI] Critical: txn, 1 new ({day(1)})", False)
    links = links_for_readers(load_project(bank.config))
    assert body.endswith(f"\n  {links.alert(1)}\n\nAll models: {links.home()}")


@pytest.mark.parametrize("status", [302, 404, 500])
def test_a_url_that_fails_is_retried_alone(bank, hooks, status):
    bank.settings["notify"].append(hooks.variable("BROKEN", "?retry=3&optional=yes&redirect=yes"))
    hooks.failing["BROKEN"] = (status, {"echo": SECRET})
    bank.load([1, 2], **CRITICAL)
    assert f"to BROKEN failed: it answered HTTP {status}" in failing_run(bank, 1).message("mail")
    assert (list(hooks.titles()), len(hooks.refused), len(bank.subjects())) == (["CHAT"], 1, 1)
    assert "has not reached BROKEN. it answered" in bank.cli("status", exits=1).err
    hooks.failing.clear()
    bank.run(2)
    assert (hooks.take(), bank.subjects(), bank.is_healthy()) == (hooks.refused, [], True)


@pytest.mark.parametrize("silence", [HANG, DRIP])
def test_a_url_that_hangs_is_waited_for_once_a_run(bank, hooks, monkeypatch, silence):
    monkeypatch.setattr(apprise_service, "SPARE_SECONDS", 0.3)
    bank.settings["notify"].append(hooks.variable("ASLEEP", "?cto=0.2&rto=0.2"))
    hooks.failing["ASLEEP"] = silence
    bank.night(1, exits=1)
    bank.load(2, **CRITICAL)
    assert "no answer came in time" in failing_run(bank, 2).message("mail")
    assert (len(hooks.refused), len(hooks.titles()["CHAT"]), len(bank.subjects())) == (2, 2, 1)
    hooks.failing.clear()
    bank.run(2)
    assert hooks.titles()["ASLEEP"] == ["Stable: txn, checked 3 of 3", "Critical: txn, 1 new"]


def test_the_others_hear_once_of_a_url_that_stays_dead(each_history, hooks):
    bank = each_history
    bank.settings["notify"].append(hooks.variable("DEAD"))
    hooks.failing["DEAD"] = (404, {})
    assert [len(bank.night(number, exits=1)) for number in (1, 2)] == [1, 0]
    text = bank.only_mail(3, exits=1).text
    assert f"No message reached DEAD from {day(1)} to {day(2)}" in text
    assert "- Messages did not reach DEAD" in hooks.take()[-1].json["message"]
    assert [bank.night(number, exits=1) for number in (4, 5)] == [[], []]


def test_a_dead_mail_server_holds_up_no_chat_and_is_told_there(bank, hooks):
    bank.postbox.stop()
    bank.night(1, exits=1, **CRITICAL)
    assert hooks.titles() == {"CHAT": ["Critical: txn, 1 new"]}
    for number in (2, 3, 4):
        bank.night(number, exits=1, **CRITICAL)
    (post,) = hooks.take()
    assert "did not reach some or all email readers, from 2026-02-01" in post.json["message"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("", "the environment variable CHAT is not set"),
        (SECRET, "does not hold one URL"),
        (f"https://127.0.0.1/{SECRET}", "write jsons://"),
        (f"workflows://127.0.0.1/{SECRET}", "a part is wrong"),
    ],
)
def test_what_a_wrong_variable_missed_goes_to_its_next_value(bank, hooks, value, cause):
    hooks.monkeypatch.setenv("CHAT", value)
    bank.load(1, **CRITICAL)
    checked = bank.cli("check", "--quick", exits=2)
    assert (cause in checked.out, SECRET in str(checked)) == (True, False)
    assert cause in failing_run(bank, 1).message("mail")
    assert bank.subjects() == ["Critical: 1 new"]
    hooks.variable("CHAT")
    bank.run()
    assert (hooks.titles(), bank.subjects()) == ({"CHAT": ["Critical: txn, 1 new"]}, [])


@pytest.mark.parametrize("chat", [(200, {}), (500, {})], ids=["chat has it", "chat is dead"])
def test_news_in_an_email_that_was_refused_goes_in_the_next(bank, hooks, chat):
    bank.night(1)
    hooks.failing["CHAT"], exits = chat, int(chat[0] != 200)
    bank.postbox.rejects = lambda _: "554 Looks like spam"
    assert bank.night(2, exits=1, **CRITICAL) == []
    bank.postbox.rejects = lambda _: None
    assert bank.night(3, exits=exits, **CRITICAL) == ["Critical: 1 new"]
    hooks.failing.clear()
    bank.run(3)
    assert hooks.titles()["CHAT"].count("Critical: txn, 1 new") == 1
    assert bank.night(4, **CRITICAL) == []


def test_a_written_url_that_is_replaced_passes_on_its_news(bank, hooks):
    bank.settings["notify"], hooks.failing["OLD"] = [hooks.url("OLD")], (410, {})
    bank.night(1, exits=1, **CRITICAL)
    bank.settings["notify"] = [hooks.url("NEW")]
    assert bank.night(2, **CRITICAL) == ["Monitoring changed: 1 ongoing"]
    assert hooks.titles() == {"NEW": ["Critical: txn, 1 new, monitoring changed"]}
    assert (bank.night(3, **CRITICAL), hooks.take(), bank.is_healthy()) == ([], [], True)


def test_a_removed_variable_gets_a_last_message_and_is_no_longer_tried(bank, hooks):
    bank.settings["notify"] += [hooks.variable("DEAD"), hooks.url("WRITTEN")]
    hooks.failing["DEAD"] = (404, {})
    bank.night(1, exits=1)
    hooks.take()
    del bank.settings["notify"]
    assert "Readers removed: CHAT, DEAD, json-" in bank.only_mail(2).text
    assert hooks.titles() == {"CHAT": ["Monitoring changed: you no longer get txn"]}
    assert (bank.night(3), hooks.take(), bank.is_healthy()) == ([], [], True)


def test_a_renamed_variable_is_not_told_that_it_was_removed(bank, hooks):
    bank.night(1)
    hooks.monkeypatch.setenv("RENAMED", hooks.url("CHAT"))
    bank.settings["notify"] = ["${RENAMED}"]
    bank.night(2)
    assert not any("no longer" in title for title in hooks.titles()["CHAT"])


def test_check_sends_only_when_asked(bank, hooks):
    bank.settings["notify"].append(hooks.variable("BROKEN"))
    hooks.failing["BROKEN"] = (403, {})
    assert "notification: CHAT is JSON, BROKEN is JSON." in bank.cli("check", "--quick").out
    assert hooks.posts + hooks.refused == []
    tested = bank.cli("check", "--quick", "--send-test", exits=1).out
    assert ("to BROKEN failed" in tested, "went to CHAT" in tested) == (True, True)
    assert [post.json["title"] for post in hooks.take()] == ["[PSI] Test message"]


@pytest.mark.parametrize("mistake", ["    bins: many\n", "\tbins: 5\n"])
def test_a_broken_configuration_is_told_to_a_models_url_too(bank, hooks, mistake):
    del bank.settings["email"]
    bank.settings["models"] = bank.settings.pop("models")  # so that they end the file
    bank.add_model("cards", notify=hooks.variable("CARDS"))
    bank.load(1)
    bank.run()
    hooks.take()
    bank.config.write_text(bank.config.read_text() + mistake.removeprefix("  "))
    psi_jobs("run", "--date", day(2), "--config", bank.config, exits=2)
    posts = hooks.take()
    assert sorted(post.path.split("/")[1] for post in posts) == ["CARDS", "CHAT"]
    assert "- Configuration broken, new" in posts[0].json["message"]
    assert posts[0].json["title"].startswith("[PSI] Not checked")


def test_without_history_a_rerun_tries_only_those_who_were_missed(bank, hooks):
    bank.settings["history"] = "sqlite:///no/such/folder/history.db"
    bank.settings["notify"].append(hooks.variable("BROKEN"))
    hooks.failing["BROKEN"] = (503, {})
    bank.postbox.stop()
    failing_run(bank, 1)
    (post,) = hooks.take()
    assert post.json["message"].startswith(f"As of {day(1)}: Not checked, checked nothing.")
    assert "- History unreachable" in post.json["message"]
    hooks.failing.clear()
    bank.postbox.start()
    for _ in range(2):
        failing_run(bank, 1)
    told = "Not checked: 1 new, checked nothing"
    assert (hooks.titles(), bank.subjects()) == ({"BROKEN": [told]}, [told])


def test_a_night_that_was_not_checked_never_looks_calm(bank, hooks):
    bank.add_model("cards", table="absent")
    bank.night(1, exits=1, **WARNING)
    bank.night(8, exits=1)
    for post, number in zip(hooks.take(), (1, 8), strict=True):
        state = f"As of {day(number)}: Not fully checked, checked 3 of 3, 1 model not checked."
        assert (post.json["type"], post.json["message"].split("\n")[0]) == ("warning", state)
        assert "Table missing" in post.json["message"]


def test_values_stay_out_and_names_stay_text(empty, monkeypatch):
    name = "<!channel> *x* [a](http://b.example) @all"
    empty.generate = lambda random, rows: {
        name: random.choice(["Iran", "Peru"], rows, p=[0.1, 0.9]),
        "region": random.choice(["north", "south"], rows),
    }
    empty.model["segments"] = ["region"]
    empty.load(range(-13, 1))
    with Hooks(monkeypatch) as hooks:
        empty.settings["notify"] = hooks.variable("CHAT")
        changes = {name: lambda v: np.full(len(v), "Iran")}
        changes["region"] = lambda v: np.where(v == "north", "atlantis", v)
        assert "Iran" in empty.only_mail(1, **changes).text
        empty.model["thresholds"] = {"warning": 0.1234}
        empty.night(2, **changes)
        text = "\n".join(post.json["message"] for post in hooks.take())
    assert all(words in text for words in ("channel", "a segment of region", "txn (warning)"))
    unwanted = ("Iran", "north", "atlantis", "0.1234", "<", "*", "](", "://", "@", "b.example")
    assert [one for one in unwanted if one in text] == []


def test_a_quiet_night_does_not_import_apprise(bank, hooks):
    bank.night(1)
    bank.load(2)
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    imported = set(bank.process("run", "--date", day(2), before=listing).communicate()[0].split())
    assert imported & {"apprise", "requests", "duckdb"} == {"duckdb"}
