"""The same work by other libraries. It runs in their own environment, without psi-jobs.

python peers.py TOOL URL TABLE: read both periods, and compute each column's PSI.
python peers.py TOOL ROWS: the same on frames in memory, printing only the seconds that took.
"""

import sys
import time
from statistics import median
from typing import Any

FEATURES = [f"f{number}" for number in range(50)]
PERIODS = ("day < DATE '2026-02-01'", "day = DATE '2026-02-01'")


def read(url: str, table: str, as_polars: bool, slowly: bool) -> list[Any]:
    queries = [f"SELECT {', '.join(FEATURES)} FROM {table} WHERE {period}" for period in PERIODS]
    if url.startswith("duckdb"):
        import duckdb

        connection = duckdb.connect(url.removeprefix("duckdb:///"), read_only=True)
        return [connection.sql(q).pl() if as_polars else connection.sql(q).df() for q in queries]
    if url.startswith("clickhouse"):
        import clickhouse_connect

        client = clickhouse_connect.get_client(dsn=url)
        return [client.query_df(query) for query in queries]
    if slowly:
        import pandas as pd

        return [pd.read_sql(query, url.replace(":", "+psycopg:", 1)) for query in queries]
    # Given both queries at once, connectorx would join their rows; so each has a thread.
    from concurrent.futures import ThreadPoolExecutor

    import connectorx

    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda q: connectorx.read_sql(url, q, return_type="polars"), queries))


def polars_ds(baseline: Any, current: Any) -> list[float]:
    import polars as pl
    import polars_ds as pds

    each = [pds.psi(current[name], baseline[name], n_bins=10).alias(name) for name in FEATURES]
    return list(pl.select(each).row(0))


def numpy(baseline: Any, current: Any) -> list[float]:
    import numpy as np

    found = []
    for name in FEATURES:
        edges = [-np.inf, *np.percentile(baseline[name], range(10, 100, 10)), np.inf]
        p, q = (np.histogram(side[name], edges)[0] / len(side) for side in (baseline, current))
        found.append(float(np.sum((q - p) * np.log(q / p))))
    return found


def feature_engine(baseline: Any, current: Any) -> list[float]:
    import pandas as pd
    from feature_engine.selection import DropHighPSIFeatures

    both = pd.concat([baseline, current], ignore_index=True)
    fitted = DropHighPSIFeatures(cut_off=len(baseline) - 1, strategy="equal_frequency").fit(both)
    return list(fitted.psi_values_.values())


def evidently(baseline: Any, current: Any) -> list[float]:
    from evidently import Report
    from evidently.metrics import ValueDrift

    report = Report([ValueDrift(column=name, method="psi") for name in FEATURES])
    return [metric["value"] for metric in report.run(current, baseline).dict()["metrics"]]


TOOLS = {tool.__name__: tool for tool in (polars_ds, numpy, feature_engine, evidently)}


def random_frames(rows: int) -> list[dict[str, Any]]:
    import numpy as np

    random = np.random.default_rng(0)
    return [{name: random.lognormal(size=rows) for name in FEATURES} for _ in PERIODS]


def seconds_in_memory(work: Any, frames: list[Any], repeats: int) -> float:
    work(*(frame.head(1_000) for frame in frames))  # imports are not part of it
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        assert len(work(*frames)) == len(FEATURES)
        times.append(time.perf_counter() - started)
    return median(times)


def main(name: str, *arguments: str) -> None:
    tool, as_polars = TOOLS[name], name == "polars_ds"
    if len(arguments) == 2:
        assert len(tool(*read(*arguments, as_polars, slowly=name == "numpy"))) == len(FEATURES)
        return
    rows, library = int(arguments[0]), __import__("polars" if as_polars else "pandas")
    frames = list(map(library.DataFrame, random_frames(rows)))
    print(seconds_in_memory(tool, frames, 9 if rows < 100_000 else 3 if as_polars else 1))


if __name__ == "__main__":
    main(*sys.argv[1:])
