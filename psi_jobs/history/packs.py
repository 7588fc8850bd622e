"""Issued packs, and their signatures. Rows are only ever added."""

import gzip
import zlib
from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.packs import PackHeader, Restated, Role, Signature
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Failure
from psi_jobs.domain.ratings import Rating
from psi_jobs.errors import PsiError
from psi_jobs.history import tables
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import now, packs
from psi_jobs.version import VERSION


class ModelRating(NamedTuple):
    """A model's row on the first page of an issued pack."""

    model: str
    owner: str | None
    tier: int | None
    rating: Rating
    reason: str


def add(
    history: History,
    issued: PackHeader,
    html: bytes,
    of: dict[str, Any],
    changes: Sequence[Restated],
) -> PackHeader:
    """Store a file and the figures `of` it. Return the header with its id and digest."""
    digest = sha256(html).hexdigest()
    values = {
        "period_start": issued.period.start,
        "period_end": issued.period.end,
        "version": issued.version,
        "figures": of,
        "restated": [change._asdict() for change in changes],
        "content": gzip.compress(html),
        "digest": digest,
        "issued_by": issued.issued_by,
        "issued_at": issued.issued_at,
        "product_version": VERSION,
    }
    return issued._replace(id=history.insert(packs, values), digest=digest)


def headers(history: History) -> list[PackHeader]:
    """Return the latest period first, and its latest version first."""
    return _headers(history, sa.true())


def header(history: History, pack_id: int) -> PackHeader | None:
    # Not in SQL, where a number too large for the column is an error.
    return next((one for one in headers(history) if one.id == pack_id), None)


def versions(history: History, period: Period) -> list[PackHeader]:
    """Return the latest first."""
    is_its = (packs.c.period_start == period.start) & (packs.c.period_end == period.end)
    return _headers(history, is_its)


def content(history: History, pack_id: int) -> bytes:
    """Return the file as it was issued, or raise an error if it is no longer that."""
    query = sa.select(packs.c.content, packs.c.digest).where(packs.c.id == pack_id)
    ((stored, digest),) = history.rows(query)
    message = f"The file of pack {pack_id} does not match its digest. Restore it from a backup."
    try:
        html = gzip.decompress(stored)
    except OSError, EOFError, TypeError, zlib.error:
        raise PsiError(Failure.HISTORY_DAMAGED, message) from None
    if sha256(html).hexdigest() != digest:
        raise PsiError(Failure.HISTORY_DAMAGED, message)
    return html


def figures(history: History, pack_id: int) -> Any:
    """Return the JSON that was stored beside the file."""
    return _column(history, pack_id, packs.c.figures)


def ratings(history: History, pack_id: int) -> list[ModelRating]:
    """Return them worst first, as the pack has them."""
    with reading(f"Pack {pack_id}"):
        return [
            ModelRating(of["model"], of["owner"], of["tier"], Rating(of["rating"]), of["reason"])
            for of in figures(history, pack_id)["models"]
        ]


def restated(history: History, pack_id: int) -> list[Restated]:
    with reading(f"Pack {pack_id}"):
        return [Restated(**change) for change in _column(history, pack_id, packs.c.restated)]


def add_signature(
    history: History, pack: PackHeader, role: Role, actor: str, conclusion: str
) -> Signature:
    signature = Signature(0, pack.id, role, actor, now(), conclusion, pack.digest)
    values = signature._asdict() | {"role": str(role)}
    del values["id"]
    return signature._replace(id=history.insert(tables.signatures, values))


def signatures(history: History, pack_ids: Collection[int]) -> dict[int, list[Signature]]:
    """Return each pack's signatures, oldest first. A pack with none has an empty list."""
    table = tables.signatures
    query = select_record(Signature, table).where(history.is_among(table.c.pack_id, [*pack_ids]))
    found: dict[int, list[Signature]] = {pack_id: [] for pack_id in pack_ids}
    for row in history.records(Signature, query.order_by(table.c.id)):
        with reading(f"Row {row.id} of psi_signatures"):
            found[row.pack_id].append(row._replace(role=Role(row.role)))
    return found


def _headers(history: History, only: sa.ColumnElement[bool]) -> list[PackHeader]:
    names = "id", "period_start", "period_end", "version", "digest", "issued_by", "issued_at"
    query = sa.select(*(packs.c[name] for name in names)).where(only)
    newest_first = packs.c.period_end.desc(), packs.c.period_start, packs.c.version.desc()
    return [
        PackHeader(pack_id, Period(start, end), *rest)
        for pack_id, start, end, *rest in history.rows(query.order_by(*newest_first))
    ]


def _column(history: History, pack_id: int, column: sa.Column[Any]) -> Any:
    return history.scalar(sa.select(column).where(packs.c.id == pack_id))
