"""What is stored beside an issued file, so that it can be recomputed and compared later.

It is JSON in psi_packs, and so a stored format.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from hashlib import sha256
from typing import NamedTuple

from pydantic import BaseModel

from psi_jobs.domain.packs import PackHeader, Restated
from psi_jobs.domain.ratings import Rating
from psi_jobs.domain.results import Result, Status
from psi_jobs.history import packs
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History
from psi_jobs.report.model_pack import ModelPack
from psi_jobs.report.pack import Pack
from psi_jobs.report.ratings import important_features

PLACES = 10  # two machines may differ in a PSI's last digits


class Figure(NamedTuple):
    """One result on summed counts."""

    feature: str
    segment: str
    status: Status
    psi: float | None


class SumFigures(BaseModel):
    """The results on one baseline, and the stored rows that give them."""

    baseline_id: int
    day_ids: list[int]
    last_measurement: int
    results: list[Figure]


class ModelFigures(BaseModel):
    """One model's part of a pack."""

    model: str
    owner: str | None
    tier: int | None
    rating: Rating
    reason: str
    score: str | None
    important: list[str]
    scheduled: int
    findings: list[tuple[str, int]]  # each in words, and its points
    measurements: dict[date, int]
    sums: list[SumFigures]
    trend: list[Rating | None]
    measurements_before: list[int]  # of the period before


class PackFigures(BaseModel):
    """The last three have the id of each row that the pack lists, and its model."""

    models: list[ModelFigures]
    events: dict[int, str]
    decisions: dict[int, str]
    open_alerts: dict[int, str]


def figures_of(pack: Pack) -> PackFigures:
    return PackFigures(
        models=list(map(_of_model, pack.models)),
        events={event.id: event.model for event in pack.events},
        decisions={decision.id: alert.model for alert, decision in pack.decisions},
        open_alerts={alert.id: alert.model for alert in pack.open_alerts},
    )


def stored_figures(history: History, pack: PackHeader) -> PackFigures:
    with reading(f"Pack {pack.id}"):
        return PackFigures.model_validate(packs.figures(history, pack.id))


def shown_results(results: Iterable[Result]) -> list[Figure]:
    """The pack shows a segment only if it is in breach."""
    return [
        Figure(feature, segment, verdict.status, verdict.psi and round(verdict.psi, PLACES))
        for feature, segment, _, verdict, _ in results
        if not segment or verdict.status.is_breach
    ]


def seal(pack: PackHeader, figures: object, restated: Sequence[Restated]) -> bytes:
    """Return the last line of an issued file. Through it, a signature covers the whole row."""
    row = [*pack.period, pack.version, pack.issued_by, pack.issued_at, figures, restated]
    digest = sha256(json.dumps(row, sort_keys=True, default=str).encode()).hexdigest()
    return f"<!-- SHA-256 of its row in psi_packs: {digest} -->\n".encode()


def _of_model(section: ModelPack) -> ModelFigures:
    model, assessment = section.model, section.assessment
    return ModelFigures(
        model=model.name,
        owner=model.owner,
        tier=model.tier,
        rating=section.rating,
        reason=section.reason,
        score=model.score,
        important=sorted(important_features(model)),
        scheduled=len(assessment.scheduled),
        findings=[(finding.sentence, finding.points) for finding in assessment.findings],
        measurements=section.measurement_ids,
        sums=[
            SumFigures(
                baseline_id=part.baseline.id,
                day_ids=list(part.day_ids),
                last_measurement=part.last_measurement,
                results=shown_results(part.results),
            )
            for part in section.parts
        ],
        trend=list(section.earlier_ratings.values()),
        measurements_before=[*section.previous.measurement_ids.values()]
        if section.previous
        else [],
    )
