"""Issue a pack: store its file as the period's next version, and say what that restates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from psi_jobs.alerts.records import Change
from psi_jobs.domain.packs import PackHeader, Restated
from psi_jobs.domain.periods import consecutive
from psi_jobs.history import packs
from psi_jobs.history.damage import DamagedRow
from psi_jobs.history.database import History
from psi_jobs.history.tables import now
from psi_jobs.jobs.review.pack_figures import (
    ModelFigures,
    PackFigures,
    figures_of,
    seal,
    stored_figures,
)
from psi_jobs.phrases import listing, psi_text
from psi_jobs.report.pack import Pack, render_pack

_SETTINGS = {
    "owner": "The owner",
    "tier": "The tier",
    "score": "The score",
    "important": "The important features",
    "scheduled": "The number of periods due",
}
_EDITED = "The configuration was edited."


def issue_pack(history: History, pack: Pack, actor: str) -> Pack:
    """Return the pack as issued, which is the latest version if nothing has changed since.

    Hold the lock on packs, so that nobody issues or signs meanwhile.
    """
    figures = figures_of(pack)
    latest = next(iter(packs.versions(history, pack.period)), None)
    restated: list[Restated] = []
    if latest:
        try:
            before = stored_figures(history, latest)
        except DamagedRow as damage:
            restated = [Restated("", "Any figure may differ from the last version's.", str(damage))]
        else:
            if before == figures:
                return replace(pack, issued=latest, restated=packs.restated(history, latest.id))
            restated = list(_restatements(before, figures, pack))
    header = PackHeader(0, pack.period, latest.version + 1 if latest else 1, "", actor, now())
    pack = replace(pack, issued=header, restated=restated)
    stored = figures.model_dump(mode="json")
    html = render_pack(pack).encode() + seal(header, stored, restated)
    return replace(pack, issued=packs.add(history, header, html, stored, restated))


def _restatements(before: PackFigures, after: PackFigures, pack: Pack) -> Iterator[Restated]:
    old, new = ({one.model: one for one in side.models} for side in (before, after))
    for name in dict.fromkeys([*new, *old, ""]):
        if name and not (name in old and name in new):
            yield Restated(name, f"The model was {'added' if name in new else 'removed'}.", _EDITED)
            continue
        found = list(_of_model(old[name], new[name], before, pack)) if name else []
        found += _of_logs(name, before, pack)
        if not found and _about(before, name) != _about(after, name):
            what = "Its findings, their wording, its open alerts or its summed days changed."
            found = [(what, "No result was added or replaced, so compare the two versions.")]
        yield from (Restated(name, what, why) for what, why in found)


def _about(figures: PackFigures, model: str) -> object:
    logs = figures.events, figures.decisions, figures.open_alerts
    listed = [{row for row, name in log.items() if name == model} for log in logs]
    return [one for one in figures.models if one.model == model], listed


def _of_model(
    old: ModelFigures, new: ModelFigures, before: PackFigures, pack: Pack
) -> Iterator[tuple[str, str]]:
    if old.rating != new.rating:
        yield f"The rating went from {old.rating} to {new.rating}.", new.reason
    if added := [day for day in new.measurements if day not in old.measurements]:
        yield f"Results were added for {_runs(added)}.", "They were measured, or read, only later."
    if lost := [day for day in old.measurements if day not in new.measurements]:
        yield f"Results are missing for {_runs(lost)}.", "They can no longer be read from history."
    kept = old.measurements.keys() & new.measurements.keys()
    if replaced := [day for day in kept if old.measurements[day] != new.measurements[day]]:
        reasons = [
            event.reason
            for event in pack.events
            if event.model == new.model and event.day in replaced and event.id not in before.events
        ]
        why = " ".join(reasons[:3]) + " The pack lists the rest." * (len(reasons) > 3)
        yield f"The results of {_runs(replaced)} were replaced.", why or "They were measured again."
    if moves := _moved_sums(old, new):
        yield (
            f"PSI on summed counts: {listing(moves)}.",
            "The days in the sum, or its rules, changed.",
        )
    for key, words in _SETTINGS.items():
        if (was := getattr(old, key)) != (is_now := getattr(new, key)):
            yield f"{words} went from {_setting(was)} to {_setting(is_now)}.", _EDITED
    if (old.trend, old.measurements_before) != (new.trend, new.measurements_before):
        what = "The trend, or the figures of the period before, changed."
        yield what, "Earlier months have other results, decisions or settings."


def _of_logs(model: str, before: PackFigures, pack: Pack) -> Iterator[tuple[str, str]]:
    for alert, decision in pack.decisions:
        if alert.model == model and decision.id not in before.decisions:
            yield f"A decision on alert {alert.id} was added.", decision.sentence
    for event in pack.events:
        is_said = event.kind is Change.RESTATED or (event.alert and event.actor)
        if event.model == model and event.id not in before.events and not is_said:
            what = f"Alert {event.alert.id}" if event.alert else "The log of changes"
            yield f"{what} has a new entry: {event.kind}.", event.reason


def _moved_sums(old: ModelFigures, new: ModelFigures) -> list[str]:
    """Name the features whose figure reads differently, those with another status first."""
    was, is_now = (
        {
            feature: (status, "–" if psi is None else psi_text(psi, 3))
            for part in side.sums[-1:]
            for feature, segment, status, psi in part.results
            if not segment
        }
        for side in (old, new)
    )
    moved = [name for name in is_now if name in was and was[name] != is_now[name]]
    moved.sort(key=lambda name: was[name][0] == is_now[name][0])
    return [
        f"{name} from {was[name][1]} ({was[name][0]}) to {is_now[name][1]} ({is_now[name][0]})"
        for name in moved
    ]


def _runs(days: Sequence[date]) -> str:
    return listing(list(map(str, consecutive(days, len(days)))))


def _setting(value: object) -> str:
    if isinstance(value, list):
        return listing(value) or "none"
    return "none" if value is None else str(value)
