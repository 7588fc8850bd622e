"""A history that release 1.0 wrote opens whole, on both databases."""

import os
import subprocess
import sys
from hashlib import sha256

import pytest

from psi_jobs.config.load import load_project
from psi_jobs.history import alerts, decisions
from psi_jobs.history.migrations.format_0002 import views
from psi_jobs.history.opening import open_history
from tests.support import released
from tests.support.bank import day

LAST_NIGHT = released.NIGHTS[-1]
DOCUMENTED = (
    *("psi_history", "psi_bin_history", "psi_problem_history", "psi_baselines", "psi_day_counts"),
    *("psi_measurements", "psi_results", "psi_problems", "psi_alerts", "psi_events", "psi_nights"),
    *("psi_messages", "psi_deliveries"),
)
# The columns that only one of the two formats has.
CHANGED_COLUMNS = {
    *("bins", "bin_counts", "bin_set", "channel", "signal", "signal_working", "signal_basis"),
    *("is_usual", "quiet_days", "folded", "returned_on", "undated_rows", "seen", "edited_on"),
    *("details", "is_owed", "event_ids", "copies", "is_critical", "alert_volumes", "outcomes"),
}
CHANGED_IN = {"psi_nights": {"reported_at"}, "psi_events": {"day"}}


@pytest.fixture(params=["sqlite", "postgres"])
def old(request, empty):
    """A project whose history is in format 0001."""
    if request.param == "postgres":
        empty.settings["history"] = request.getfixturevalue("postgres").new_database().url
    released.restore(empty)
    assert format_of(empty) == "0001"
    return empty


def format_of(bank):
    return bank.history("SELECT version_num FROM psi_schema_version")[0][0]


def answers(bank):
    """SQLite's JSON parser, which the old bins went through, can miss a double's last bit."""
    found = {}
    for name in DOCUMENTED:
        changed = CHANGED_COLUMNS | CHANGED_IN.get(name, set())
        columns = [column for column in bank.columns(name) if column not in changed]
        rows = bank.history(f"SELECT {', '.join(columns)} FROM {name}")
        if name == "psi_bin_history" and "history" not in bank.settings:
            rows = [tuple(f"{v:.12g}" if isinstance(v, float) else v for v in row) for row in rows]
        found[name] = sorted(rows, key=repr)
    return found


def upgrade(bank):
    done = bank.cli("baseline", "list")
    assert format_of(bank) == "0002"
    return done


def test_every_documented_view_and_table_gives_the_same_answers(old):
    before = answers(old)
    assert all(before.values())
    assert "Upgrading history from format 0001 to 0002" in upgrade(old).err
    assert answers(old) == before
    for counts, digest in old.history("SELECT counts, digest FROM psi_day_counts"):
        assert sha256(counts.encode()).hexdigest() == digest
    assert old.history("SELECT id FROM psi_days WHERE NOT is_packed") == []
    unconverted = "SELECT feature FROM psi_results WHERE bin_set IS NULL AND bin_counts <> '[]'"
    assert old.history(unconverted) == []


def test_each_old_acknowledgement_becomes_a_decision(old):
    ((actor, night),) = old.history("SELECT actor, night FROM psi_events WHERE until IS NOT NULL")
    old.write()
    with open_history(load_project(old.config)) as history:
        (decision,) = decisions.on_alerts(history, [1])[1]
        (event,) = (event for event in alerts.events_of(history, 1) if event.until)
    assert decision.sentence == f"{actor} acknowledged it until {day(30)}: A new product"
    assert (str(decision.night), decision.recorded_at) == (str(night), event.recorded_at)
    assert old.history("SELECT count(*) FROM psi_decisions") == [(1,)]


def test_the_upgrade_gives_space_back(old):
    before = old.history_bytes("psi_results")
    ((bytes_of_bins,),) = old.history("SELECT sum(length(bins)) FROM psi_results")
    upgrade(old)
    assert before - old.history_bytes("psi_results") > bytes_of_bins / 3
    if "history" not in old.settings:
        assert old.history("PRAGMA freelist_count") == [(0,)]


def test_verify_passes(old):
    ((results,),) = old.history("SELECT count(*) FROM psi_results")
    shown = old.cli("verify", "--recount").out
    assert shown == f"{results} results recomputed, 12 days recounted: 0 differences.\n"


def test_the_next_night_neither_refits_nor_raises_old_alerts(old):
    columns = ", ".join(old.columns("psi_events"))
    events, queued = (
        old.history("SELECT * FROM psi_events ORDER BY id"),
        old.history("SELECT content FROM psi_messages ORDER BY id DESC")[0][0],
    )
    old.sql(f"DELETE FROM scores WHERE day <= '{day(0)}'")
    released.load_day(old, LAST_NIGHT + 1)
    done = old.run(LAST_NIGHT + 1)
    assert done.statuses["amount"] == "critical"
    assert old.history("SELECT model, version FROM psi_baselines ORDER BY id") == [
        ("txn", 1),
        ("cards", 1),
    ]
    others = f"SELECT {columns} FROM psi_events WHERE kind <> 'settings' ORDER BY id"
    *kept, escalation = old.history(others)
    assert kept == events
    # The score has stopped raising cases, which was not critical before.
    assert escalation[3:6] == ("escalated", 7, "critical")
    assert old.history(
        "SELECT model, reason FROM psi_events WHERE kind = 'settings' ORDER BY id"
    ) == [
        (model, "Thresholds and rules changed: alert_on from breach to unusual.")
        for model in ("txn", "cards")
    ]
    waiting, about_the_change = old.postbox.take()
    assert waiting.raw == queued
    assert about_the_change.subject.startswith("[PSI] Critical: txn, 1 escalated")
    assert old.history("SELECT state, acknowledged_until IS NULL FROM psi_alerts WHERE id = 1") == [
        ("acknowledged", False)
    ]
    assert "0 differences" in old.cli("verify").out


def test_a_rerun_of_the_last_old_night_adds_only_what_is_learnt(old):
    del old.model["score"]  # or its emptied cut-off would now be critical, and so be restated
    upgrade(old)
    stored = old.row_counts()
    old.run(LAST_NIGHT)
    grew = {name for name, rows in old.row_counts().items() if rows != stored[name]}
    learnt = {"psi_proofs", "psi_limits", "psi_days", "psi_baseline_day_counts", "psi_levels"}
    assert grew == learnt | {"psi_events", "psi_messages", "psi_deliveries"}  # about `alert_on`


def test_each_old_breach_has_the_signal_that_it_then_was(old):
    upgrade(old)
    assert set(old.history("SELECT DISTINCT status, signal FROM psi_history WHERE psi >= 0")) == {
        ("critical", "critical"),
        ("stable", None),
    }


@pytest.mark.parametrize(
    ("edit", "learnt_from", "days"),
    [
        ("SELECT 1", "baseline", 14),
        (f"UPDATE scores SET amount = 1 WHERE day = '{day(-3)}'", "nothing", 0),
        (f"DELETE FROM scores WHERE day = '{day(-6)}'", "nothing", 0),
    ],
)
def test_an_old_baselines_days_are_used_only_if_they_add_up(old, queries, edit, learnt_from, days):
    old.sql(edit)
    for number in (LAST_NIGHT + 1, LAST_NIGHT + 2):
        released.load_day(old, number)
        queries.clear()
        assert old.run(number).results["amount"]["signal"] == "critical"
    assert not any(str(day(-6)) in statement for statement in queries)
    assert old.history("SELECT learnt_from FROM psi_limits") == [(learnt_from,)] * 2
    assert old.row_counts()["psi_baseline_day_counts"] == days
    assert old.history("SELECT DISTINCT version FROM psi_baselines") == [(1,)]
    assert "0 differences" in old.cli("verify").out


def test_an_old_baseline_whose_rows_are_gone_learns_from_the_nights(old):
    old.sql(f"DELETE FROM scores WHERE day <= '{day(0)}'")
    old.settings["catch_up_days"] = 30
    for number in range(LAST_NIGHT + 1, 30):
        released.load_day(old, number)
    old.run(28)
    old.run(29)
    assert old.history("SELECT learnt_from FROM psi_limits ORDER BY id") == [
        *[("nothing",)] * 2,
        *[("nights",)] * 2,
    ]
    # It had drifted on nearly all of those nights, which must not make that usual.
    assert old.run(29).results["amount"]["signal"] == "critical"
    assert old.history("SELECT DISTINCT version FROM psi_baselines") == [(1,)]
    assert "0 differences" in old.cli("verify").out


def test_check_reads_an_old_history_and_leaves_it_alone(old):
    shown = old.cli("check").out
    assert "format 0001. The next command will upgrade it to 0002." in shown
    assert shown.count("Baseline version 1") == 2
    assert format_of(old) == "0001"


DIE_BEFORE_STATEMENT = """
import os, sqlalchemy as sa
seen = []
@sa.event.listens_for(sa.Engine, "before_cursor_execute")
def die(connection, cursor, statement, *_):
    if {words!r} in statement:
        seen.append(statement)
        if len(seen) == {nth}:
            os.kill(os.getpid(), 9)
"""


def test_a_migration_that_is_killed_loses_nothing(old):
    before = answers(old)
    old.write()
    for words, nth in [
        ("CREATE TABLE psi_bin_sets", 1),
        ("RENAME TO psi_days", 1),
        ("UPDATE psi_results", 7),
        ("UPDATE psi_days", 7),
        ("VIEW psi_day_counts", 1),
        ("UPDATE psi_schema_version", 1),
        ("COMMIT", 1),
    ]:
        process = old.process("verify", before=DIE_BEFORE_STATEMENT.format(words=words, nth=nth))
        process.communicate(timeout=60)
        assert (words, process.returncode, format_of(old)) == (words, -9, "0001")
        assert answers(old) == before
    tidying = "ANALYZE" if "history" in old.settings else "VACUUM"
    process = old.process("verify", before=DIE_BEFORE_STATEMENT.format(words=tidying, nth=1))
    process.communicate(timeout=60)
    assert (process.returncode, format_of(old)) == (-9, "0002")
    assert answers(old) == before
    assert "0 differences" in old.cli("verify").out


# Each process has seen format 0001 before any of them takes the lock.
MEET_BEFORE_MIGRATING = """
import os, pathlib, time
from psi_jobs.history.database import History
lock, folder = History.migration_lock, pathlib.Path({folder!r})
def meet(history):
    (folder / f"{{os.getpid()}}.ready").touch()
    while len(list(folder.glob("*.ready"))) < 3:
        time.sleep(0.01)
    return lock(history)
History.migration_lock = meet
"""


def test_migrations_that_start_at_once_do_no_harm(old):
    before = answers(old)
    old.write()
    meeting = MEET_BEFORE_MIGRATING.format(folder=str(old.folder))
    processes = [old.process("verify", before=meeting) for _ in range(3)]
    logs = [process.communicate(timeout=120)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], logs
    assert sum("Upgrading history" in log for log in logs) == 1
    assert answers(old) == before


def test_a_migration_that_fails_is_mailed_and_changes_nothing(old, monkeypatch):
    before = answers(old)
    monkeypatch.setattr(views, "create_views", lambda _: 1 / 0)
    done = old.run(LAST_NIGHT + 1, exits=1)
    assert "is unchanged" in done.message("history_unreachable")
    assert old.subjects() == ["Not checked: 1 new, checked nothing"]
    assert (format_of(old), answers(old)) == ("0001", before)


def test_damaged_rows_are_kept_as_they_were_and_verify_still_finds_them(old):
    edited = "measurement_id = 1 AND position = 0"
    old.history(f"UPDATE psi_results SET bins = replace(bins, ',0.1', ',0.2') WHERE {edited}")
    old.history("UPDATE psi_results SET bins = 'x' WHERE measurement_id = 2 AND position = 0")
    old.history("UPDATE psi_day_counts SET counts = 'x' WHERE id = 3")
    old.history("UPDATE psi_day_counts SET counts = replace(counts, '[0,', '[1,') WHERE id = 4")
    bins = old.history(f"SELECT bins FROM psi_results WHERE {edited}")
    days = old.history("SELECT * FROM psi_day_counts ORDER BY id")
    found = old.cli("verify", exits=1).out
    assert old.history(f"SELECT bin_counts FROM psi_results WHERE {edited}") == bins
    assert old.history("SELECT * FROM psi_day_counts ORDER BY id") == days
    assert old.history("SELECT count(*) > 500 FROM psi_bin_history") == [(True,)]
    for expected in (
        f"txn, {day(1)}: score: bins differ",
        f"cards, {day(1)}: score: bins differ",
        f"txn, {day(2)}: its stored rows cannot be read",
        f"cards, {day(2)}: the counts of {day(2)} were altered",
    ):
        assert expected in found


def test_a_teams_own_views_keep_their_answers(old):
    queries = {
        "their_counts": "SELECT id, counts FROM psi_day_counts WHERE model LIKE 'tx%'",
        "their_bins": "SELECT feature, label, current_count FROM psi_bin_history",
        "their_results": "SELECT feature, psi FROM psi_results",
    }
    for name, query in queries.items():
        old.history(f"CREATE VIEW {name} AS {query}")

    def read():
        return [sorted(old.history(f"SELECT * FROM {name}"), key=repr) for name in queries]

    before = read()
    upgrade(old)
    assert read() == before


def test_an_auditor_who_may_only_read_still_can(empty, postgres):
    database = postgres.new_database()
    empty.settings["history"] = database.url
    released.restore(empty)
    database.execute("""CREATE USER "An auditor" PASSWORD 'pw'""")
    database.execute('GRANT SELECT ON ALL TABLES IN SCHEMA public TO "An auditor"')
    before = answers(empty)
    upgrade(empty)
    empty.settings["history"] = database.url.replace("postgres@", "An%20auditor:pw@")
    assert answers(empty) == before
    assert "0 differences" in empty.cli("verify").out


@pytest.mark.parametrize("is_purged", [False, True])
def test_an_old_baseline_is_screened_on_its_first_night(empty, tmp_path_factory, is_purged):
    """Release 1.0 named the busy customers, and took the amounts for levels."""

    def generate(random, rows):
        return {
            "score": random.random(rows),
            "msisdn": (447_700_900_000 + random.zipf(1.5, rows) % 900).astype(str),
            "acct_num": 31_000_000 + 7 * random.integers(0, 9_000, rows),
            "amount": random.lognormal(4, 1, rows).round(2).astype(str),
        }

    empty.generate = generate
    empty.load(range(-6, 2))
    empty.write()
    environment = os.environ | released.released_environment(tmp_path_factory.mktemp("release"))
    command = [sys.executable, "-m", "psi_jobs", "run", "--date", str(day(1)), "-c", empty.config]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    empty.postbox.take()
    if is_purged:
        empty.sql(f"DELETE FROM {{table}} WHERE day <= '{day(0)}'")
    for number in (2, 3):
        empty.load(number, msisdn=lambda values: ["447700900001"] * len(values))
        done = empty.run(number)
        assert set(done.statuses) == ({"score"} if is_purged else {"score", "msisdn", "amount"})
        assert (("baseline_changed", None) in done.problems) == is_purged
        mailed = [mail.text + mail.attachment.decode() for mail in empty.postbox.take()]
        assert "4477009" not in f"{done.out} {mailed}"
    assert empty.history("SELECT max(version) FROM psi_baselines") == [(2,)]
