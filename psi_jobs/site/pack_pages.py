"""The issued packs, and each pack's page with its forms for signing."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Response
from pydantic import BaseModel

from psi_jobs.domain.packs import PackHeader, Role
from psi_jobs.errors import FormError, UsageError
from psi_jobs.history import packs
from psi_jobs.history.database import History
from psi_jobs.jobs.review.signing import SignOff, sign
from psi_jobs.jobs.review.verify_packs import models_restated_since
from psi_jobs.site.visit import Number, Visit, download, see_other

router = APIRouter()


class SigningForm(BaseModel):
    """`digest` and `review` say which file and which review the page showed."""

    role: Role = Role.REVIEWER
    conclusion: str = ""
    digest: str = ""
    review: int | None = None


@router.get("/packs")
def many_packs(visit: Visit) -> Response:
    with visit.history() as history:
        issued = packs.headers(history)
        signed = packs.signatures(history, [pack.id for pack in issued])
    latest = {pack.period: pack for pack in reversed(issued)}
    rows = [(pack, SignOff(signed[pack.id], pack != latest[pack.period])) for pack in issued]
    return visit.page(history, "packs", packs=rows)


@router.get("/packs/{number}")
def one_pack(visit: Visit, number: Number, signed: bool = False) -> Response:
    return _pack_page(visit, number, 200, SigningForm(), was_signed=signed)


@router.get("/packs/{number}/file")
def pack_file(visit: Visit, number: Number, save: bool = False) -> Response:
    with visit.history() as history:
        pack = _issued(history, number)
        content = packs.content(history, number)
    if save:
        return download(content, "text/html", f"psi-pack-{pack.period.slug}-v{pack.version}.html")
    return Response(content, media_type="text/html")


@router.post("/packs/{number}")
def sign_pack(visit: Visit, number: Number, form: Annotated[SigningForm, Form()]) -> Response:
    try:
        sign(
            visit.project,
            number,
            form.role,
            visit.visitor.login,
            form.conclusion,
            form.digest,
            form.review,
        )
    except FormError as error:
        return _pack_page(visit, number, 422, form, mistakes=error.by_field)
    except UsageError as error:
        return _pack_page(visit, number, 409, form, refusal=str(error))
    return see_other(f"{visit.links.pack(number)}?signed=1#sign")


def _pack_page(
    visit: Visit, number: int, status: int, form: SigningForm, **outcome: Any
) -> Response:
    with visit.history() as history:
        pack = _issued(history, number)
        versions = packs.versions(history, pack.period)
        sign_off = SignOff(packs.signatures(history, [number])[number], pack != versions[0])
        return visit.page(
            history,
            "pack",
            status,
            pack=pack,
            versions=versions,
            ratings=packs.ratings(history, number),
            restated=packs.restated(history, number),
            sign_off=sign_off,
            restated_since=[] if sign_off.is_superseded else models_restated_since(history, pack),
            refusals={role: sign_off.refusal(role, visit.visitor.login) for role in Role},
            form=form,
            **outcome,
        )


def _issued(history: History, number: int) -> PackHeader:
    if pack := packs.header(history, number):
        return pack
    raise HTTPException(404, f"There is no pack {number}.")
