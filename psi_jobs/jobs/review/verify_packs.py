"""Check an issued pack: its file, its signatures, and the figures that it states."""

import math
from collections.abc import Collection, Iterator

from psi_jobs.domain.packs import PackHeader
from psi_jobs.errors import PsiError
from psi_jobs.evaluation import evaluate_counts
from psi_jobs.history import baselines, measurements, packs
from psi_jobs.history.damage import UNREADABLE
from psi_jobs.history.database import History
from psi_jobs.jobs.review.pack_figures import (
    PLACES,
    Figure,
    ModelFigures,
    seal,
    shown_results,
    stored_figures,
)
from psi_jobs.jobs.review.signing import SignOff
from psi_jobs.jobs.review.sums import add_days, rules_of


def differences_in_pack(
    history: History, pack: PackHeader, names: Collection[str]
) -> Iterator[str]:
    """Figures are recomputed from the rows that the pack used, which a restatement keeps."""
    versions = {one.version: one for one in packs.versions(history, pack.period)}
    if pack.version > 1 and pack.version - 1 not in versions:
        yield f"version {pack.version - 1} is gone"
    try:
        yield from _in_signatures(history, pack, versions.get(pack.version + 1))
        sealed = seal(pack, packs.figures(history, pack.id), packs.restated(history, pack.id))
        if not packs.content(history, pack.id).endswith(sealed):
            yield "its row was altered after it was issued"
        for model in stored_figures(history, pack).models:
            if model.model in names or not names:
                yield from (f"{model.model}: {one}" for one in _in_model(history, pack, model))
    except PsiError as error:
        yield str(error)
    except UNREADABLE as error:
        yield f"its stored rows cannot be read ({type(error).__name__})"


def models_restated_since(history: History, pack: PackHeader) -> list[str]:
    """Return the models whose results for the period are no longer those that the pack used."""
    return [
        model.model
        for model in stored_figures(history, pack).models
        if {
            header.id for header in measurements.headers(history, model.model, pack.period).values()
        }
        != set(model.measurements.values())
    ]


def _in_signatures(history: History, pack: PackHeader, later: PackHeader | None) -> Iterator[str]:
    signed = packs.signatures(history, [pack.id])[pack.id]
    for at, signature in enumerate(signed):
        whose = f"the signature of {signature.actor}"
        if signature.digest != pack.digest:
            yield f"{whose} is for another file"
        is_late = later is not None and signature.signed_at > later.issued_at
        if SignOff(signed[:at], is_late).refusal(signature.role, signature.actor):
            yield f"{whose} as {signature.role} breaks the rules of signing"
        elif signature.signed_at < (signed[at - 1].signed_at if at else pack.issued_at):
            yield f"{whose} is dated before what it signs"


def _in_model(history: History, pack: PackHeader, model: ModelFigures) -> Iterator[str]:
    kept = {header.id for header in measurements.every_header(history, [model.model], pack.period)}
    for day, measurement_id in model.measurements.items():
        if measurement_id not in kept:
            yield f"the results of {day} are gone"
    for part in model.sums:
        total, _ = add_days(history, part.day_ids)
        baseline, rules = (
            baselines.by_id(history, part.baseline_id),
            rules_of(history, part.last_measurement),
        )
        stated, fresh = (
            {(one.feature, one.segment): one for one in side}
            for side in (part.results, shown_results(evaluate_counts(baseline, total, rules)))
        )
        for key in stated | fresh:
            if not _agree(stated.get(key), fresh.get(key)):
                was, is_now = (_words(side.get(key)) for side in (stated, fresh))
                yield f"{' in '.join(filter(None, key))} is {was}, recomputed {is_now}"


def _agree(stated: Figure | None, fresh: Figure | None) -> bool:
    if not (stated and fresh and stated.status is fresh.status):
        return False
    return math.isclose(stated.psi or 0, fresh.psi or 0, abs_tol=10 ** (1 - PLACES))


def _words(figure: Figure | None) -> str:
    return f"{figure.status} with PSI {figure.psi}" if figure else "not shown"
