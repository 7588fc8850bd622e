"""The other engines, each beside a bare scan, and some beside the way their users compute PSI."""

import sys
from contextlib import closing
from pathlib import Path

from benchmarks import tables
from benchmarks.harness import ROOT, cost_of, header, output_of, peer_command, row, seconds
from benchmarks.tables import DOUBLE, level
from benchmarks.targets import MILLION, NewProject, counting_step, faster, within
from tests.support import databases, servers


def run(
    new_project: NewProject, work: Path, duckdb: databases.DuckDb, postgres: databases.Postgres
) -> None:
    titles = "Engine", "Rows a side", "A night", "First night", "Counting", "A bare `sum`"
    header("Other engines", *titles)

    def measure(name: str, url: str, table: str, rows: int) -> list[float]:
        project = new_project(url, {"table": table})
        first = project.night(repeats=1)
        project.freeze()
        costs = [project.night().seconds, first.seconds, *counting_step(project, 3)]
        row(name, f"{rows:,}", *map(seconds, costs))
        return costs

    tables.create(postgres, "staged", [DOUBLE] * 50, MILLION)
    with servers.trino(postgres.port, separate_worker=True) as port:
        trino = databases.Trino(port, postgres)
        trino.execute("CREATE TABLE plain AS SELECT * FROM pg.public.staged")
        measure("Trino, coordinator and worker", trino.url, "plain", MILLION)

    files = work / "by_day"
    tables.create(duckdb, "staged", [DOUBLE] * 50, MILLION)
    duckdb.execute(f"COPY staged TO '{files}' (FORMAT parquet, PARTITION_BY day)")
    with servers.spark() as port:
        spark = databases.Spark(port, work)
        spark.execute(f"CREATE TABLE plain USING parquet LOCATION '{files}'")
        spark.execute("MSCK REPAIR TABLE plain")
        on_spark, *_ = measure("Spark", spark.url, "plain", MILLION)
    peer = sys.executable, ROOT / "benchmarks/peer_spark.py", files
    pyspark = float(output_of(*peer, **servers.spark_environment()))
    with servers.clickhouse() as port:
        clickhouse = databases.ClickHouse(port, work)
        columns = ", ".join(f"f{at} Float64" for at in range(50))
        clickhouse.execute(
            f"CREATE TABLE plain (day Date, {columns}) ENGINE MergeTree ORDER BY day"
        )
        duckdb.execute(f"COPY staged TO '{work}/staged.parquet'")
        clickhouse.load("plain", work / "staged.parquet")
        clickhouse.execute("OPTIMIZE TABLE plain FINAL")
        on_clickhouse, *_ = measure("ClickHouse", clickhouse.url, "plain", MILLION)
        pandas = cost_of(peer_command("numpy", clickhouse.url, "plain")).seconds

    tables.create(postgres, "smaller", [DOUBLE] * 50, 200_000)
    with closing(postgres.connect()) as connection:
        found = connection.execute("SELECT * FROM smaller")
        names = [column.name for column in found.description]
        values = dict(zip(names, zip(*found.fetchall(), strict=True), strict=True))
    with servers.mariadb() as port:
        mariadb = databases.MariaDb(port)
        *_, counting, bare_sum = measure("MariaDB", mariadb.url, mariadb.create(values), 200_000)
    sqlite = databases.Sqlite(work)
    measure("SQLite", sqlite.url, sqlite.create(values), 200_000)

    nights = []
    for table in ("staged", tables.create(postgres, "half", [DOUBLE, level(20)] * 25, MILLION)):
        project = new_project(postgres.url, {"table": table})
        project.freeze()
        nights.append(project.night(repeats=5).seconds)

    header("Targets on those engines", "Work", "psi-jobs", "Against", "Ratio", "Target")
    faster("A night, Spark", on_spark, "`approxQuantile` and `Bucketizer`", pyspark, 2)
    faster("A night, ClickHouse", on_clickhouse, "`query_df` + NumPy", pandas, 2)
    within("The counting step, MariaDB", counting, "a bare `sum`", bare_sum, 10)
    within("A half-categorical night, PostgreSQL", nights[1], "a numeric one", nights[0], 1.3)
