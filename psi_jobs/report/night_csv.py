"""Every result, problem and alert of a night, as a CSV that Excel opens as it is."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import IO, Any

from psi_jobs.alerts.records import Alert, State
from psi_jobs.domain.problems import DRIFT, AlertKey, drift_key
from psi_jobs.domain.results import ResultColumns
from psi_jobs.report.data import ModelNight, ReportData

CSV_BYTES_IN_MEMORY = 5_000_000  # a larger one waits in a temporary file
HEADER = (
    "model", "feature", "segment", "kind", "status", "psi", "period_start", "period_end",
    "baseline_rows", "current_rows", "noise_bound", "warning_threshold", "critical_threshold",
    "baseline_version", "likely_cause", "message", "alert", "alert_state", "alert_since",
    "signal",
)  # fmt: skip
_USERS_TEXT = ("model", "feature", "segment", "message")

Line = dict[str, Any]  # its cells, by the names in HEADER
Columns = dict[str, Iterable[Any]]  # of many lines, by those names


def write_night_csv(file: IO[bytes], data: ReportData, results: Iterable[ResultColumns]) -> None:
    """Write the problems, the alerts that have no line tonight, and the `results` as they come."""
    told = [event.alert for event in data.events if event.alert]
    alerts = {(alert.model, alert.key): alert for alert in (*told, *data.alerts)}
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles anything that is not ASCII
    write_lines(file, [HEADER])
    lines = [*_problem_lines(data, alerts), *_lines_of_other_alerts(data, alerts)]
    _write_columns(file, {name: [line.get(name) for line in lines] for name in HEADER})
    models = {night.model.name: _model_cells(night) for night in data.models if night.measurement}
    drift = {
        (alert.model, alert.key.feature, alert.key.segment): _alert_cells(alert)
        for alert in alerts.values()
        if alert.key.kind is DRIFT
    }
    for part in results:
        _write_columns(file, _result_columns(part, models, drift))


@lru_cache(maxsize=10_000)
def as_text(cell: str) -> str:
    """Stop a spreadsheet from running a cell that starts like a formula."""
    is_formula = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if is_formula else cell


def _write_columns(file: IO[bytes], columns: Columns) -> None:
    safe = columns | {name: map(as_text, columns[name]) for name in _USERS_TEXT}
    write_lines(file, zip(*(safe[name] for name in HEADER), strict=True))


def write_lines(file: IO[bytes], lines: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    file.write(text.getvalue().encode())


def _problem_lines(
    data: ReportData, alerts: Mapping[tuple[str, AlertKey], Alert]
) -> Iterator[Line]:
    for night in data.models:
        for problem in night.measurement.certain_problems if night.measurement else ():
            alert = alerts.get((night.model.name, problem.key))
            yield {
                **problem.key._asdict(),
                **_model_cells(night),
                **(_alert_cells(alert) if alert else {}),
                "model": night.model.name,
                "status": "problem",
                "message": problem.message,
            }


def _lines_of_other_alerts(
    data: ReportData, alerts: Mapping[tuple[str, AlertKey], Alert]
) -> Iterator[Line]:
    """These come from a day that was caught up, or are about the project as a whole."""
    others = dict(alerts)
    for night in data.models:
        if measured := night.measurement:
            keys = [problem.key for problem in measured.certain_problems]
            keys += [drift_key(result.feature, result.segment) for result in measured.results]
            for key in keys:
                others.pop((measured.model, key), None)
    for alert in others.values():
        yield {
            **alert.key._asdict(),
            **_alert_cells(alert),
            "model": alert.model,
            "status": alert.severity,
            "period_start": alert.since,
            "period_end": alert.last_seen,
            "likely_cause": alert.cause,
            # Its words may name a level that has been withheld or excluded since.
            "message": "" if alert.state is State.SUPERSEDED else alert.message,
        }


def _result_columns(
    results: ResultColumns, models: Mapping[str, Line], drift: Mapping[tuple[str, str, str], Line]
) -> Columns:
    columns: Columns = {**results._asdict(), "kind": [str(DRIFT)] * len(results.model)}
    for name in ("period_start", "period_end", "baseline_version"):
        columns[name] = [models[model][name] for model in results.model]
    alerts = list(map(drift.get, zip(results.model, results.feature, results.segment, strict=True)))
    for name in ("alert", "alert_state", "alert_since"):
        columns[name] = [alert and alert[name] for alert in alerts]
    return columns


def _model_cells(night: ModelNight) -> Line:
    assert night.measurement
    return {
        "period_start": str(night.measurement.period.start),
        "period_end": str(night.measurement.period.end),
        "baseline_version": night.baseline and night.baseline.version,
    }


def _alert_cells(alert: Alert) -> Line:
    return {"alert": alert.id or None, "alert_state": alert.state, "alert_since": alert.since}
