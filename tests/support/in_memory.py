"""A model whose rows are a DataFrame. It is judged by the job's own code, with no database."""

from collections import ChainMap
from dataclasses import replace

import numpy as np
import pandas as pd

from psi_jobs.alerts.rehearsal import Rehearsal
from psi_jobs.checks.evidence import Observations
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, SegmentCounts, add_counts
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.evaluation import evaluate_period
from psi_jobs.learning import learn_usual
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.fit import fit_bins
from psi_jobs.stats.levels import admitted_levels, fingerprint, storable_counts
from tests.support.builders import model


class InMemory:
    """The first `baseline_days` of the frame are the baseline, and the rest are nights."""

    def __init__(self, frame, baseline_days, **settings):
        self.days = {day.date(): rows for day, rows in frame.groupby("day")}
        dates = list(self.days)
        own, self.nights = dates[:baseline_days], dates[baseline_days:]
        self.settings = {"baseline": {"start": own[0], "end": own[-1]}} | settings
        self.model = model(**self.settings)
        sample = pd.concat(self.days[day] for day in own).drop(columns="day")
        self.features = {name: self._fit(name, column) for name, column in sample.items()}
        self._known = {
            name: set(map(fingerprint, sample[name].dropna().unique()))
            for name, feature in self.features.items()
            if not feature.bins
        }
        counted = {day: self.count(rows, self.features) for day, rows in self.days.items()}
        self.baseline_days = {day: counted[day] for day in own}
        self.counts = {day: counted[day] for day in self.nights}
        self.rows = {day: counts[WHOLE].rows for day, counts in self.counts.items()}
        baseline = Baseline(
            model=self.model.name,
            definition={},
            features=self.features,
            counts=add_counts(self.baseline_days.values()),
            segments=self.model.segments,
            daily_rows={day: counted[day][WHOLE].rows for day in own},
            id=1,
        )
        usual = learn_usual(
            baseline, self.baseline_days, LearntFrom.BASELINE, self.model.window_days
        )
        self.baseline = replace(baseline, usual=usual)

    def _fit(self, name, column):
        binning = self.model.binning_of(name)
        if not pd.api.types.is_numeric_dtype(column):
            return Feature(name, ColumnType.TEXT, binning)
        bins = fit_bins(np.sort(column.to_numpy(float)), binning)
        return Feature(name, ColumnType.DOUBLE, binning, bins)

    def count(self, rows, names, **changed):
        """Count some features of one day's rows. `changed` has other values for some of them."""
        parts = {WHOLE: np.arange(len(rows))}
        for column in self.model.segments:
            found = rows.groupby(column, observed=True).indices
            parts |= {f"{column}={value}": positions for value, positions in found.items()}
        counts = {segment: SegmentCounts(len(positions)) for segment, positions in parts.items()}
        for name in names:
            values, bins = changed.get(name, rows[name]), self.features[name].bins
            if bins:
                values = np.asarray(values, float)
                by_segment = {s: count_values(values[at], bins.cuts) for s, at in parts.items()}
            else:
                codes, levels = pd.factorize(values)
                seen = {
                    s: dict(zip([None, *levels], np.bincount(codes[at] + 1).tolist(), strict=False))
                    for s, at in parts.items()
                }
                admitted = admitted_levels(seen[WHOLE], self._known[name])
                by_segment = {s: storable_counts(seen[s], len(parts[s]), admitted) for s in parts}
            for segment, found in by_segment.items():
                counts[segment].features[name] = found
        return counts

    def with_change(self, day, name, values):
        """Return a day's counts, had one feature had these values."""
        changed = self.count(self.days[day], [name], **{name: values})
        return {
            segment: SegmentCounts(counts.rows, counts.features | changed[segment].features)
            for segment, counts in self.counts[day].items()
        }

    def evaluate(self, night, changed=None, **settings):
        """`changed` has other counts for some days."""
        observed = Observations(ChainMap(changed or {}, self.counts), self.rows)
        settled = model(**self.settings | settings) if settings else self.model
        return evaluate_period(settled, self.baseline, observed, night)

    def measure(self, changed=None, **settings):
        nights = self.nights[self.model.window_days - 1 :]
        return [self.evaluate(night, changed, **settings) for night in nights]


def rehearsed(measurements):
    rehearsal = Rehearsal()
    for measurement in measurements:
        rehearsal.observe(measurement, measurement.day)
    return rehearsal
