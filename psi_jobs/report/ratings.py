"""The rule that rates a model. docs/pack.md and the pack itself state it in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, State
from psi_jobs.config.model import Model
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import DRIFT, AlertKey
from psi_jobs.domain.ratings import Rating, Sighting
from psi_jobs.phrases import listing, plural

IMPORTANT_FEATURES = 5
LASTING_NIGHTS = 7
DAYS_TO_DECIDE = 31  # after the period's end
HIGH_POINTS, MEDIUM_POINTS = 3, 2
MAIN_SYMPTOMS = 4
LEAST_IN_FULL = 6


def important_features(model: Model) -> list[str]:
    """Return the five with the largest importance, and any that tie with the fifth."""
    sizes = {name: model.importance_of(name) for name in model.importance}
    largest = sorted(sizes.values(), reverse=True)[:IMPORTANT_FEATURES]
    return [name for name, size in sizes.items() if size and size >= largest[-1]]


def is_key_feature(model: Model, feature: str) -> bool:
    """With neither a score nor importances, nothing says that any feature is minor."""
    named = [*filter(None, [model.score]), *important_features(model)]
    return not named or find_name(feature, named) is not None


def subject_of(key: AlertKey) -> AlertKey:
    """A feature's drift, segments and problems are one finding, as they are often one event."""
    return AlertKey(DRIFT, key.feature) if key.feature else AlertKey(key.kind)


class Symptom(NamedTuple):
    """One part of a finding, such as drift in one segment or a change at one cut-off."""

    sightings: Sequence[Sighting]
    calendar: Calendar

    @property
    def worst(self) -> Sighting:
        return max(self.sightings, key=lambda one: (one.is_critical, one.psi or 0, one.day))

    def repeats(self, whole: Symptom) -> bool:
        is_part = self.worst.key.kind is DRIFT and bool(self.worst.key.segment)
        is_worse = self.worst.is_critical and not whole.worst.is_critical
        return is_part and not is_worse and len(self.sightings) <= len(whole.sightings)

    @property
    def label(self) -> str:
        kind, _, segment, detail = self.worst.key
        return " ".join(filter(None, [kind.policy.title, detail, segment and f"in {segment}"]))

    @property
    def extent(self) -> str:
        """Such as "critical on 7 nights and warning on 2"."""
        critical = len({one.day for one in self.sightings if one.is_critical})
        others = len({one.day for one in self.sightings}) - critical
        lesser = "warning" if any(one.key.kind is DRIFT for one in self.sightings) else "seen"
        on, nights = self.calendar.preposition, self.calendar.run_noun
        if not critical:
            return f"{lesser} {on} {plural(others, nights)}"
        rest = f" and {lesser} {on} {others}" if others else ""
        return f"critical {on} {plural(critical, nights)}{rest}"


@dataclass(frozen=True)
class RatedFinding:
    """All that went wrong in a period with one feature, or in one way with the whole model."""

    model: Model
    subject: AlertKey
    sightings: Sequence[Sighting]  # none, if only an open alert is left of it
    nights_before: int  # on which it was seen, of the six before the period
    alerts: Sequence[Alert]
    is_open: bool  # at the period's end
    is_dealt_with: bool

    @property
    def is_key(self) -> bool:
        if self.subject.feature:
            return is_key_feature(self.model, self.subject.feature)
        return not self.subject.kind.policy.only_casts_doubt

    @property
    def is_critical(self) -> bool:
        return any(one.is_critical for one in self.sightings)

    @property
    def nights(self) -> int:
        return len({one.day for one in self.sightings})

    @property
    def is_lasting(self) -> bool:
        """A weekly or monthly result stands for seven nights or more."""
        least = LASTING_NIGHTS if self.model.calendar.is_daily else 1
        return self.nights > 0 and self.nights + self.nights_before >= least

    @property
    def is_unanswered(self) -> bool:
        return self.is_open and not self.is_dealt_with

    @property
    def points(self) -> int:
        return sum([self.is_key, self.is_critical, self.is_lasting, self.is_unanswered])

    @property
    def title(self) -> str:
        feature = self.subject.feature
        if not feature:
            return self.subject.kind.policy.title
        if self.model.is_score(feature):
            return "The score"
        is_important = find_name(feature, important_features(self.model))
        return f"{feature} (important)" if is_important else feature

    @property
    def symptoms(self) -> list[Symptom]:
        """The critical come first, and among those the whole population's."""
        by_key = defaultdict(list)
        for sighting in self.sightings:
            by_key[sighting.key].append(sighting)
        found = [Symptom(seen, self.model.calendar) for seen in by_key.values()]
        return sorted(
            found,
            key=lambda one: (
                not one.worst.is_critical,
                bool(one.worst.key.segment),
                one.worst.key.kind is not DRIFT,
                -len(one.sightings),
            ),
        )

    @property
    def distinct_symptoms(self) -> list[Symptom]:
        """Without the segments that only repeat the whole population's drift."""
        symptoms = self.symptoms
        whole = next((one for one in symptoms if one.worst.key == self.subject), None)
        return [one for one in symptoms if not (whole and one.repeats(whole))]

    @property
    def state(self) -> str:
        if not self.is_open:
            is_edited = any(alert.state is State.SUPERSEDED for alert in self.alerts)
            return "closed by a change of baseline or settings" if is_edited else "cleared"
        return "open, with a decision" if self.is_dealt_with else "open and unanswered"

    @property
    def sentence(self) -> str:
        if not self.sightings:
            return f"{self.title}: an alert is {self.state}."
        main, extent = self.symptoms[0], Symptom(self.sightings, self.model.calendar).extent
        is_named = main.worst.key != self.subject and main.extent == extent
        where = f", {main.label[0].lower()}{main.label[1:]}" if is_named else ""
        began = " (it began earlier)" if self.nights_before else ""
        return f"{self.title}{where}: {extent}{began}; {self.state}."


@dataclass(frozen=True)
class Assessment:
    """A model's rating for one period, and all that it rests on."""

    calendar: Calendar = DAILY
    findings: Sequence[RatedFinding] = ()  # the most points first
    scheduled: Sequence[date] = ()  # the last day of each of the model's periods, unless idle
    complete: int = 0  # how many of those were measured in full
    has_rows: bool = False
    inconclusive: Sequence[str] = ()  # key features that were so on most nights

    @property
    def points(self) -> int:
        return max((finding.points for finding in self.findings), default=0)

    @property
    def main_findings(self) -> Sequence[RatedFinding]:
        """Those that set a rating, and a few more. The pack gives each of the rest a sentence."""
        serious = sum(finding.points >= MEDIUM_POINTS for finding in self.findings)
        return self.findings[: max(serious, LEAST_IN_FULL)]

    @property
    def gaps(self) -> list[str]:
        """A sentence for each way in which the model was only partly checked."""
        gaps = []
        if self.complete < len(self.scheduled):
            of = plural(len(self.scheduled), self.calendar.run_noun)
            gaps.append(f"Only {self.complete} of {of} measured in full.")
        kinds = (one.key.kind.policy for finding in self.findings for one in finding.sightings)
        if unchecked := sorted({kind.title.lower() for kind in kinds if kind.means_unchecked}):
            gaps.append(f"Not fully checked: {listing(unchecked, 2)}.")
        if self.inconclusive:
            gaps.append(f"Mostly inconclusive: {listing(self.inconclusive, 2)}.")
        return gaps

    @property
    def rating(self) -> Rating:
        if not self.has_rows:
            return Rating.NOT_MEASURED
        if self.points >= MEDIUM_POINTS:
            return Rating.HIGH if self.points >= HIGH_POINTS else Rating.MEDIUM
        return Rating.INCOMPLETE if self.gaps else Rating.LOW

    @property
    def reason(self) -> str:
        worst = [finding.sentence for finding in self.findings[:1]]
        if len(self.findings) > 1:
            worst.append(f"{plural(len(self.findings) - 1, 'more finding')}.")
        if not self.has_rows:
            causes = [finding.title.lower() for finding in self.findings if finding.sightings]
            return f"Nothing was measured{': ' if causes else ''}{listing(causes, 2)}."
        if self.rating is Rating.INCOMPLETE:
            return " ".join([self.gaps[0], *worst])
        calm = f"No findings in {plural(self.complete, self.calendar.run_noun)}."
        return " ".join([*worst, *self.gaps[:1]]) or calm
