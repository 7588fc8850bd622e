"""An old day is measured again as it was then: on its own baseline, limits and settings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psi_jobs.config.model import Model
from psi_jobs.config.record import section_of
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.method import Rules
from psi_jobs.domain.results import Result
from psi_jobs.domain.usual import Usual
from psi_jobs.evaluation import evaluate_period, with_outcomes_of
from psi_jobs.history import measurements, nights, results, usual
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader, StoredBasis
from psi_jobs.jobs.night.count import CountedDays

# These name today's columns, which that day may not have had, or may have had as features.
_NOT_CARRIED_BACK = {"exclude", "overrides", "cutoffs", "importance", "score", "outcome", "weight"}


def measure_as_then(
    history: History, model: Model, counted: CountedDays, header: MeasurementHeader
) -> Measurement | None:
    """Return None if no day of its period has changed. `counted` is on the header's baseline."""
    observed, days = counted.observations, header.period.days()
    if not any(day in counted.fresh for day in days) or any(d not in observed.counts for d in days):
        return None
    basis = measurements.stored_basis(history, header)
    limits = Usual(window_days=header.period.length)
    if basis and basis.limits_id:
        limits = usual.load(history, usual.header_by_id(history, basis.limits_id))
    baseline = replace(counted.baseline, usual=limits)
    stored = measurements.load(history, header, results.of_whole_population(), with_bins=False)
    then = _model_then(history, model, header, stored.results, basis)
    # A column that has gone since was there on that day.
    new_days = then.calendar.step(header.period_end).days()
    counted_then = {name for day in new_days for name in observed.counts[day][WHOLE].features}
    columns = {**observed.columns, **{name: baseline.features[name].type for name in counted_then}}
    observed = replace(observed, columns=columns, outcomes=None)
    again = evaluate_period(then, baseline, observed, header.period_end)
    return again and with_outcomes_of(stored, again)


def calendar_then(history: History, model: Model, header: MeasurementHeader) -> Calendar:
    """A period's dates do not say whether it was a window, or a week or month of its own."""
    night = nights.of_day(history, model.name, header.period_end)
    recorded = night.settings.get("model", {}).get("cadence", "daily") if night else model.cadence
    calendar = Calendar(recorded, lag_days=model.lag_days)
    if calendar.period(header.period_end) == header.period:
        return calendar
    return Calendar("daily", header.period.length, model.lag_days)


def _model_then(
    history: History,
    model: Model,
    header: MeasurementHeader,
    whole: Sequence[Result],
    basis: StoredBasis | None,
) -> Model:
    on_breach = set(basis.on_breach) if basis else {result.feature for result in whole}
    methods = {result.feature: (result.rules, result.feature in on_breach) for result in whole}
    ((commonest, _),) = Counter(methods.values()).most_common(1)
    values = model.model_dump(exclude_unset=True, exclude=_NOT_CARRIED_BACK)
    values |= _as_settings(*commonest)
    values |= {
        "features": list(methods),
        **calendar_then(history, model, header)._asdict(),
        "overrides": {n: _as_settings(*one) for n, one in methods.items() if one != commonest},
    }
    if model.score and any(map(model.is_score, methods)):
        values["score"] = model.score
    if night := nights.of_day(history, model.name, header.period_end):
        recorded = night.settings
        values |= {
            key: recorded[key] for key in ("holidays", "volume_tolerance") if key in recorded
        }
        if "model" in recorded:
            values["idle_days"] = recorded["model"].get("idle_days", [])
            values["cutoff_tolerance"] = section_of(recorded["model"], "cutoff_tolerance")
    return Model.model_validate(values)


def _as_settings(rules: Rules, alerts_on_breach: bool) -> dict[str, Any]:
    settings = rules._asdict()
    thresholds = {key: settings.pop(key) for key in ("warning", "critical")}
    alert_on = "breach" if alerts_on_breach else "unusual"
    return settings | {"thresholds": thresholds, "alert_on": alert_on}
