"""Open the warehouse that a configured URL or Airflow connection leads to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from psi_jobs.config.connections import create_connector, parse_url
from psi_jobs.warehouse.connection import Warehouse, connect
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.engines.base import Engine


def locate_warehouse(configured: str, folder: Path) -> tuple[Engine, sa.URL]:
    url = parse_url(configured)
    engine = engine_for(url.drivername)
    return engine, engine.locate(url, folder)


@contextmanager
def open_warehouse(configured: str, folder: Path, timeout: float) -> Iterator[Warehouse]:
    engine, located = locate_warehouse(configured, folder)
    with engine.opening(located, folder) as (url, connect_args):
        connector = create_connector(configured, url, connect_args, engine.extra)
        try:
            with connect(connector, engine, timeout) as warehouse:
                yield warehouse
        finally:
            connector.dispose()
