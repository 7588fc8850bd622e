import json
import re
import textwrap

import jsonschema
import pytest
import yaml

from psi_jobs.config.load import load_project, load_valid_sections
from psi_jobs.warehouse.opening import locate_warehouse
from tests.support.bank import psi_jobs

CLEAN = """\
warehouse: duckdb:///w.duckdb
timezone: Europe/London
email:
  from: psi@bank.example
  to: [a@bank.example, b@bank.example]
  smtp: {host: 127.0.0.1, port: 25, security: none}
models:
  - name: txn
    table: scores
    time_column: day
    baseline: {start: 2026-01-01, end: 2026-01-31}
    exclude: [NO]
    bins: 10
    thresholds: {warning: 0.10, critical: 0.25}
"""


@pytest.fixture
def config(tmp_path):
    def write(text):
        path = tmp_path / "psi.yml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "\n\n",
        CLEAN.replace("2026-01-01", "'2026-01-01'").replace("2026-01-31", '"2026-01-31"'),
        CLEAN.replace("bins: 10", "bins: 010").replace("0.10", "1e-1"),
        CLEAN.replace("[NO]", "NO"),
        CLEAN.replace("[a@bank.example, b@bank.example]", "a@bank.example; b@bank.example"),
        CLEAN.replace("{host: 127.0.0.1,", "{host: ${RELAY},"),
        CLEAN.replace("    bins: 10\n", "    <<: {bins: 10, table: other}\n"),
    ],
)
def test_files_as_people_save_them(config, text, monkeypatch):
    monkeypatch.setenv("RELAY", "127.0.0.1")
    assert load_project(config(text)).model_dump() == load_project(config(CLEAN)).model_dump()
    assert load_project(config(text)).models[0].exclude == ["NO"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "thresholds:",
            "treshold:",
            ":14: models[0].treshold: unknown key. Did you mean 'thresholds'?",
        ),
        ("    time_column: day\n", "", ":8: models[0].time_column: is required"),
        ("2026-01-31", "31/01/2026", ":11: models[0].baseline.end: '31/01/2026' is not a date"),
        ("2026-01-31", "2025-01-31", ":11: models[0].baseline.end: is before `start`"),
        ("0.10", "0.5", ":14: models[0].thresholds: warning (0.5) is above critical"),
        ("0.10", "10%", ":14: models[0].thresholds.warning: should be a number"),
        ("0.10", ".nan", ":14: models[0].thresholds.warning: should be a number"),
        ("bins: 10", "bins: 100000", ":13: models[0].bins: should be less than or equal to 200"),
        ("bins: 10", "bins:", ":13: models[0].bins: is empty"),
        ("bins: 10", "table: again", ":13: models[0].table: also given on line 9"),
        ("bins: 10", "binning: deciles", ":13: models[0].binning: should be 'equal_frequency'"),
        ("bins: 10", "binning: custom", ":13: models[0].binning: `custom` needs `edges`"),
        ("bins: 10", "edges: [1,000, 2,000]", ":13: models[0].edges: each value must be above"),
        ("bins: 10", "query: SELECT 1", ":8: models[0]: give either `table` or `query`"),
        ("bins: 10", "cutoffs: {x: [[9, 1]]}", ":13: models[0].cutoffs.x: a band is [low, high]"),
        ("bins: 10", "cutoffs: {x: [[9]]}", ":13: models[0].cutoffs.x[0]: "),
        ("bins: 10", "score: NO", ":13: models[0].score: 'NO' is left out"),
        ("    bins", "\tbins", ":13: not valid YAML"),
        (
            "Europe/London",
            "Europe/Londn",
            ":2: timezone: 'Europe/Londn' is not a time zone. Did you mean 'Europe/London'?",
        ),
        (
            "timezone: Europe/London",
            'schedule: "0 25 * * *"',
            ":2: schedule: not a five-field cron",
        ),
        ("b@bank.example", '"b@x\\nBcc: c@x"', ":5: email.to[1]: "),
        (
            "w.duckdb",
            "${UNSET_HERE}",
            ":1: warehouse: the environment variable UNSET_HERE is not set",
        ),
    ],
)
def test_a_mistake_gives_file_line_key_and_fix(config, old, new, expected):
    path = config(CLEAN.replace(old, new))
    done = psi_jobs("run", "--config", path, exits=2)
    assert done.status == 2
    assert f"{path}{expected}" in done.err
    assert [file.name for file in path.parent.iterdir()] == ["psi.yml"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("", "warehouse: is required"),
        ("- a", "top level: should hold keys"),
    ],
)
def test_a_file_that_is_no_configuration(config, content, expected):
    done = psi_jobs("check", "--config", config(content), exits=2)
    assert (done.status, expected in done.err) == (2, True)


def test_a_file_past_the_limits_is_refused(config):
    assert (
        "over the limit of 2,000,000 bytes"
        in psi_jobs("run", "-c", config("#" * 2_000_001), exits=2).err
    )
    layers = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(15))
    assert (
        "over the limit of 200,000 values"
        in psi_jobs("check", "-c", config(f"a0: &a0 x\n{layers}"), exits=2).err
    )


def test_where_the_file_is_found(config, monkeypatch, tmp_path):
    path = config(CLEAN)
    monkeypatch.chdir(tmp_path)
    assert load_project().folder == tmp_path
    monkeypatch.chdir("/")
    assert "psi-jobs init" in psi_jobs("run", exits=2).err
    monkeypatch.setenv("PSI_JOBS_CONFIG", str(path))
    _, url = locate_warehouse(load_project().warehouse, load_project().folder)
    assert url.database == str(tmp_path / "w.duckdb")


def test_a_password_from_the_environment_may_hold_anything(config, monkeypatch):
    monkeypatch.setenv("PW", "p@ss/w:rd#%41 ${X}")
    project = load_project(
        config(CLEAN.replace("duckdb:///w.duckdb", "postgresql://psi:${PW}@dwh/aml"))
    )
    _, url = locate_warehouse(project.warehouse, project.folder)
    assert (url.password, url.host, url.drivername) == (
        "p@ss/w:rd#%41 ${X}",
        "dwh",
        "postgresql+psycopg",
    )


@pytest.mark.parametrize(
    "line",
    [
        "postgresql://psi:hunter2@x@dwh/aml",
        "postgresql:/psi:hunter2@dwh",
        "[postgresql://psi:hunter2@dwh",
        "{a: hunter2}",
        "postgresql://psi:x@hunter2?y@dwh/aml",
    ],
)
def test_a_mistake_never_repeats_a_password(config, line):
    done = psi_jobs(
        "run", "--json", "--config", config(CLEAN.replace("duckdb:///w.duckdb", line)), exits=2
    )
    assert done.status == 2
    assert "hunter2" not in done.out + done.err


@pytest.mark.parametrize(
    "text",
    [
        *(
            CLEAN.replace("port: 25,", f"port: 25, username: psi, {entry},")
            for entry in (
                "password: P,hunter2",
                "password: 'P',hunter2: x",
                "password:hunter2",
                "password hunter2",
                "password: P${hunter2}x",
                "password: P,${hunter2}",
            )
        ),
        CLEAN.replace("{start:", "{warehouse: postgresql://psi:P,hunter2@dwh/aml, start:"),
    ],
    ids=range(7),
)
def test_no_piece_of_a_password_that_yaml_misreads_is_repeated(config, text):
    done = psi_jobs("run", "--json", "--config", config(text), exits=2)
    assert "psi.yml:" in done.err
    assert "hunter2" not in done.out + done.err


def test_a_secret_option_from_the_environment_may_hold_anything(config, monkeypatch):
    monkeypatch.setenv("SECRET", "a&b=c d+")
    text = CLEAN.replace("duckdb:///w.duckdb", "postgresql://psi@dwh/aml?password=${SECRET}")
    project = load_project(config(text))
    assert locate_warehouse(project.warehouse, project.folder)[1].query == {"password": "a&b=c d+"}


SCHEDULED = CLEAN + "schedule: 30 5 * * *\n"
AS_VALUES = yaml.load(SCHEDULED, yaml.BaseLoader)


@pytest.mark.parametrize("is_broken", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        textwrap.indent(SCHEDULED, "  "),
        json.dumps(AS_VALUES, indent=2),
        re.sub(r"(?m)^(\w+):", r'"\1":', SCHEDULED),
    ],
    ids=["indented", "json", "quoted"],
)
def test_the_dags_read_the_schedule_from_any_spelling_of_the_file(config, text, is_broken):
    text = text.replace("scores", '"[scores') if is_broken else text
    settings, _ = load_valid_sections(config(text))
    assert (settings.schedule, settings.timezone) == ("30 5 * * *", "Europe/London")


def test_the_dags_read_json_on_one_line_and_follow_anchors(config):
    assert load_valid_sections(config(json.dumps(AS_VALUES)))[0].schedule == "30 5 * * *"
    anchored = CLEAN + "monthly_schedule: &early 30 5 * * *\nschedule: *early\n"
    assert load_valid_sections(config(anchored))[0].schedule == "30 5 * * *"


def test_an_override_inherits_what_it_does_not_set(config):
    model = load_project(
        config(
            CLEAN + "    overrides: {Amount: {thresholds: {critical: 0.5}, empty_bins: floor}}\n"
        )
    ).models[0]
    assert model.rules("amount") == (0.10, 0.5, "floor", 1e-4, 0.001)
    assert model.rules("other") == (0.10, 0.25, "half_count", None, 0.001)


def test_valid_sections_survive_a_broken_file(config):
    settings, broken = load_valid_sections(
        config(CLEAN.replace("    bins", "\tbins") + "retries: many\n")
    )
    assert (settings.timezone, settings.email.to[0], broken) == (
        "Europe/London",
        "a@bank.example",
        {"retries"},
    )


def test_the_json_schema_matches_the_configuration():
    schema = json.loads(psi_jobs("schema").out)
    document = json.loads(json.dumps(yaml.safe_load(CLEAN.replace("NO", "x")), default=str))
    jsonschema.validate(document, schema)
    jsonschema.validate(document | {"email": document["email"] | {"smtp": "airflow:relay"}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"warehose": "x"}, schema)


def test_one_asset_needs_no_list(config):
    assert load_project(config(CLEAN + "assets: s3://dwh/scores\n")).assets == ["s3://dwh/scores"]


@pytest.mark.parametrize("line", ["assets: [' ']", "assets: [données]", "pool: my pool"])
def test_a_name_that_airflow_would_refuse_is_a_mistake_of_its_own_section(config, line):
    path, key = config(f"{CLEAN}{line}\n"), line.partition(":")[0]
    assert f"psi.yml:15: {key}" in psi_jobs("check", "--config", path, exits=2).err
    assert load_valid_sections(path)[1] == {key}
