"""`init` on models as banks have them, and on a project that is there already."""

import json
import re
import shlex
import textwrap
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import yaml

from psi_jobs.config.load import load_project
from psi_jobs.domain.periods import Period, yesterday
from tests.support.bank import Bank, day, psi_jobs

ROWS = 400
MONTHS = [Period.month_of(date(2025, month, 1)) for month in (1, 2, 4, 5, 6, 9, 10)]


def cases(times, **columns):
    random, rows = np.random.default_rng(3), ROWS * len(times)
    made = {"amount": random.normal(100, 10, rows)}
    for name, values in columns.items():
        made[name] = random.random(rows) if values is float else values * (rows // len(values))
    return {"snapshot": [time for time in times for _ in range(ROWS)]} | made


def init(bank, columns, *options, exits=0):
    table = bank.warehouse.create(columns)
    place = "--warehouse", bank.warehouse.url, "--table", table, "--config", bank.config
    return psi_jobs("init", *place, *options, exits=exits)


def proposed(bank):
    return load_project(bank.config).models[-1]


def run_as_told(config, done):
    command = shlex.split(re.search(r"`psi-jobs (run .*)`", done.out)[1])
    return psi_jobs(*command, "--json", "--config", config)


@pytest.mark.parametrize(
    "key",
    [
        lambda month: month.start,
        lambda month: np.busday_offset(month.end, 0, "backward").item(),
        lambda month: int(f"{month.start:%Y%m}"),
        lambda month: f"{month.start:%Y-%m}",
    ],
    ids=["first day", "last working day", "202501", "2025-01"],
)
@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_monthly_snapshots_with_months_missing(tmp_path, request, engine, key):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    done = init(bank, cases(list(map(key, MONTHS)), month=["may", "jun"]))
    model = proposed(bank)
    assert (model.time_column, model.cadence) == ("snapshot", "monthly")
    # Two thirds of the nine months before the last.
    assert model.baseline.period == (date(2025, 1, 1), date(2025, 6, 30))
    assert not {"window_days", "idle_days"} & model.model_fields_set
    assert "--date 2025-10-31" in done.out
    result = run_as_told(bank.config, done).results["amount"]
    assert (result["baseline_rows"], result["current_rows"]) == (5 * ROWS, ROWS)


def test_a_week_that_has_not_ended_is_not_the_first_to_run(empty):
    today = yesterday("UTC") + timedelta(1)
    monday = today - timedelta(today.weekday())
    done = init(empty, cases([monday - timedelta(7 * back) for back in (5, 4, 3, 2, 0)]))
    model = proposed(empty)
    assert model.cadence == "weekly"
    assert model.baseline.period == (monday - timedelta(35), monday - timedelta(22))
    assert f"--date {monday - timedelta(8)}" in done.out
    assert run_as_told(empty.config, done).results["amount"]["current_rows"] == ROWS


def test_an_epoch_is_a_time_and_an_amount_that_looks_like_one_is_not(empty):
    noons = [datetime(2026, 2, number, 12, tzinfo=UTC) for number in (1, 2, 3, 4)]
    columns = cases(
        [int(noon.timestamp()) * 1000 for noon in noons], spent_month=[202603, 7, 950, 12]
    )
    columns["created_ts"] = columns.pop("snapshot")
    done = init(empty, columns)
    assert (proposed(empty).time_column, proposed(empty).cadence) == ("created_ts", "daily")
    assert set(run_as_told(empty.config, done).results) == {"amount", "spent_month"}


DAYS = [day(number) for number in range(1, 5)]
FLAGS = {"y_pred": [0, 1], "is_alert": [True, False], "is_pep": ["Y", "N"], "target": ["a", "b"]}


def test_a_score_and_its_outcome(empty):
    labels = {"is_sar": ["Yes", "no", None, "N/A"], "y": [0, 1]}
    done = init(empty, cases(DAYS, credit_score=float, **FLAGS, y_pred_proba=float, **labels))
    model = proposed(empty)
    assert (model.score, model.outcome.column, model.exclude) == ("y_pred_proba", "is_sar", ["y"])
    features = {"amount", "credit_score", "y_pred_proba", *FLAGS}
    assert set(run_as_told(empty.config, done).results) == features
    assert "7 features" in done.out


def test_a_label_without_a_score_is_excluded_and_can_become_the_outcome(empty):
    init(empty, cases(DAYS, **FLAGS, y=[True, None]))
    model = proposed(empty)
    assert (model.score, model.outcome, model.exclude) == (None, None, ["y"])
    text = empty.config.read_text().replace("# score: risk_score", "score: amount")
    empty.config.write_text(text.replace("# outcome:", "outcome:"))
    assert proposed(empty).outcome.column == "y"


def test_what_cannot_be_guessed_can_be_stated(empty):
    columns = cases([day(number) for number in range(2, 23)], reported=[0, 1])
    for options, message in [
        (["--outcome", "reported"], "Name it with --score"),
        (["--score", "reported", "--outcome", "amount"], "other values than yes, no and NULL"),
        (["--score", "amont"], "Did you mean 'amount'"),
        (["--score", "snapshot"], "is the time column"),
        (["--cadence", "monthly"], "two complete months"),
    ]:
        assert message in init(empty, columns, *options, exits=2).err
        assert not empty.config.exists()
    init(empty, columns, "--score", "AMOUNT", "--outcome", "reported", "--cadence", "weekly")
    model = proposed(empty)
    assert (model.score, model.outcome.column, model.cadence) == ("amount", "reported", "weekly")
    assert model.baseline.period == (day(2), day(8))


@pytest.mark.parametrize("config", ["psi.yml", "project/psi.yml"])
def test_a_file_as_the_table(tmp_path, monkeypatch, config):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(cases(DAYS, **{"emp.rate": float})).to_csv("Scores.csv.gz", index=False)
    place = "--warehouse", "duckdb:///:memory:", "--table", "Scores.csv.gz"
    done = psi_jobs("init", *place, "--config", config)
    assert set(run_as_told(config, done).results) == {"amount", "emp.rate"}
    psi_jobs("init", *place[2:], "--name", "again", "--config", config)
    first, second = load_project(tmp_path / config).models
    assert (first.name, first.table) == ("Scores", second.table)


HEAD = "# Ours\nwarehouse: duckdb:///warehouse.duckdb  # é\ntimezone: Asia/Tokyo\n"
MODEL = """\
- name: first
  query: |
    SELECT * FROM ${SCHEMA}.t
    # - not a comment
  time_column: day
  baseline: {start: ${START}, end: 2026-01-31}
  # segments: [region]
"""
MODELS = "models:  # all\n" + textwrap.indent(MODEL, "  ")
TAIL = "\n# Where it is kept\nhistory: 'sqlite:///h.db'\n"
WIDE = "models:\n" + textwrap.indent(
    MODEL.replace("\n  ", "\n    ").replace("- n", "-   n", 1), "    "
)
# The text before the new model, the text after it, and how the model's first line starts.
FILES = {
    "last": (HEAD + MODELS, "", "  - "),
    "not last": (HEAD + MODELS, TAIL, "  - "),
    "first": (MODELS, HEAD, "  - "),
    "windows": (f"\ufeff{HEAD}{MODELS}".replace("\n", "\r\n"), TAIL.replace("\n", "\r\n"), "  - "),
    "no indent": (f"{HEAD}models:\n{MODEL}", TAIL, "- "),
    "wide": (HEAD + WIDE, TAIL, "    -   "),
    "all indented": (textwrap.indent(HEAD + MODELS, " "), textwrap.indent(TAIL, " "), "   - "),
    "markers": (f"---\n{HEAD}{MODELS}#    lag_days: 1\n", "...\n", "  - "),
    "no last newline": (HEAD + MODELS.rstrip(), "", "  - "),
    "ends in a query": (
        HEAD + "models:\n- name: a\n  time_column: d\n  baseline: {file: f}\n  query: |\n   Q",
        "",
        "- ",
    ),
    "empty models": (f"{HEAD}models:  # none yet\n", TAIL, "  - "),
    "no models": (HEAD + TAIL, "", "  - "),
}


@pytest.fixture
def add(empty, monkeypatch):
    """Write a file as psi.yml, and have `init` add the model `second` to it."""
    monkeypatch.setenv("SCHEMA", "main")
    monkeypatch.setenv("START", "2026-01-01")
    columns = cases(DAYS, case_id=list(range(4 * ROWS)), branch_code=[1, 2, 3, 4])
    table = empty.warehouse.create(columns)

    def add(text, *options, exits=0):
        empty.config.write_bytes(text.encode())
        model = "--table", table, "--name", "second"
        done = psi_jobs("init", *model, *options, "--config", empty.config, exits=exits)
        assert {path.name for path in empty.folder.iterdir()} == {"psi.yml", "warehouse.duckdb"}
        assert not exits or empty.config.read_bytes() == text.encode()
        return done

    return add


@pytest.mark.parametrize("style", FILES)
def test_a_model_is_added_and_nothing_is_lost(empty, add, style):
    before, after, dash = FILES[style]
    add(before + after)
    text = empty.config.read_bytes().decode()
    assert text.startswith(before) and text.endswith(after)
    added = text[len(before) : len(text) - len(after)]
    assert f"\n{dash}name: second" in f"\n{added}"
    assert added.count("\r") == added.count("\n") * (style == "windows")
    model = proposed(empty)
    assert (model.name, model.warehouse, model.exclude) == ("second", None, ["case_id"])
    uncommented = re.sub(r"# (overrides:| +branch_code)", r"\1", text)
    empty.config.write_bytes(uncommented.encode())
    assert proposed(empty).overrides["branch_code"].kind == "categorical"


def test_an_added_model_runs_and_the_file_keeps_its_link_and_mode(empty, add, tmp_path_factory):
    real = tmp_path_factory.mktemp("elsewhere") / "real.yml"
    real.touch(0o640)
    empty.config.symlink_to(real)
    done = add(f"{HEAD}models: []  # soon\n{TAIL}", "--warehouse", empty.warehouse.url)
    assert (empty.config.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "# soon\n  - name: second\n    table:" in real.read_text()
    assert set(run_as_told(empty.config, done).results) == {"amount", "branch_code"}


def test_what_cannot_be_added_leaves_the_file_as_it_was(add):
    first = {"name": "a", "table": "t", "time_column": "d", "baseline": {"file": "f"}}
    mail = "email: {from: a@bank.example, smtp: {host: 127.0.0.1}}\n"
    for text, options, message in [
        (HEAD + MODELS.replace("first", "second"), [], "already has a model 'second'"),
        (HEAD + MODELS, ["--timezone", "UTC"], "its zone, Asia/Tokyo"),
        (HEAD + MODELS + "    bins: many\n", [], "psi.yml:12: models[0].bins"),
        (json.dumps(yaml.safe_load(HEAD) | {"models": [first]}), [], "It is JSON"),
        (f"{HEAD}models: {json.dumps([first])}", [], "  - name: second\n"),
        (f"{HEAD}{MODELS}    email: {{to: b@bank.example}}\n{mail}", [], "nobody would read about"),
        ("", [], "names no `warehouse`"),
    ]:
        assert message in add(text, *options, exits=2).err


def test_a_model_has_its_own_warehouse_only_if_that_is_another(tmp_path, postgres, monkeypatch):
    bank = Bank(tmp_path, postgres)
    table, server = postgres.create(cases(DAYS)), f"127.0.0.1:{postgres.port}/postgres"

    def add(name, url):
        place = "--warehouse", url, "--table", table, "--name", name
        return psi_jobs("init", *place, "--config", bank.config).out

    add("first", f"postgresql://postgres:hunter2@{server}")
    assert "Export" not in add("same", f"postgresql://postgres:hunter2@{server}")
    assert "as DWH_PASSWORD_2" in add(
        "other", f"postgresql://postgres:hunter3@{server}?sslmode=prefer"
    )
    assert "hunter" not in bank.config.read_text()
    monkeypatch.setenv("DWH_PASSWORD", "hunter2")
    monkeypatch.setenv("DWH_PASSWORD_2", "hunter3")
    assert [model.warehouse for model in load_project(bank.config).models] == [
        *(None, None),
        f"postgresql://postgres:hunter3@{server}?sslmode=prefer",
    ]
