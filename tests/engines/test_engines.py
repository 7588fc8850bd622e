"""One suite for every engine. Each must give the counts that NumPy gives."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import psi_jobs
from psi_jobs.warehouse import count_levels, sampling
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.engines.base import Engine
from tests.support.bank import Bank, Done, counts, day
from tests.support.hard_columns import KNOWN_VALUES, OVERRIDES, awkward, hard_columns, levels

# The catalogue, a query for no rows, and a look at the first few.
READS_FEW_ROWS = r"pg_attribute|^SHOW|^EXPLAIN|system.columns|1 = 0|LIMIT (1|100)\b"


def assert_like_numpy(done, pairs, **settings):
    frames = (pd.DataFrame({name: sides[at] for name, sides in pairs.items()}) for at in (0, 1))
    expected = psi_jobs.compare(*frames, **settings).set_index("feature")
    assert done.status == 0, done.err
    assert {
        name.lower(): (r["psi"], r["status"], r["bins"]) for name, r in done.results.items()
    } == {name.lower(): (row.psi, row.status, row.bins) for name, row in expected.iterrows()}


def count_with_standard_sql(monkeypatch, bank):
    engine_class = type(engine_for(bank.warehouse.url))
    for name in ("aggregates", "unnested", "batches", "column_pieces", "counting"):
        monkeypatch.setattr(engine_class, name, getattr(Engine, name))
    monkeypatch.setattr(engine_class, "select_entries", 60)


def test_hard_columns(each):
    hard = hard_columns()
    pairs = {name: case[:2] for name, case in hard.items()}
    each.load_sides(pairs)
    each.model["overrides"] = OVERRIDES
    done = each.run()
    assert_like_numpy(done, pairs, overrides=OVERRIDES)
    assert done.statuses == {name: case[2] for name, case in hard.items()}
    nothing = each.run(2, exits=1)
    assert (nothing.status, set(nothing.statuses.values())) == (1, {"no_data"})
    assert {result["psi"] for result in nothing.results.values()} == {None}


@pytest.mark.parametrize(("baseline", "current", "expected", "places"), KNOWN_VALUES)
def test_known_values(each, baseline, current, expected, places):
    each.load_sides({"x": (levels(baseline), levels(current))})
    assert round(each.run().results["x"]["psi"], places) == expected


@pytest.mark.parametrize("counting", ["own", "cumulative"])
def test_awkward_numbers(each, counting, monkeypatch):
    """Also with the standard SQL, which engines that we cannot run here depend on."""
    if counting != "own":
        count_with_standard_sql(monkeypatch, each)
    random = np.random.default_rng(3)
    pairs = {f"x{at}": (awkward(random, 900), awkward(random, 700)) for at in range(12)}
    each.load_sides(pairs)
    each.model["special_values"] = [-999]
    assert_like_numpy(each.run(), pairs, special_values=[-999])


def test_identical_data_gives_exactly_zero_in_every_type(each):
    random = np.random.default_rng(4)
    values = {
        "single": random.lognormal(0, 3, 1_000).astype(np.float32),
        "tenths": random.choice([0.1, 0.2, 0.7], 1_000).astype(np.float32),
        "money": [Decimal(int(cents)) / 100 for cents in random.integers(10**9, size=1_000)],
        "huge": random.integers(2**53, 2**62, 1_000),
        "tiny": random.lognormal(-600, 10, 1_000),
        "nulls": [None, 1.5] * 500,
    }
    pairs = {name: (column, column) for name, column in values.items()}
    each.load_sides(pairs)
    done = each.run()
    assert_like_numpy(done, pairs)
    assert {result["psi"] for result in done.results.values()} == {0}


def test_levels_compare_exactly(each):
    texts = ["CN", "cn", "CN ", "NA", "", "é", "e", "中国", "it's", "a\\b", "100%", None]
    pairs = {
        "text": (texts * 20, texts[1:] * 15),
        "code": ([7, 10**17 + 1, 10**17 + 2] * 80, [7, 8, 10**17 + 1] * 55),
        "ratio": ([0.1, 2.0, 1e20] * 80, [0.1, 2.0, np.nan] * 55),
    }
    overrides = {name: {"kind": "categorical"} for name in ("code", "ratio")}
    ignoring_case = {
        "duckdb": "VARCHAR COLLATE NOCASE",
        "sqlite": "TEXT COLLATE NOCASE",
        "spark": "STRING COLLATE UTF8_LCASE_RTRIM",
        "clickhouse": "LowCardinality(Nullable(String))",
    }
    each.load_sides(pairs, {"text": ignoring_case.get(each.warehouse.name)})
    each.model["overrides"] = overrides
    done = each.run()
    assert_like_numpy(done, pairs, overrides=overrides)
    assert len(done.results["text"]["bins"]) == len(texts)


def test_booleans(each):
    each.load_sides({"flag": ([True, False, False, None] * 50, [True, True, False, None] * 25)})
    assert sorted(counts(each.run().results["flag"]).values()) == [(50, 25), (50, 50), (100, 25)]


def test_any_legal_name(each):
    names = [
        "Mixed Case",
        "a.b",
        'say "x"',
        "it's",
        "100%",
        "%(x)s",
        "a:b",
        ":c",
        "金额",
        "select",
        "{0}",
        "a`b",
        "?",
        "v0",
        "a.b.c",
    ]
    random = np.random.default_rng(5)
    pairs = {name: (random.random(300), random.random(200)) for name in names}
    pairs |= {f"{name}_t": (["a", "b", "c"] * 100, ["a", "b"] * 100) for name in names}
    each.load_sides(pairs)
    each.model["segments"] = ["%(x)s_t"]
    assert_like_numpy(each.run(), pairs)


def test_a_view_and_a_query(each):
    each.load([0, 1])
    expected, table = each.run().results, each.model.pop("table")
    each.warehouse.execute(f"CREATE VIEW {table}_view AS SELECT * FROM {table}")
    schema = {
        "postgresql": "public",
        "mariadb": "test",
        "trino": "memory.default",
        "spark": "spark_catalog.default",
        "clickhouse": "default",
    }
    each.model["table"] = f"{schema.get(each.warehouse.name, 'main')}.{table}_view"
    assert each.run().results == expected
    del each.model["table"]
    each.model["query"] = f"SELECT * FROM {table} WHERE country NOT LIKE '%:x%' -- all of them\n;"
    assert each.run().results == expected


def test_dates_json_and_blobs_are_listed_as_not_monitored(each):
    each.load_sides({"x": ([1, 2] * 99, [1, 2] * 99), "opened": ([day(-9)] * 198, [day(-8)] * 198)})
    extra = {
        "duckdb": "'{}'::JSON AS doc, 'x'::BLOB AS scan, [1] AS list",
        "sqlite": "x'00' AS scan",
        "postgresql": "'{}'::jsonb AS doc, 'x'::bytea AS scan, ARRAY[1] AS list",
        "mariadb": "CAST('x' AS BINARY) AS scan",
        "trino": "JSON '{}' AS doc, x'00' AS scan, ARRAY[1] AS list",
        "spark": "parse_json('{}') AS doc, x'00' AS scan, array(1) AS list, map(1, 2) AS pairs",
        "clickhouse": "'{}'::JSON AS doc, (1, 2) AS scan, [1] AS list, map(1, 2) AS pairs",
    }[each.warehouse.name]
    each.model["query"] = f"SELECT t.*, {extra} FROM {each.model.pop('table')} t"
    done = each.run()
    assert (done.statuses, done.problems) == ({"x": "stable"}, set())
    report = (each.folder / "reports" / f"psi-{day(1)}.html").read_text()
    assert "Not monitored: opened (date)" in report
    assert "scan (JSON, binary" in report


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "mariadb"])
def test_enums_are_categorical(engine, request, tmp_path):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    declared = "ENUM('low', 'high')"
    if engine == "postgres":
        bank.sql(f"CREATE TYPE tier AS {declared}")
    types = {"tier": "tier" if engine == "postgres" else declared, "doc": "JSON"}
    bank.load_sides(
        {"tier": (["low", "high"] * 50, ["low"] * 40), "doc": (["{}"] * 100, ["{}"] * 40)}, types
    )
    assert {name: counts(r) for name, r in bank.run().results.items()} == {
        "tier": {"high": (50, 0), "low": (50, 40)}
    }


LONDON = ZoneInfo("Europe/London")
# Each hour, and the last microsecond before it, from 27 March to 30 March and around 25 October.
INSTANTS = [
    start + timedelta(hours=hour, microseconds=-early)
    for start in (datetime(2026, 3, 27, tzinfo=UTC), datetime(2026, 10, 23, tzinfo=UTC))
    for hour in range(1, 96)
    for early in (0, 1)
]
STORED_AS = {
    "zoned": lambda moment: moment.astimezone(ZoneInfo("Asia/Kolkata")),
    "local": lambda moment: moment.astimezone(LONDON).replace(tzinfo=None),
    "utc": lambda moment: moment.replace(tzinfo=None),
    "date": lambda moment: moment.astimezone(LONDON).date(),
    "number": lambda moment: int(f"{moment.astimezone(LONDON):%Y%m%d}"),
    "digits": lambda moment: f"{moment.astimezone(LONDON):%Y%m%d}",
    "text": lambda moment: f"{moment.astimezone(LONDON):%Y-%m-%d}",
    "text_time": lambda moment: f"{moment.astimezone(LONDON):%Y-%m-%d %H:%M:%S}",
    "seconds": lambda moment: int(moment.timestamp()),
    "fractions": lambda moment: moment.timestamp(),
    "decimals": lambda moment: Decimal(int(moment.timestamp() * 100)) / 100,
    "milliseconds": lambda moment: int(moment.timestamp() * 1000),
}


def test_days_follow_the_time_zone_through_clock_changes(each):
    columns = {f"at_{name}": list(map(store, INSTANTS)) for name, store in STORED_AS.items()}
    each.store(columns | {"x": [1] * len(INSTANTS)})
    each.model |= {"features": ["x"], "baseline": {"start": "2026-03-27", "end": "2026-03-27"}}
    # ClickHouse has no type for a time on a clock: all of its times are instants.
    kinds = [name for name in STORED_AS if (name, each.warehouse.name) != ("local", "clickhouse")]
    for name in kinds:
        each.add_model(
            name, time_column=f"at_{name}", time_column_zone="UTC" if name == "utc" else None
        )
    each.settings["models"].remove(each.model)
    each.settings["timezone"] = "Europe/London"
    assert each.cli("backfill", "--start", "2026-03-28", "--end", "2026-03-29").status == 0
    assert each.cli("run", "--date", "2026-10-25").status == 0
    hours = {"2026-03-28": 24, "2026-03-29": 23, "2026-10-25": 25}
    assert set(each.history("SELECT model, period_end, current_rows FROM psi_history")) == {
        (name, when, 2 * length) for name in kinds for when, length in hours.items()
    }


@pytest.mark.parametrize("value", ["01/02/2026", 2026020114, 1_769_904_000_000_000])
def test_a_time_in_doubt_is_refused(each, value):
    each.store({"day": [value] * 3, "x": [1, 2, 3]})
    done = each.run(exits=2)
    assert done.status == 2
    assert "models[0].time_column: 'day' holds values shaped like 99" in done.err


def test_segments_and_windows_equal_a_direct_count(each):
    random = np.random.default_rng(6)
    frame = pd.DataFrame(
        {
            "day": [day(int(n)) for n in random.integers(0, 6, 9_000)],
            "region": random.choice(["north", "North", None], 9_000),
            "tier": random.integers(1, 3, 9_000),
            "amount": random.normal(size=9_000),
            "country": random.choice(["GB", "US", "CN"], 9_000),
        },
        dtype=object,
    )
    each.store(
        {name: [v.item() if hasattr(v, "item") else v for v in frame[name]] for name in frame}
    )
    each.model |= {"segments": ["region", "tier"], "window_days": 5}
    each.model["overrides"] = {"amount": {"edges": [0]}}
    done = each.run(5)
    chosen = {
        "region=north": frame.region == "north",
        "region=North": frame.region == "North",
        "region=missing": frame.region.isna(),
        "tier=1": frame.tier == 1,
        "tier=2": frame.tier == 2,
    }
    assert done.segments("amount").keys() == chosen.keys()
    for segment, rows in chosen.items():
        sides = frame[rows & (frame.day == day(0))], frame[rows & (frame.day > day(0))]
        assert counts(done.segments("amount")[segment])["< 0"] == tuple(
            sum(s.amount < 0) for s in sides
        )
        assert counts(done.segments("country")[segment])["GB"] == tuple(
            sum(s.country == "GB") for s in sides
        )


def test_categoricals_and_segments_share_their_scans(each, queries):
    columns = {f"c{at}": (["a", "b"] * 50,) * 2 for at in range(12)}
    each.load_sides(columns | {f"x{at}": (np.arange(100.0),) * 2 for at in range(2)})
    each.model["segments"] = ["c0", "c1"]
    each.run()
    queries.clear()
    assert each.run().status == 0
    scans = [query for query in queries if not re.search(READS_FEW_ROWS, query)]
    # The search for rows without a time reads no feature.
    (undated,) = (query for query in scans if "1981-01-01" in query)
    assert not re.search(r"\b[cx]\d", undated)
    scans.remove(undated)
    # DuckDB reads its numeric columns in two halves, at once.
    assert len(scans) <= (3 if each.warehouse.name == "duckdb" else 2)
    # One query must also be one pass: the table is the outer side of its join.
    table = each.model["table"]
    if each.warehouse.name == "postgresql":
        plan = str(each.warehouse.execute(f"EXPLAIN ANALYZE {scans[-1]}"))
        assert re.search(rf"Scan on {table} [^']*loops=1\)", plan)
    elif each.warehouse.name == "sqlite":
        plan = str(each.warehouse.execute(f"EXPLAIN QUERY PLAN {scans[-1]}"))
        assert plan.index(f"SCAN {table}") < plan.index("SCAN psi_features")


@pytest.mark.parametrize("segments", [[], ["half"]])
def test_only_the_commonest_levels_are_told_apart(each, segments, monkeypatch):
    values = ["a"] * 40 + ["b"] * 30 + ["tie1", "tie2"] * 20 + [None] * 10
    each.load_sides({"x": (values, values), "half": (["p", "q", "r"] * 40,) * 2})
    each.model["segments"] = segments
    each.cli("check", "--quick")  # the proof has more levels than are told apart below
    monkeypatch.setattr(count_levels, "MOST_LEVELS", 3)
    assert counts(each.run().results["x"]) == {
        "a": (40, 40),
        "b": (30, 30),
        "other": (40, 40),
        "missing": (10, 10),
    }


def long_rows(model, when, features):
    rows = [
        (
            when,
            model,
            name,
            *((None, value) if isinstance(value, str) else (value, None)),
            "ab"[at % 2],
        )
        for name, values in features.items()
        for at, value in enumerate(values)
    ]
    return dict(
        zip(
            ("day", "model", "feature", "value", "label", "half"),
            zip(*rows, strict=True),
            strict=True,
        )
    )


LONG = {
    "feature_column": "feature",
    "value_column": "value",
    "text_column": "label",
    "model_column": "model",
}


def test_the_long_layout(each):
    random = np.random.default_rng(8)
    pairs = {
        "Amount": (awkward(random, 600).tolist(), awkward(random, 400).tolist()),
        "amount's 100%": (random.random(600).tolist(), [None, *random.random(399).tolist()]),
        "国家": (["GB", "gb", "US"] * 200, ["GB", "KP"] * 200),
    }
    for at in (0, 1):
        each.store(long_rows("txn", day(at), {name: sides[at] for name, sides in pairs.items()}))
    each.store(long_rows("another", day(1), {"Amount": [1.0] * 50, "z": ["q"]}))
    each.model |= {"long": LONG, "segments": ["half"]}
    done = each.run()
    assert_like_numpy(done, pairs)
    assert done.segments("国家")["half=b"]["current_rows"] == 200

    each.store(long_rows("txn", day(2), {"Amount": [1.0] * 400, "extra": ["x"] * 400}))
    changed = each.run(2, exits=1)
    assert {("column_dropped", "国家"), ("new_column", "extra")} <= changed.problems
    assert (changed.status, changed.statuses["国家"]) == (1, "error")


def test_two_thousand_features(each, queries):
    each.load_sides({"n": (np.arange(300), np.arange(300))})
    table, features = each.model.pop("table"), 2_000
    if each.warehouse.name in ("postgresql", "sqlite"):
        # Neither allows a row this wide, so their 2,000 features come as a log.
        numbers = each.warehouse.create({"k": np.arange(features)})
        log = "day, 'f' || k AS feature, n + k AS value"
        each.model["query"] = f"SELECT {log} FROM {table}, {numbers}"
        each.model["long"] = {"feature_column": "feature", "value_column": "value"}
    else:
        wide = ", ".join(f"n + {k} AS f{k}" for k in range(features))
        each.model["query"] = f"SELECT day, {wide} FROM {table}"
    done = each.run()
    assert done.status == 0, done.err
    assert len(done.results) == features
    assert {row["current_count"] for r in done.results.values() for row in r["bins"]} == {30}
    assert {result["psi"] for result in done.results.values()} == {0}
    assert len(queries) < 100


@pytest.mark.parametrize("engine", ["postgres", "mariadb", "trino", "sqlite"])
def test_a_load_between_two_queries_cannot_tear_the_counts(engine, request, tmp_path, queries):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    bank.load([0, 1], rows=500)
    bank.run()

    def load_once(statement):
        if "psi_levels" in statement:
            queries.before = lambda _: None
            bank.load(1, rows=100)

    queries.before = load_once
    done = bank.run()
    totals = {sum(row["current_count"] for row in r["bins"]) for r in done.results.values()}
    assert done.status == 0
    # PostgreSQL reads one snapshot. The others notice, and count again.
    assert totals == {500 if engine == "postgres" else 600}


def test_rows_that_never_settle_are_an_error(tmp_path, sqlite, queries):
    bank = Bank(tmp_path, sqlite)
    bank.load([0, 1], rows=500)
    bank.run(1)
    bank.load(2, rows=500)
    queries.before = lambda statement: "psi_levels" in statement and bank.load(2, rows=1)
    done = bank.run(2, exits=1)
    assert (done.status, done.problems) == (1, {("unsettled", None)})


@pytest.mark.parametrize("layout", ["wide", "long", "identical rows"])
def test_a_sampled_baseline_is_reproducible_and_close(each, layout, monkeypatch):
    monkeypatch.setattr(sampling, "EXACT_ROWS", 29_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 15_000)
    random = np.random.default_rng(9)
    values = random.lognormal(size=30_000)
    if layout == "identical rows":
        values = random.integers(1, 400, 30_000).astype(float)
    values[:2] = 1e9, -999
    edges = []
    for order in (values, random.permutation(values)):
        each.model.pop("table", None)
        each.store(
            {"day": [day(0)] * 30_000 + [day(1)], "name": ["x"] * 30_001, "x": np.append(order, 1)}
        )
        each.model |= {"special_values": [-999], "cutoffs": {"x": [5]}}
        if layout == "long":
            each.model["long"] = {"feature_column": "name", "value_column": "x"}
        result = each.run().results["x"]
        shares = [b["baseline_count"] / 30_000 for b in result["bins"] if b["kind"] == "range"]
        assert shares == pytest.approx(
            [0.1] * 10, abs=0.005 if layout == "identical rows" else 0.0025
        )
        assert result["baseline_rows"] == 30_000
        edges.append(counts(result))
    assert edges[0] == edges[1]
    assert "1000000000.0]" in each.history("SELECT features FROM psi_baselines")[0][0]


def test_a_missing_table_and_a_wrong_query(each):
    each.load([0, 1], rows=10)
    each.add_model("wrong", table=None, query=f"SELECT nothing_here FROM {each.model['table']}")
    each.model["table"] = "absent"
    done = each.run(exits=1)
    assert done.status == 1
    assert [(p["model"], p["kind"]) for p in done.json["problems"]] == [
        ("txn", "missing_table"),
        ("wrong", "query_failed"),
    ]


def test_postgres_is_read_only_and_uses_its_index(tmp_path, postgres, queries):
    bank = Bank(tmp_path, postgres)
    bank.load(range(-30, 60), rows=300)
    bank.sql("CREATE INDEX ON {table} (day); ANALYZE {table}; CREATE SEQUENCE tickets")
    bank.run(1)
    for query in queries[-2:]:
        assert "Seq Scan" not in str(postgres.execute(f"EXPLAIN {query}"))
    bank.model["query"] = f"SELECT day, nextval('tickets') AS n FROM {bank.model.pop('table')}"
    assert "read-only transaction" in bank.run(1, exits=1).message("query_failed")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_a_warehouse_file_is_never_created(engine, request, tmp_path):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    bank.model["table"] = "t"
    assert bank.run(exits=1).problems == {("warehouse_unreachable", None)}
    assert not bank.warehouse.path.exists()


def test_a_duckdb_query_gets_the_memory_that_it_needs(bank):
    bank.load(1)
    hungry = "(SELECT median(n) FROM range(40000000) numbers(n))"  # 320 MB, which cannot spill
    bank.model["query"] = f"SELECT * FROM {bank.model.pop('table')} WHERE {hungry} > 0"
    assert set(bank.run().statuses.values()) == {"stable"}


def test_text_in_a_sqlite_number_column_is_missing(tmp_path, sqlite):
    bank = Bank(tmp_path, sqlite)
    bank.load_sides({"x": ([0.0, 1.0] * 50, [1.0, "", "n/a", 0.0] * 25)})
    assert counts(bank.run().results["x"]) == {"0": (50, 25), "1": (50, 25), "missing": (0, 50)}


def test_explain_shows_sql_that_gives_the_same_counts(each):
    each.load([0, 1], rows=400)
    results = each.run().results
    for feature in ("amount", "country"):
        shown = each.cli("explain", "txn", feature, "--sql").out
        rows = each.warehouse.execute(shown[shown.index("SELECT") :].strip("; \n"))
        found = {label.decode() if isinstance(label, bytes) else label: n for label, n in rows}
        assert found == {label: now for label, (_, now) in counts(results[feature]).items()}


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_the_baselines_days_add_up_to_it_and_give_limits(each, layout):
    random, rows = np.random.default_rng(5), 120
    if layout == "long":
        each.model["long"] = LONG
    else:
        each.model["segments"] = ["country"]
    days = []
    for number in range(-7, 2):
        features = {
            "amount": [None, *random.normal(number % 2, 1, rows - 1).tolist()],
            "country": [None, *random.choice(["GB", "US", "gb"], rows - 1).tolist()],
        }
        wide = {"day": [day(number)] * rows} | features
        days.append(long_rows("txn", day(number), features) if layout == "long" else wide)
    each.store({name: [value for one in days for value in one[name]] for name in days[0]})
    each.run()
    assert each.history("SELECT learnt_from FROM psi_limits") == [("baseline",)]
    assert "learnt from 8 days of the baseline" in each.cli("explain", "txn", "amount").out
    each.cli("verify")


def test_an_error_never_quotes_a_value(each):
    each.load_sides({"x": (["Ada Lovelace"] * 50,) * 2})
    cast = {"mariadb": "CAST(x AS JSON)", "sqlite": "json(x)"}.get(each.warehouse.name)
    each.model["query"] = (
        f"SELECT day, {cast or 'CAST(x AS INT)'} AS y FROM {each.model.pop('table')}"
    )
    done = each.run(exits=1)
    assert done.problems == {("query_failed", None)}
    assert "Lovelace" not in done.out + done.err + each.everything_stored()


def test_spark_puts_no_variable_of_its_server_into_a_query(tmp_path, spark):
    bank = Bank(tmp_path, spark)
    bank.load_sides({"x": ([1] * 50, [1] * 50)})
    bank.model["query"] = f"SELECT day, '${{env:PATH}}' AS y FROM {bank.model.pop('table')}"
    assert counts(bank.run().results["y"]) == {"${env:PATH}": (50, 50)}


@pytest.mark.parametrize("user", ["reader", "hasty"])
def test_a_clickhouse_profile_changes_no_count(tmp_path, clickhouse, user):
    """One may change no setting. The other would answer from the first groups that it met."""
    bank = Bank(tmp_path, clickhouse)
    bank.load_sides({"x": ([f"L{number % 40}" for number in range(4_000)],) * 2})
    bank.settings["warehouse"] = clickhouse.url.replace("psi:", f"{user}:")
    if user == "hasty":
        assert "Limit for rows to GROUP BY" in bank.run(exits=1).message("query_failed")
    else:
        assert set(bank.run().statuses.values()) == {"stable"}


def test_a_file_of_duckdb_2_opens(tmp_path, duckdb):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{tmp_path}/new.duckdb' (STORAGE_VERSION 'v2.0.0')")
        days = "DATE '2026-01-31' + CAST(n % 2 AS INT)"
        connection.execute(f"CREATE TABLE new.t AS SELECT {days} AS day, n FROM range(999) r(n)")
    bank = Bank(tmp_path, duckdb)
    bank.settings["warehouse"], bank.model["table"] = "duckdb:///new.duckdb", "t"
    assert bank.run().statuses == {"n": "stable"}


def test_a_feature_with_more_cells_than_a_byte_can_number(each):
    values = np.arange(1_000) % 200
    pairs = {"x": (values, values // 2), "y": (values % 3, values % 2)}
    each.load_sides(pairs)
    each.model["bins"] = 200
    assert_like_numpy(each.run(), pairs, bins=200)


@pytest.mark.parametrize("segments", [[], ["c0"]])
def test_postgres_counts_many_categoricals_on_two_workers(tmp_path, postgres, queries, segments):
    bank = Bank(tmp_path, postgres.new_database())
    for setting in ("parallel_setup_cost", "parallel_tuple_cost"):
        bank.sql(f"ALTER DATABASE {bank.warehouse.url.rpartition('/')[2]} SET {setting} = 0")
    random, texts = np.random.default_rng(2), ["a", "A", "a ", None]
    pairs = {f"c{at}": tuple(random.choice(texts, 900) for _ in range(2)) for at in range(9)}
    bank.load_sides(pairs)
    bank.sql("ANALYZE {table}")
    bank.model["segments"] = segments
    assert_like_numpy(bank.run(), pairs)
    assert [query for query in queries if "GROUPING SETS" in query and "EXPLAIN" not in query]


def test_clickhouse_without_a_server_and_with_columns_named_like_labels(tmp_path, clickhouse):
    bank = Bank(tmp_path, clickhouse)
    bank.settings["warehouse"] = "clickhouse://?interface=chdb"
    values = "number % 7 AS v1, intDiv(number, 2) % 5 + 50 * (number % 2) AS v0"
    bank.model["query"] = (
        f"SELECT toDate('{day(0)}') + number % 2 AS day, {values} FROM numbers(4000)"
    )
    bank.write()
    # In a process of its own, because chDB keeps its engine for as long as that lives.
    out, err = bank.process("run", "--json", "--date", day(1)).communicate()
    assert Done(0, out, err).statuses == {"v1": "stable", "v0": "critical"}
