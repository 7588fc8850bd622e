"""PSI as Spark's users compute it. `python peer_spark.py FOLDER` prints the seconds that takes.

The session has started, and has done the work once, before it is timed.
"""

import math
import sys
import time

from pyspark.ml.feature import Bucketizer
from pyspark.sql import DataFrame, SparkSession, functions

FEATURES = [f"f{number}" for number in range(50)]
BINNED = [f"bin_{name}" for name in FEATURES]


def psi(baseline: DataFrame, current: DataFrame) -> list[float]:
    deciles = baseline.approxQuantile(FEATURES, [step / 10 for step in range(1, 10)], 0.001)
    splits = [[-math.inf, *edges, math.inf] for edges in deciles]
    bucketizer = Bucketizer(splitsArray=splits, inputCols=FEATURES, outputCols=BINNED)

    def shares(rows: DataFrame) -> dict[tuple[int, float], float]:
        """All the features in one job, which is faster than the usual loop over them."""
        stacked = bucketizer.transform(rows).select(functions.posexplode(functions.array(BINNED)))
        counts = stacked.groupBy("pos", "col").count().collect()
        total = sum(count for *_, count in counts) / len(FEATURES)
        return {(feature, bucket): count / total for feature, bucket, count in counts}

    before, after, found = shares(baseline), shares(current), [0.0] * len(FEATURES)
    for key, p in before.items():
        found[key[0]] += (after[key] - p) * math.log(after[key] / p)
    return found


if __name__ == "__main__":
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.memory", "4g").config("spark.sql.shuffle.partitions", 2)
    table = builder.getOrCreate().read.parquet(sys.argv[1])
    for _ in range(2):
        started = time.perf_counter()
        assert max(psi(table.where("day < '2026-02-01'"), table.where("day = '2026-02-01'"))) < 0.01
    print(time.perf_counter() - started)
