import pytest

from psi_jobs.config.trial import TriedSettings, with_settings
from psi_jobs.errors import UsageError
from tests.support.builders import model

OWN = model(
    overrides={"Amount": {"thresholds": {"warning": 0.2}, "edges": [5]}}, cutoffs={"x": [[1, 2]]}
)


def test_a_setting_changes_as_an_edit_would():
    tried = with_settings(
        OWN, TriedSettings(["thresholds.critical = 0.5", "holidays=[NO, 2026-01-02]"])
    )
    assert (tried.rules().thresholds, tried.rules("amount").thresholds) == ((0.1, 0.5), (0.2, 0.5))
    assert tried.holidays == ["NO", "2026-01-02"]
    assert [tried.binning_of(name) for name in ("amount", "x")] == [
        OWN.binning_of(n) for n in ("amount", "x")
    ]


def test_for_one_feature():
    tried = with_settings(
        OWN, TriedSettings(["alert_on=breach", "cutoffs=[7]"], 0.05, feature="amount")
    )
    assert (tried.alerts_on_breach("amount"), tried.alerts_on_breach("x")) == (True, False)
    assert (tried.rules("amount").warning, tried.rules("x").warning) == (0.05, 0.1)
    assert tried.binning_of("amount").cutoffs == ((7, None),)


def test_warning_and_critical_reach_every_feature():
    tried = with_settings(OWN, TriedSettings(warning=0.3))
    assert tried.rules().thresholds == tried.rules("amount").thresholds == (0.3, 0.3)


@pytest.mark.parametrize(
    ("assignment", "feature", "message"),
    [
        ("alert_on", None, "is not KEY=VALUE"),
        ("alerts_on=breach", None, "Did you mean 'alert_on'"),
        ("window_days=a week", None, "window_days: should be a whole number"),
        ("window_days=7", "amount", "overrides.Amount.window_days: unknown key"),
    ],
)
def test_a_mistake_is_named(assignment, feature, message):
    with pytest.raises(UsageError, match=message):
        with_settings(OWN, TriedSettings([assignment], feature=feature))
