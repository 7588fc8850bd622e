"""Which warehouses have counted the test values correctly, and for which release."""

import sqlalchemy as sa

from psi_jobs.history.database import History
from psi_jobs.history.tables import now, proofs
from psi_jobs.version import VERSION


def _key(model: str, warehouse: str) -> dict[str, str]:
    return {"model": model, "warehouse": warehouse, "product_version": VERSION}


def exists(history: History, model: str, warehouse: str) -> bool:
    return bool(history.scalar(sa.select(proofs.c.model).filter_by(**_key(model, warehouse))))


def add(history: History, model: str, warehouse: str) -> None:
    with history.transaction():
        history.run(proofs.insert().values(_key(model, warehouse) | {"proved_at": now()}))
