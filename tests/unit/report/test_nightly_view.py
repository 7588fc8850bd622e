import pytest

from psi_jobs.alerts.book import AlertBook
from psi_jobs.checks import KINDS
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.nightly_view import NightlyView
from tests.support.bank import day
from tests.support.builders import measured, model, problem


def view_of(*nights):
    book = AlertBook("txn", day(1))
    for night in nights:
        if night.measurement:
            book.observe(night.measurement)
    return NightlyView(ReportData(RuntimeSettings(), day(1), nights, book.alerts, book.events))


@pytest.mark.parametrize(
    ("kinds", "statuses", "words"),
    [
        ([], {"x": "stable"}, "Stable"),
        ([], {"x": "stable", "y": "inconclusive"}, "Partly inconclusive"),
        ([], {"x": "inconclusive"}, "Not checked"),
        ([], {"x": "warning"}, "Warning"),
        (["volume"], {"x": "stable"}, "Warning"),
        (["too_small"], {"x": "warning"}, "Not fully checked"),
        (["no_data"], {"x": "no_data"}, "Not checked"),
        (["too_small"], {"x": "critical"}, "Critical"),
    ],
)
def test_the_first_line(kinds, statuses, words):
    tonight = measured(1, [problem(KINDS[kind]) for kind in kinds], **statuses)
    assert view_of(ModelNight(model(), tonight)).verdict.words == words


def test_a_model_that_did_not_run_is_never_stable():
    view = view_of(ModelNight(model(), measured(1, x="stable")), ModelNight(model(name="cards")))
    assert (
        view.subject
        == f"[PSI] Not fully checked: 2 models, checked 1 of 1, 1 model not checked ({day(1)})"
    )
    assert view_of(ModelNight(model(), is_idle=True)).verdict.words == "No scoring"
