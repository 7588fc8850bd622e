"""The monitoring pack for a month or any range, built from history alone."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from psi_jobs.alerts.audience import readers
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.counts import WHOLE, Counts, add_counts
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.periods import Period, consecutive, yesterday
from psi_jobs.domain.results import BREACHES
from psi_jobs.errors import UsageError
from psi_jobs.evaluation import evaluate_counts
from psi_jobs.history import alerts, baselines, days, measurements, outbox
from psi_jobs.history.database import History, Row, open_history
from psi_jobs.history.tables import now
from psi_jobs.jobs.backfill import check_range
from psi_jobs.jobs.delivery import DeliveryResult, deliver, write_file
from psi_jobs.mail.compose import Attachment, compose
from psi_jobs.report.pack import ModelPack, Pack, Summed, render_cover, render_pack

DAYS_AT_ONCE = 31


def write_pack(
    project: Project, models: Sequence[Model], period: Period, output: Path | None, send: bool
) -> DeliveryResult:
    """With `send`, each reader gets the pack for their own models, once for each period."""
    check_range(period)
    if send and not project.email:
        raise UsageError("The configuration has no `email`, so the pack cannot be sent.")
    with open_history(project, create=False) as history:
        names = {PROJECT, *(model.name for model in models)}
        pack = Pack(
            project,
            period,
            [_model_pack(project, model, history, period) for model in models],
            [event for event in alerts.during(history, period) if event.model in names],
            [a for a in alerts.open_at(history, period.end) if a.model in names],
            now(),
        )
        name = f"psi-pack-{pack.slug}.html"
        path = output or project.path(project.reports) / name
        try:
            outcome = DeliveryResult(write_file(path, render_pack(pack).encode()))
        except OSError as error:
            raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
        if send:
            with history.mail_lock():
                _queue(project, models, history, pack, name)
                deliver(project, history, outcome)
        return outcome


def has_results(project: Project, period: Period) -> bool:
    """Whether any model had been measured by the period's end."""
    with suppress(UsageError), open_history(project, create=False) as history:
        began = (measurements.first_day(history, model.name) for model in project.models)
        return any(day and day <= period.end for day in began)
    return False


def _queue(
    project: Project, models: Sequence[Model], history: History, pack: Pack, name: str
) -> None:
    assert project.email
    kind = f"pack {pack.slug}"
    if len(models) < len(project.models):  # a part must not pass for the whole, and stop it
        kind += f" of {sorted(model.name for model in models)}"
    served = outbox.recipients_of(history, kind, pack.period)
    alike = defaultdict(list)
    for address, own in readers(project.email, models)[0].items():
        if address not in served and set(own) != {PROJECT}:
            alike[frozenset(own)].append(address)
    with history.transaction():
        for own_models, addresses in alike.items():
            own_pack = pack.about(own_models)
            subject, text = render_cover(own_pack)
            attachment = Attachment(name, "text/html", render_pack(own_pack).encode())
            message_id, content = compose(
                project.email.sender, addresses, subject, text, None, attachment
            )
            letter = outbox.Letter(message_id, subject, content)
            outbox.queue(history, kind, pack.period.end, now(), letter, addresses)


def _model_pack(project: Project, model: Model, history: History, period: Period) -> ModelPack:
    own = _overview(project, model, history, period)
    own.previous = _overview(project, model, history, period.previous())
    worst_on = defaultdict(list)
    for feature, nights in own.daily.items():
        if breaches := [
            (psi or 0, day) for day, (status, psi) in nights.items() if status in BREACHES
        ]:
            worst_on[max(breaches)[1]].append(feature)
    for day, features in worst_on.items():
        measured = measurements.on_day(history, model.name, day, feature=features)
        own.worst_nights |= {r.feature: (day, r) for r in (measured.whole if measured else ())}
    return own


def _overview(project: Project, model: Model, history: History, period: Period) -> ModelPack:
    headers = measurements.headers(history, model.name, period)
    # Nights are due from the first one measured, or from the start if there is none at all.
    began = measurements.first_day(history, model.name) or period.start
    latest = model.day_of(yesterday(project.timezone))
    due = [
        d for d in period.days() if began <= d <= latest and (d in headers or not model.is_idle(d))
    ]
    done = [day for day in due if day in headers and headers[day].is_complete]
    seen = alerts.seen_during(history, model.name, period)
    own = ModelPack(model, due, done, _summed(history, headers), seen)
    for day, feature, status, psi in measurements.trend(history, model.name, period):
        own.daily.setdefault(feature, {})[day] = (status, psi)
    return own


def _summed(history: History, headers: dict[date, Row]) -> list[Summed]:
    """Counts on different bins do not add up, so there is one sum for each baseline used."""
    by_baseline: dict[int, dict[date, Row]] = defaultdict(dict)
    for day, header in headers.items():
        if header.row_count:
            by_baseline[header.baseline_id][day] = header
    parts = []
    for baseline_id, own in by_baseline.items():
        baseline = baselines.by_id(history, baseline_id)
        covered = {d for h in own.values() for d in Period(h.period_start, h.period_end).days()}
        span = Period(min(headers), max(own))
        total: Counts = {}
        for part in consecutive((d for d in covered if span.start <= d), DAYS_AT_ONCE):
            stored = days.during(history, baseline, part).values()
            total = add_counts([total, *(day.counts for day in stored)])
        last = measurements.load(history, own[max(own)], with_bins=False)
        rules = {result.feature: result.rules for result in last.whole}
        results = evaluate_counts(baseline, total, rules)
        parts.append(Summed(baseline, Period(min(own), max(own)), total[WHOLE].rows, results))
    return parts
