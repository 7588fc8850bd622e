"""Every result, problem and alert of a night, as a CSV that Excel opens as it is."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from psi_jobs.alerts.records import Alert
from psi_jobs.domain.problems import DRIFT, AlertKey, drift_key
from psi_jobs.domain.results import ResultLine
from psi_jobs.report.data import ReportData

CSV_BYTES_IN_MEMORY = 5_000_000  # a larger one waits in a temporary file
ROWS_A_WRITE = 5_000


class _Line(NamedTuple):
    """One line of the file. The names of the fields are its header."""

    model: str
    feature: str
    segment: str
    kind: str
    status: str
    psi: float | None = None
    period_start: str | None = None
    period_end: str | None = None
    baseline_rows: int | None = None
    current_rows: int | None = None
    noise_bound: float | None = None
    warning_threshold: float | None = None
    critical_threshold: float | None = None
    baseline_version: int | None = None
    likely_cause: str | None = None
    message: str = ""
    alert: int | None = None
    alert_state: str | None = None
    alert_since: date | None = None


class _ModelCells(NamedTuple):
    """The cells that are the same on all of a model's lines."""

    period_start: str
    period_end: str
    baseline_version: int | None


def write_night_csv(file: IO[bytes], data: ReportData, results: Iterable[ResultLine]) -> None:
    """Write the problems, the alerts that have no line tonight, and the `results` as they come."""
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles anything that is not ASCII
    lines: Iterator[Sequence[Any]] = chain([_Line._fields], _lines(data, results))
    while some := list(islice(lines, ROWS_A_WRITE)):
        text = io.StringIO()
        csv.writer(text).writerows(some)
        file.write(text.getvalue().encode())


@lru_cache(maxsize=10_000)
def as_text(cell: str) -> str:
    """Stop a spreadsheet from running a cell that starts like a formula."""
    is_formula = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if is_formula else cell


def _lines(data: ReportData, results: Iterable[ResultLine]) -> Iterator[_Line]:
    told = [event.alert for event in data.events if event.alert]
    alerts = {(alert.model, alert.key): alert for alert in (*told, *data.alerts)}
    models: dict[str, _ModelCells] = {}
    with_a_line: set[tuple[str, AlertKey]] = set()
    for night in data.models:
        if not (measurement := night.measurement):
            continue
        model, (start, end) = night.model.name, measurement.period
        version = night.baseline.version if night.baseline else None
        models[model] = _ModelCells(str(start), str(end), version)
        for problem in measurement.certain_problems:
            line = _line_about(model, problem.key, "problem", problem.message)
            yield _with_alert(
                line._replace(**models[model]._asdict()), alerts.get((model, problem.key))
            )
        keys = [problem.key for problem in measurement.certain_problems]
        keys += [drift_key(result.feature, result.segment) for result in measurement.results]
        with_a_line |= {(model, key) for key in keys if (model, key) in alerts}

    # These come from a day that was caught up, or are about the project as a whole.
    for (model, key), alert in alerts.items():
        if (model, key) not in with_a_line:
            line = _line_about(model, key, alert.severity, alert.message)._replace(
                period_start=str(alert.since),
                period_end=str(alert.last_seen),
                likely_cause=alert.cause,
            )
            yield _with_alert(line, alert)

    drift = {
        (a.model, a.key.feature, a.key.segment): a for a in alerts.values() if a.key.kind is DRIFT
    }
    for result in results:
        line = _result_line(result, models[result.model])
        yield _with_alert(line, drift.get((result.model, result.feature, result.segment)))


def _line_about(model: str, key: AlertKey, status: str, message: str) -> _Line:
    names = as_text(model), as_text(key.feature), as_text(key.segment)
    return _Line(*names, kind=key.kind, status=status, message=as_text(message))


def _result_line(result: ResultLine, model: _ModelCells) -> _Line:
    return _Line(
        model=as_text(result.model),
        feature=as_text(result.feature),
        segment=as_text(result.segment),
        kind=DRIFT,
        status=result.status,
        psi=result.psi,
        period_start=model.period_start,
        period_end=model.period_end,
        baseline_rows=result.baseline_rows,
        current_rows=result.current_rows,
        noise_bound=result.noise_bound,
        warning_threshold=result.warning_threshold,
        critical_threshold=result.critical_threshold,
        baseline_version=model.baseline_version,
        likely_cause=result.likely_cause,
        message=as_text(result.message),
    )


def _with_alert(line: _Line, alert: Alert | None) -> _Line:
    if alert is None:
        return line
    return line._replace(alert=alert.id or None, alert_state=alert.state, alert_since=alert.since)
