import csv
import io

import pytest

from psi_jobs.alerts.book import AlertBook
from psi_jobs.checks import KINDS
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.results import ResultColumns
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.night_csv import as_text, write_night_csv
from tests.support.bank import day
from tests.support.builders import measured, model, problem


@pytest.mark.parametrize("cell", ["=1", " +1", "-1", "@a", "\tx"])
def test_a_formula_stays_text(cell):
    assert as_text(cell) == f"'{cell}"


def test_problems_come_first_then_alerts_with_no_line_then_results():
    tonight = measured(2, [problem(KINDS["volume"])], x="warning")
    book = AlertBook("txn", day(2))
    book.observe_past_day(measured(1, gone="critical"), None)
    book.observe(tonight)
    data = ReportData(RuntimeSettings(), day(2), [ModelNight(model(), tonight)], book.alerts, [])
    line = "txn", "x", "", "warning", 0.12, 9_000, 1_000, None, 0.1, 0.25, "shift_up", "=rose"
    file = io.BytesIO()
    write_night_csv(file, data, [ResultColumns(*([cell] for cell in (*line, "warning")))])
    rows = csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig")))
    names = "feature", "kind", "status", "psi", "period_end", "message", "alert_state", "signal"
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("", "volume", "problem", "", str(day(2)), "A volume problem.", "new", ""),
        ("gone", "drift", "critical", "", str(day(1)), "", "new", ""),
        ("x", "drift", "warning", "0.12", str(day(2)), "'=rose", "new", "warning"),
    ]
