"""History keeps values that today's settings withhold. The site does not show those."""

from dataclasses import dataclass, field, replace

from psi_jobs.alerts.records import Alert
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import BaselineSummary
from psi_jobs.domain.privacy import Privacy
from psi_jobs.history import baselines
from psi_jobs.history.database import History

NO_LONGER_SHOWN = "Its values are no longer shown, as the column has been excluded or withheld."
_MOST_OPEN_FIRST = list(Privacy)


@dataclass
class Withheld:
    """Says which columns of an earlier result must not be shown now."""

    project: Project
    history: History
    _read: dict[int, BaselineSummary] = field(default_factory=dict)
    _latest: dict[str, int] = field(default_factory=dict)

    def hides(self, baseline_id: int | None, feature: str, segment: str = "") -> bool:
        if baseline_id is None:
            return False
        then = self._summary(baseline_id)
        model = next((one for one in self.project.models if one.name == then.model), None)
        if then.model not in self._latest:
            self._latest[then.model] = baselines.ids_newest_first(self.history, then.model)[0]
        now = self._summary(self._latest[then.model])
        if feature and (feature in now.unmonitored or (model and not model.monitors(feature))):
            return True
        column = segment.partition("=")[0]
        if column and column not in now.segments:
            return True
        names = feature, column
        allowed = [name for name in then.columns_with(Privacy.SHOWN) if name in names]
        if model and not all(map(model.shows_values_of, allowed)):  # even before it is refitted
            return True
        return any(_secrecy(now, name) > _secrecy(then, name) for name in names)

    def as_shown(self, alert: Alert) -> Alert:
        key = alert.key
        if not self.hides(alert.baseline_id, key.feature, key.segment):
            return alert
        segment = key.segment and f"a segment of {key.segment.partition('=')[0]}"
        return replace(alert, key=key._replace(segment=segment, detail=""), message=NO_LONGER_SHOWN)

    def _summary(self, baseline_id: int) -> BaselineSummary:
        if baseline_id not in self._read:
            self._read[baseline_id] = baselines.summary(self.history, baseline_id)
        return self._read[baseline_id]


def _secrecy(baseline: BaselineSummary, column: str) -> int:
    return _MOST_OPEN_FIRST.index(baseline.privacy.get(column, Privacy.GUARDED))
