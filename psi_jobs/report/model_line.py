"""What the nightly report says about one model as a whole."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from psi_jobs.domain.results import Result, Status
from psi_jobs.phrases import plural
from psi_jobs.report.data import ModelNight


@dataclass
class ModelLine:
    """One model's entry in the list of what was checked, and its footnote."""

    night: ModelNight

    @cached_property
    def results(self) -> list[Result]:
        """Those of the whole population: the score's, and then the worst first."""
        measurement, model = self.night.measurement, self.night.model
        whole = measurement.whole if measurement and not self.night.is_idle else []
        return sorted(whole, key=lambda r: (not model.is_score(r.feature), r.verdict.rank))

    @property
    def checked(self) -> int:
        return sum(result.verdict.status.is_conclusive for result in self.results)

    @property
    def not_judged(self) -> list[str]:
        return [r.feature for r in self.results if r.verdict.status is Status.INCONCLUSIVE]

    @property
    def was_run(self) -> bool:
        return self.night.is_idle or self.night.measurement is not None

    @property
    def summary(self) -> str:
        if self.night.is_idle:
            return "does not score on this day"
        if not self.results:
            return "not checked"
        counts = Counter(result.verdict.status for result in self.results)
        return ", ".join(f"{counts[s]:,} {s.replace('_', ' ')}" for s in Status if counts[s])

    @property
    def segment_breaches(self) -> list[Result]:
        results = self.night.measurement.results if self.night.measurement else []
        return [result for result in results if result.segment and result.verdict.status.is_breach]

    @property
    def footnote(self) -> str:
        measurement, usual = self.night.measurement, self.night.model.rules()
        assert measurement
        exceptions = sum(result.rules.thresholds != usual.thresholds for result in self.results)
        rows = "" if measurement.rows is None else f", {plural(measurement.rows, 'row')}"
        but = f", except for {exceptions}" if exceptions else ""
        return (
            f"Period {measurement.period}{rows}. Baseline {self.night.baseline}. "
            f"Thresholds {usual.warning:g} and {usual.critical:g}{but}."
        )
