"""Database URLs as text, checked without loading a driver."""

import re
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator

from psi_jobs.errors import conceal

AIRFLOW = "airflow:"
_SECRET_OPTION = re.compile(r"[?&]\w*(?:password|pwd|token|secret|key)\w*=([^&]*)", re.IGNORECASE)


def check_database_url(url: str) -> str:
    if url.startswith(AIRFLOW) and url != AIRFLOW:
        return url
    # The message never repeats the URL: it may hold a password.
    if not (match := re.fullmatch(r"([\w+]+)://(.*)", url)):
        raise ValueError(
            "not a database URL. Write one like postgresql+psycopg://user:${PASSWORD}@host/db, "
            "duckdb:///file.duckdb or airflow:<conn_id>."
        )
    if login := re.match(r"[^:/]*:([^@]*)@([^?]*)", match[2]):
        conceal(unquote(login[1]))
        if "@" in login[2]:
            raise ValueError("the password holds an @. Write it as %40, or use ${NAME}.")
    for secret in _SECRET_OPTION.findall(url):
        conceal(unquote(secret))
    return url


def _history_url(url: str) -> str:
    if not url.startswith((AIRFLOW, "sqlite", "postgres")):
        raise ValueError("history lives in SQLite or PostgreSQL.")
    if url.endswith((":memory:", "://", ":///")):
        raise ValueError("history needs a file, such as sqlite:///history.db.")
    return url


def without_login(url: str) -> str:
    """Return the place that a URL points at, which is fit to store and show."""
    return re.sub(r"://(?!/)[^@]*@", "://", url).partition("?")[0]


DatabaseUrl = Annotated[str, AfterValidator(check_database_url)]
HistoryUrl = Annotated[DatabaseUrl, AfterValidator(_history_url)]
