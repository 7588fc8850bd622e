"""Small values for the unit tests, made without a warehouse or history."""

import numpy as np

from psi_jobs.checks.evidence import Observations
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, LevelCounts, SegmentCounts, rows_in
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.method import Binning, Rules
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Problem
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.domain.signals import Signal, SignalLevel, SignalRule
from psi_jobs.evaluation import evaluate_period
from psi_jobs.stats.cells import count_values
from tests.support.bank import BASELINE, day

# Three bins, on values from 1 to 100, with a cut-off at 90.
BINS = NumericBins(edges=(20.0, 60.0), span=(1.0, 100.0), cutoffs=((90.0, None),))


def model(**settings):
    required = {"name": "txn", "table": "scores", "time_column": "day", "baseline": BASELINE}
    return Model.model_validate(required | settings)


def numbers(rows_by_value, bins=BINS):
    values = np.repeat(np.array(list(rows_by_value), float), list(rows_by_value.values()))
    return count_values(values, bins.cuts)


def levels(missing=0, **rows_by_level):
    """Each level is its own fingerprint."""
    return LevelCounts(rows_by_level, {name: name for name in rows_by_level}, missing=missing)


def population(**features):
    return SegmentCounts(max(map(rows_in, features.values()), default=0), features)


def counts(**features):
    return {WHOLE: population(**features)}


def baseline(counted, **fields):
    def feature(name, feature_counts):
        if isinstance(feature_counts, LevelCounts):
            return Feature(name, ColumnType.TEXT, Binning())
        return Feature(name, ColumnType.DOUBLE, Binning(), BINS)

    features = {name: feature(name, found) for name, found in counted[WHOLE].features.items()}
    return Baseline(model="txn", definition={}, features=features, counts=counted, id=1, **fields)


def evaluated(before, *days, columns=None, **settings):
    """Evaluate the last of `days`, which are the counts of day 1, day 2 and so on."""
    frozen = before if isinstance(before, Baseline) else baseline(before)
    by_day = {day(number): counted for number, counted in enumerate(days, 1)}
    rows = {when: counted[WHOLE].rows for when, counted in by_day.items()}
    columns = columns or {name: feature.type for name, feature in frozen.features.items()}
    observed = Observations(by_day, rows, columns)
    return evaluate_period(model(**settings), frozen, observed, day(len(days)))


def found(measurement, kind):
    """The message of each problem of that kind, and whether it is certain."""
    return [(p.message, p.is_certain) for p in measurement.problems if p.key.kind == kind]


def _verdict(status):
    """A breach has a signal, unless it is written as "usual"."""
    if status == "usual":
        return Verdict(Status.WARNING, 0.2, signal=Signal(None, SignalRule.USUAL, 1, 0.2, 0.2, 0.5))
    is_breach = Status(status).is_breach
    signal = Signal(SignalLevel(status), SignalRule.BREACH) if is_breach else None
    return Verdict(Status(status), signal=signal)


def measured(number, problems=(), rows=1_000, **statuses):
    """A measurement with a status for each feature, or for `feature__segment`."""
    results = [
        Result(*name.partition("__")[::2], Rules(), _verdict(status))
        for name, status in statuses.items()
    ]
    return Measurement("txn", Period(day(number), day(number)), results, problems, 1, rows)


def problem(kind, feature="", segment="", is_certain=True):
    return Problem(AlertKey(kind, feature, segment), f"A {kind} problem.", is_certain)
