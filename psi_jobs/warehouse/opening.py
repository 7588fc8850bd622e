"""Open the warehouse that a configured URL or Airflow connection leads to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from psi_jobs.config.connections import create_connector, parse_url
from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.warehouse.connection import Warehouse, connect
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.engines.base import Engine


def locate_warehouse(configured: str, folder: Path) -> tuple[Engine, sa.URL]:
    url = parse_url(configured)
    engine = engine_for(url.drivername)
    return engine, engine.locate(url, folder)


@contextmanager
def open_warehouse(address: WarehouseAddress, folder: Path, timeout: float) -> Iterator[Warehouse]:
    engine, located = locate_warehouse(address.url, folder)
    with engine.opening(located, folder) as (url, connect_args):
        options = _merged(connect_args, address.connect_args)
        connector = create_connector(address.url, url, options, engine.extra)
        try:
            with connect(connector, engine, timeout) as warehouse:
                yield warehouse
        finally:
            connector.dispose()


def _merged(ours: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options win. Where both have a group of them, such as headers, both count."""
    merged = {**ours, **users}
    for name in ours.keys() & users.keys():
        if isinstance(ours[name], dict) and isinstance(users[name], dict):
            merged[name] = ours[name] | users[name]
    return merged
