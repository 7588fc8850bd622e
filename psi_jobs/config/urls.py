"""Database URLs as text, checked without loading a driver."""

import re
from typing import Annotated

from pydantic import AfterValidator

from psi_jobs.config.secrets import conceal_in_url

AIRFLOW = "airflow:"


def check_database_url(url: str) -> str:
    if url.startswith(AIRFLOW) and url != AIRFLOW:
        return url
    # The message never repeats the URL: it may hold a password.
    if not (match := re.fullmatch(r"([\w+]+)://(.*)", url)):
        raise ValueError(
            "not a database URL. Write one like postgresql+psycopg://user:${PASSWORD}@host/db, "
            "duckdb:///file.duckdb or airflow:<conn_id>."
        )
    conceal_in_url(url)
    # What follows a second @ would be taken for the host, and be shown as such.
    if re.match(r"[^:/]*:[^@]*@([^?]*@|[^?]*\?[^=]*@)", match[2]):
        raise ValueError("the password holds an @. Write it as %40, or use ${NAME}.")
    return url


def _history_url(url: str) -> str:
    if not url.startswith((AIRFLOW, "sqlite", "postgres")):
        raise ValueError("history lives in SQLite or PostgreSQL.")
    if url.endswith((":memory:", "://", ":///")):
        raise ValueError("history needs a file, such as sqlite:///history.db.")
    return url


DatabaseUrl = Annotated[str, AfterValidator(check_database_url)]
HistoryUrl = Annotated[DatabaseUrl, AfterValidator(_history_url)]
