"""What `run` prints. Results come a model at a time, and are printed after the mail has gone."""

import shutil
import sys
import tempfile
from typing import Any

from psi_jobs.cli.output import Figures, ascii_json, print_table, psi_cell, say, signal_cell
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import Failure
from psi_jobs.domain.results import Result
from psi_jobs.errors import PsiError
from psi_jobs.history.outcomes import review_as_json
from psi_jobs.jobs.night.run import DatedProblem, NightSummary

TABLE_ROWS = 100
JSON_CHARACTERS_IN_MEMORY = 20_000_000  # more than these wait in a temporary file


class ResultsTable:
    """Keeps the worst results of a night, to print as a table."""

    def __init__(self) -> None:
        self._worst: list[tuple[str, Result]] = []
        self._total = 0

    def add(self, measurement: Measurement) -> None:
        shown = [
            (measurement.model, result)
            for result in measurement.results
            if not result.segment or result.verdict.signal
        ]
        self._total += len(shown)
        self._worst = sorted([*self._worst, *shown], key=_worst_first)
        del self._worst[TABLE_ROWS:]

    def print(self, summary: NightSummary) -> None:
        rows = [
            (
                model,
                feature,
                segment,
                verdict.status,
                psi_cell(verdict.psi),
                verdict.current_rows,
                signal_cell(verdict),
            )
            for model, (feature, segment, _, verdict, _) in self._worst
        ]
        if rows:
            headers = (
                "Model",
                "Feature",
                "Segment",
                "Status",
                Figures("PSI"),
                Figures("Rows"),
                "Signal",
            )
            print_table(headers, rows)
        if self._total > TABLE_ROWS:
            say(f"{self._total - TABLE_ROWS:,} more, none of them worse, are in the report.")


class ResultsJson:
    """Keeps every result of a night as text, to print as one JSON object."""

    def __init__(self) -> None:
        self._results = tempfile.SpooledTemporaryFile(JSON_CHARACTERS_IN_MEMORY, "w+")  # noqa: SIM115
        self._separator = ""
        self._alert_volumes: list[dict[str, Any]] = []
        self._outcomes: list[dict[str, Any]] = []
        self._failure: OSError | None = None

    def add(self, measurement: Measurement) -> None:
        model = {"model": measurement.model}
        self._alert_volumes += [model | one._asdict() for one in measurement.alert_volumes]
        if measurement.outcomes:
            self._outcomes.append(model | review_as_json(measurement.outcomes))
        try:
            for result in measurement.results:
                self._results.write(self._separator + ascii_json(_result_json(measurement, result)))
                self._separator = ","
        except OSError as error:  # a full disk must not stop the night and its mail
            self._failure = error

    def print(self, summary: NightSummary) -> None:
        if self._failure:
            reason = f"a temporary file cannot be written: {self._failure.strerror}."
            raise PsiError(Failure.REPORT, f"The night ran, but its JSON is lost, as {reason}")
        with self._results as results:
            sys.stdout.write(f'{{"date":"{summary.night}","results":[')
            results.seek(0)
            shutil.copyfileobj(results, sys.stdout)
        rest = {
            "problems": list(map(_problem_json, summary.problems)),
            "alert_volumes": self._alert_volumes,
            "outcomes": self._outcomes,
        }
        print(f"],{ascii_json(rest).removeprefix('{')}")


def _worst_first(shown: tuple[str, Result]) -> tuple[bool, int, float]:
    verdict = shown[1].verdict
    return not verdict.raises_alert and verdict.status.is_measured, *verdict.rank


def _result_json(measurement: Measurement, result: Result) -> dict[str, Any]:
    verdict, lead = result.verdict, result.lead
    return {
        "model": measurement.model,
        "feature": result.feature,
        "segment": result.segment or None,
        "period_start": measurement.period.start,
        "period_end": measurement.period.end,
        "psi": verdict.psi,
        "status": verdict.status,
        "signal": verdict.signal_level,
        "signal_reason": verdict.signal and verdict.signal.sentence,
        "baseline_rows": verdict.baseline_rows,
        "current_rows": verdict.current_rows,
        "noise_bound": verdict.bound,
        "note": verdict.note,
        "likely_cause": lead and lead.cause,
        "what_moved": lead and lead.sentence,
        "bins": verdict.bins.as_dicts(),
    }


def _problem_json(dated: DatedProblem) -> dict[str, Any]:
    key = dated.problem.key
    return {
        "model": dated.model or None,
        "feature": key.feature or None,
        "segment": key.segment or None,
        "date": dated.day,
        "kind": key.kind,
        "message": dated.problem.message,
    }
