import pytest

from psi_jobs.alerts.settings import describe_changes, recorded_settings
from tests.support.builders import model


@pytest.mark.parametrize(
    ("edit", "sentences"),
    [
        ({}, []),
        (
            {"thresholds": {"warning": 0.2}},
            ["Thresholds and rules changed: warning from 0.1 to 0.2."],
        ),
        (
            {"overrides": {"Amount": {"significance": None}}},
            ["Thresholds and rules of amount changed: significance from 0.001 to None."],
        ),
        ({"exclude": ["Amount"]}, ["No longer monitored: amount."]),
        ({"features": ["a"]}, ["Only these features are now monitored: a."]),
    ],
)
def test_an_edit_in_words(edit, sentences):
    before, after = recorded_settings(model()), recorded_settings(model(**edit))
    assert list(describe_changes(before, after)) == sentences
