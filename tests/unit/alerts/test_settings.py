import pytest

from psi_jobs.alerts.settings import find_edits, recorded_settings
from psi_jobs.config.model import Model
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
    assert [edit.sentence for edit in find_edits(before, after)] == sentences


def test_a_setting_that_is_added_later_is_news_by_default():
    class Later(Model):
        snooze: bool = False

    later = Later.model_validate(model().model_dump(exclude_unset=True) | {"snooze": True})
    (edit,) = find_edits(recorded_settings(model()), recorded_settings(later))
    assert (edit.is_harmless, edit.changes) == (False, {"snooze": (None, True)})
