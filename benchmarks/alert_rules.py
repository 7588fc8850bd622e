"""The rules that the detection benchmark compares. Each turns a night into a measurement."""

from dataclasses import replace
from statistics import mean, stdev

from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.results import Status
from psi_jobs.domain.signals import Signal, SignalLevel, SignalRule
from psi_jobs.stats.judge import judge_feature

OURS, BREACH = "psi-jobs", "`alert_on: breach`"
# The standard deviations above the reference days' mean for a warning, and for a critical alert.
PEERS = {"NannyML's rule": (3, float("inf")), "popmon's rule": (4, 7)}
RULES = (OURS, BREACH, *PEERS)


class Rules:
    """The peers' rules are written again here, on each feature's PSI for its whole population."""

    def __init__(self, bank):
        self.bank, self._spread = bank, {}
        for name in bank.features:
            daily = [
                judge_feature(bank.baseline, counts, name, WHOLE, bank.model.rules()).verdict.psi
                for counts in bank.baseline_days.values()
            ]
            self._spread[name] = mean(daily), stdev(daily)

    def judge(self, night, changed=None):
        ours = self.bank.evaluate(night, changed)
        return {
            OURS: ours,
            BREACH: self.bank.evaluate(night, changed, alert_on="breach"),
            **{name: self._as_peer(ours, *deviations) for name, deviations in PEERS.items()},
        }

    def _as_peer(self, measurement, warning, critical):
        def judged(result):
            centre, deviation = self._spread[result.feature]
            pull = (result.verdict.psi - centre) / deviation
            status = "critical" if pull > critical else "warning" if pull > warning else "stable"
            signal = None if status == "stable" else Signal(SignalLevel(status), SignalRule.BREACH)
            return result._replace(
                verdict=result.verdict._replace(status=Status(status), signal=signal)
            )

        return replace(measurement, results=list(map(judged, measurement.whole)), problems=[])
