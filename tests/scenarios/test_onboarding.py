"""`init`, `check`, and a baseline in a CSV file."""

import io
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

from psi_jobs.config.load import load_project
from tests.support.bank import Bank, counts, day, psi_jobs


def realistic(random, rows):
    return {
        "txn_id": np.arange(rows),
        "Customer Name": [f"Zelda {n}" for n in random.integers(10**6, size=rows)],
        "opened_on": [day(-int(n)) for n in random.integers(900, size=rows)],
        "risk_score": random.random(rows),
        "amount_cents": random.integers(10**7, size=rows),
        "days: since #review": np.where(
            random.random(rows) < 0.1, -999, random.integers(500, size=rows)
        ),
        "branch_code": random.integers(100, 120, rows),
        "NO": random.choice(["GB", "US"], rows),
    }


def test_init_proposes_a_configuration_that_runs(each, monkeypatch):
    monkeypatch.setenv("DWH_PASSWORD", "secret")  # where the URL has one
    each.generate = realistic
    each.load(range(1, 10), rows=600)
    done = psi_jobs(
        "init",
        "--warehouse",
        each.warehouse.url,
        "--table",
        each.model["table"],
        "--config",
        each.config,
    )
    assert done.status == 0, done.err
    (model,) = load_project(each.config).models
    assert (model.time_column, model.score, model.baseline.start) == ("day", "risk_score", day(1))
    assert {name.lower() for name in model.exclude} - {"opened_on"} == {"txn_id", "customer name"}
    assert psi_jobs("check", "--config", each.config).status == 0
    ran = psi_jobs("run", "--json", "--date", day(9), "--config", each.config)
    assert (ran.status, set(ran.statuses.values()), len(ran.statuses)) == (0, {"stable"}, 5)

    text = each.config.read_text()
    head, _, guesses = text.partition("    # overrides:")
    each.config.write_text(head + re.sub(r"(?m)^    # ", "    ", f"    # overrides:{guesses}"))
    overrides = load_project(each.config).models[0].overrides
    assert {name: (own.special_values, own.kind) for name, own in overrides.items()} == {
        "days: since #review": ([-999], None),
        "branch_code": ([], "categorical"),
    }
    assert "Zelda" not in text + done.out


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://postgres:hunter2@127.0.0.1:{}/postgres",
        "postgresql://postgres@127.0.0.1:{}/postgres?password=hunter2",
        "postgresql://postgres@127.0.0.1:{}/postgres?sslmode=prefer&password=hunter2",
    ],
)
def test_init_keeps_the_password_out_and_overwrites_nothing(tmp_path, postgres, url):
    bank = Bank(tmp_path, postgres)
    bank.load(range(1, 5), rows=50)
    arguments = [
        "init",
        "--warehouse",
        url.format(postgres.port),
        "--table",
        bank.model["table"],
        "--config",
        bank.config,
    ]
    assert "DWH_PASSWORD" in psi_jobs(*arguments).out
    files = {path.name: path.read_text() for path in tmp_path.rglob("*.*")}
    assert set(files) == {"psi.yml", "psi.schema.json", "airflow.env", "psi_jobs_dags.py"}
    assert "hunter2" not in str(files)
    assert (tmp_path / "airflow.env").stat().st_mode & 0o077 == 0
    assert psi_jobs(*arguments, exits=2).status == 2
    assert bank.config.read_text() == files["psi.yml"]


def test_check_stores_nothing_and_can_send_a_test(each_history):
    bank = each_history
    done = bank.cli("check")
    assert (done.status, bank.subjects()) == (0, [])
    assert "3 features. The next run will fit a baseline on 28,000 rows." in done.out
    assert {path.name for path in bank.folder.iterdir()} == {"psi.yml", "warehouse.duckdb"}
    if "history" in bank.settings:
        assert bank.history("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    assert bank.cli("check", "--send-test").status == 0
    assert [mail.subject for mail in bank.postbox.take()] == ["[PSI] Test message"]
    bank.night(1)
    assert "Baseline version 1" in bank.cli("check").out


def test_check_reports_every_failure(bank):
    bank.add_model("cards", table="absent")
    bank.settings["history"] = "sqlite:///no/such/folder/history.db"
    bank.postbox.stop()
    done = bank.cli("check", exits=1)
    assert done.status == 1
    assert re.findall(r"FAILED +([\w ]+):", done.out) == ["history", "model cards", "email"]
    bank.model["score"] = "absent"
    assert bank.cli("check", exits=2).status == 2


HEADER = "day,amount,single,count,loan,country,code,pep"
ROWS = ["2026-01-02,1.5,0.1,1000,yes,NA,007,true", "2026-01-13,2.25,0.7,,no,中国,010,false"] * 100
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture
def from_csv(empty):
    columns = {
        "amount": [1.5, 2.25],
        "single": np.array([0.1, 0.7], np.float32),
        "count": [1000, None],
        "loan": ["yes", "no"],
        "country": ["NA", "中国"],
        "code": ["007", "010"],
        "pep": [True, False],
    }
    repeated = {
        name: np.tile(v, 100) if isinstance(v, np.ndarray) else v * 100
        for name, v in columns.items()
    }
    empty.store({"day": [day(1)] * 200} | repeated)

    def run(content, exits=0, name="dev.csv", **settings):
        (empty.folder / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        empty.model["baseline"] |= {"file": name} | settings
        return empty.run(exits=exits)

    return run


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", ", "), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (re.sub(r"([^,\n]*)([,\n])", r'"\1"\2', CLEAN), {}),
        (CLEAN.replace(HEADER, HEADER.upper()), {}),
        (CLEAN.replace(",,", ",NA,").replace("true", "TRUE"), {}),
        (CLEAN.replace("-02,", "-02 09:30:00,").replace("-13,", "-13T09:30:00,"), {}),
        (CLEAN.replace("2026-01-", "202601"), {}),
        (CLEAN + ",,,,,,,\n\n", {"start": None, "end": None}),
        (CLEAN.replace("\n", "\n   \n", 3) + " \t\n", {}),
        (CLEAN.replace("\n", "\r\n", 7), {}),
        (CLEAN.replace("\n", "\r", 7), {}),
        ("Sample for validation, by amount\n\n" + CLEAN, {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {}),
        (CLEAN.replace("1000", "1000.000"), {}),
    ],
    ids=range(18),
)
def test_a_csv_as_people_save_it(from_csv, content, settings):
    done = from_csv(content, **settings)
    assert (done.status, done.problems) == (0, set())
    assert [result["psi"] for result in done.results.values()] == [0] * 7


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            CLEAN.replace(",", ";").replace(".", ","),
            "column 'amount', 200 rows: not a plain number",
        ),
        (CLEAN.replace("1000", '"1,000"'), "column 'count', 100 rows: not a plain whole number"),
        (
            CLEAN.replace("2026-01-02", "01/02/2026"),
            "column 'day', 100 rows: not a YYYY-MM-DD date",
        ),
        (CLEAN.encode("gb18030"), "Save it as UTF-8"),
        ("\n".join(ROWS), "has none of the model's columns"),
        (CLEAN.replace("1000", "1.000"), "1.000 could be 1 or 1000"),
        (CLEAN + "2026-01-02,1,1,1,no,NA,007,true,one too many\n", "as many cells"),
    ],
    ids=range(7),
)
def test_a_csv_in_doubt_gets_a_message_that_names_the_cause(from_csv, content, expected):
    done = from_csv(content, exits=1)
    assert (done.status, expected in done.message("baseline")) == (1, True)


def test_a_stated_decimal_mark_settles_what_1_000_means(from_csv):
    done = from_csv(CLEAN.replace("1000", "1.000"), decimal=".")
    assert counts(done.results["count"])["1"] == (100, 0)


def workbook(*titles):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on the sample"])
    for title in titles:
        sheet = book.create_sheet(title)
        for row in (["Development sample"], [], HEADER.strip().split(",")):
            sheet.append(row)
        for _ in range(100):
            sheet.append([day(-29), 1.5, 0.1, 1000, "yes", "NA", "007", True])
            sheet.append([day(-18), 2.25, 0.7, None, "no", "中国", "010", False])
    book.save(saved)
    return saved.getvalue()


def test_a_workbook_gives_what_its_csv_gives(from_csv):
    done = from_csv(workbook("Data"), name="dev.xlsx", decimal=",")
    assert [result["psi"] for result in done.results.values()] == [0] * 7


@pytest.mark.parametrize(
    ("content", "expected"),
    [(workbook("2024", "2025"), "several sheets: 2024, 2025"), (CLEAN, "as a workbook")],
    ids=range(2),
)
def test_a_workbook_in_doubt(from_csv, content, expected):
    assert expected in from_csv(content, name="dev.xlsx", exits=1).message("baseline")


def test_a_csv_that_duckdb_types_for_itself_is_checked(from_csv):
    done = from_csv(CLEAN, exits=1, file=None, query="SELECT * FROM read_csv('dev.csv')")
    assert "'loan' holds text in the model's rows but boolean in the baseline" in done.message(
        "baseline"
    )


def test_init_can_write_dags_that_import_nothing_of_ours(bank):
    folder = bank.folder / 'it\'s a "folder" {{ 6 * 7 }}'
    config, table = folder / "psi.yml", bank.model["table"]
    arguments = ["--warehouse", bank.warehouse.url, "--table", table, "--timezone", "Asia/Tokyo"]
    psi_jobs("init", "--virtualenv", *arguments, "--config", config)
    dags = folder / "dags" / "psi_jobs_dags.py"
    text = dags.read_text()
    assert not re.search(r"(?m)^\s*(from|import) psi_jobs", text)
    assert repr(str(config)) in text and "Asia/Tokyo" in text
    assert not (folder / "airflow.env").exists()
    assert psi_jobs("dags", "--virtualenv", "--config", config).out == text
    # `make lint` does not see a template, and Airflow 2.10 still runs on Python 3.8.
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--target-version", "py38", dags]
    linted = subprocess.run([*ruff, "--select", "F,B", "--no-cache"], capture_output=True)
    assert linted.returncode == 0, linted.stdout
