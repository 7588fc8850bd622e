"""What the nightly report says about one model as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from psi_jobs.alerts.records import Alert
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.problems import AlertKey, Scope, drift_key
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.domain.signals import OVER_THE_WEEK, over_days
from psi_jobs.phrases import plural, psi_text
from psi_jobs.report.alert_volumes import VolumeLine, latest_volumes
from psi_jobs.report.data import ModelNight
from psi_jobs.report.omissions import left_out_of_the_file, omissions
from psi_jobs.report.outcomes import OutcomeView


class Remark(NamedTuple):
    """Something that a report lists, although it raises no alert."""

    model: str
    key: AlertKey
    sentence: str
    url: str | None = None  # of its page

    @property
    def name(self) -> str:
        return self.key.subject


@dataclass
class ModelLine:
    """One model's row in the report, its remarks and its footnote."""

    night: ModelNight
    alerts: Sequence[Alert] = ()  # the open ones, of any model

    @cached_property
    def results(self) -> list[Result]:
        """Those of the whole population: the score's, and then the worst first."""
        measurement, model = self.night.measurement, self.night.model
        whole = measurement.whole if measurement and not self.night.is_idle else []
        return sorted(whole, key=lambda r: (not model.is_score(r.feature), r.verdict.rank))

    @property
    def total(self) -> int:
        return len(self.results) + self.night.only_counted

    @cached_property
    def checked(self) -> int:
        measurement = self.night.measurement
        if measurement is None:
            return 0
        return self.night.only_counted + sum(
            result.verdict.status.is_conclusive
            and not measurement.hides_change_in(result.feature, WHOLE)
            for result in self.results
        )

    @property
    def not_judged(self) -> list[str]:
        return [r.feature for r in self.results if r.verdict.status is Status.INCONCLUSIVE]

    @property
    def was_run(self) -> bool:
        return self.night.is_idle or self.night.measurement is not None

    @property
    def period_name(self) -> str:
        """Which week or month its results are for, as they may be from an earlier night."""
        calendar, measurement = self.night.model.calendar, self.night.measurement
        return calendar.name(measurement.day) if measurement and not calendar.is_daily else ""

    @property
    def summary(self) -> str:
        if self.night.is_idle:
            calendar = self.night.model.calendar
            return (
                "does not score on this day" if calendar.is_daily else f"no {calendar.noun} is due"
            )
        if not self.total:
            return "not checked"
        counts = Counter(result.verdict.status for result in self.results)
        counts[Status.STABLE] += self.night.only_counted
        return ", ".join(f"{counts[s]:,} {s.replace('_', ' ')}" for s in Status if counts[s])

    @cached_property
    def alert_volumes(self) -> list[VolumeLine]:
        return latest_volumes(self.night.recent_volumes, self.night.model.calendar)

    @cached_property
    def outcomes(self) -> OutcomeView | None:
        review = self.night.measurement and self.night.measurement.outcomes
        return OutcomeView(review) if review else None

    @property
    def outcome_summary(self) -> str:
        """Empty unless the model has an `outcome`, and was measured."""
        outcome = self.night.model.outcome
        if self.outcomes:
            return f"{self.outcomes.summary} {self.outcomes.caveat}"
        if not (outcome and self.night.measurement):
            return ""
        wait = plural(outcome.matures_days, "day")
        return f"There are none to judge tonight. They mature after {wait}."

    @property
    def has_fallen_outcomes(self) -> bool:
        return bool(self.outcomes and self.outcomes.review.falls)

    @property
    def segment_breaches(self) -> list[Result]:
        results = self.night.measurement.results if self.night.measurement else []
        return [result for result in results if result.segment and result.verdict.signal]

    @property
    def score_psi(self) -> float | None:
        score = self._scores.get(WHOLE)
        return score.psi if score else None

    def score_remark(self, segment: str) -> str:
        """Say whether the score moved too, in a segment or in the whole population."""
        if not self.night.model.score or self.night.is_idle:
            return ""
        score, where = self._scores.get(segment), " there" if segment else ""
        if score is None or score.psi is None:
            return f"The score could not be judged{where}."
        psi = f"PSI {psi_text(score.psi, 3)}"
        if score.signal and score.signal.level:
            if score.signal.is_pooled:
                psi = f"PSI {psi_text(score.signal.psi, 3)} {over_days(score.signal.days)}"
            return f"The score moved{' too' if score.raises_alert else ' a little'}{where} ({psi})."
        if not segment and self._problem_with_the_score:
            return f"The score moved too ({self._problem_with_the_score}; {psi})."
        if score.status is Status.INCONCLUSIVE:
            return f"The score could not be judged{where}."
        if score.status.is_breach:
            return f"The score is over its threshold{where}, but no more than usual ({psi})."
        return f"The score did not move{where} ({psi})."

    @cached_property
    def usual(self) -> list[Remark]:
        """The breaches and watched shares that raise nothing, as ordinary days go as far."""
        measured = self.night.measurement
        if measured is None or self.night.is_idle:
            return []
        breaches = sorted(
            (result for result in measured.results if result.verdict.is_usual_breach),
            key=lambda result: (bool(result.segment), result.verdict.rank),
        )
        found = [
            (drift_key(r.feature, r.segment), r.verdict.signal.sentence)
            for r in breaches
            if r.verdict.signal
        ]
        found += [
            (problem.key, problem.message) for problem in measured.problems if problem.is_usual
        ]
        return [self._remark(key, sentence) for key, sentence in found if key not in self._open]

    @cached_property
    def early(self) -> list[Remark]:
        remarks = []
        for day, (feature, _, _, verdict, lead) in self.night.early:
            if verdict.signal and drift_key(feature) not in self._open:
                is_tonight = self.night.measurement and day == self.night.measurement.day
                when = "" if is_tonight else f"Last seen on {day}. "
                moved = f" {lead.sentence.removeprefix(OVER_THE_WEEK)}" if lead else ""
                remarks.append(
                    self._remark(drift_key(feature), when + verdict.signal.sentence + moved)
                )
        return remarks

    def _remark(self, key: AlertKey, sentence: str) -> Remark:
        return Remark(self.night.model.name, key, sentence)

    @cached_property
    def _open(self) -> set[AlertKey]:
        return {alert.key for alert in self.alerts if alert.model == self.night.model.name}

    @cached_property
    def _scores(self) -> dict[str, Verdict]:
        results = self.night.measurement.results if self.night.measurement else []
        return {r.segment: r.verdict for r in results if self.night.model.is_score(r.feature)}

    @cached_property
    def _problem_with_the_score(self) -> str | None:
        """Such as "cut-off", which can move while PSI does not."""
        for problem in self.night.measurement.certain_problems if self.night.measurement else ():
            if problem.policy.scope is Scope.VALUES and self.night.model.is_score(
                problem.key.feature
            ):
                return problem.policy.title.lower()
        return None

    @cached_property
    def unmonitored(self) -> dict[str, ColumnType]:
        """The columns that nobody has excluded, and that yet are not features."""
        found = self.night.baseline.unmonitored if self.night.baseline else {}
        return {name: holds for name, holds in found.items() if self.night.model.monitors(name)}

    def omissions(self, most: int) -> str:
        model, baseline = self.night.model, self.night.baseline
        if baseline is None:
            return ""
        in_use = {
            c: p for c, p in baseline.privacy.items() if model.monitors(c) or c in baseline.segments
        }
        left_out = left_out_of_the_file(list(filter(model.monitors, baseline.undocumented)), most)
        return " ".join([*omissions(self.unmonitored, in_use, most), *left_out])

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
