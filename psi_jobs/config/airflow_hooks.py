"""Let a provider's hook open every connection of a SQLAlchemy engine.

The hook's own engine will not do. It is made from a URL, which loses TLS settings and keys.
"""

import json
import re
import threading
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import sqlalchemy as sa

from psi_jobs.config.airflow_connections import address_of
from psi_jobs.config.airflow_providers import Provider, provider_for
from psi_jobs.errors import summarise

_ABOUT_TLS = re.compile(
    "ssl|tls|cert|secure|verify|encrypt|wallet|protocol|^(http_)?scheme$|^ca(_|$)", re.IGNORECASE
)
_FIELDS = ("conn_id", "conn_type", "host", "schema", "login", "password", "port")
# A hook talks to the task's supervisor, and not every Airflow lets two threads do that at once.
_one_at_a_time = threading.Lock()


def hook_connector(connection: Any, defaults: Mapping[str, Any], **options: Any) -> sa.Engine:
    """`defaults` are our options for the driver, which not every hook can pass on."""
    provider = provider_for(connection)
    extras = provider.extras()
    _refuse_unread_tls(provider, extras)
    if provider.takes_driver_options:
        extras = {**defaults, **extras}
    hook_class = _with_extras(provider.hook_class(), connection, extras)

    def new_hook() -> Any:
        return hook_class(**{hook_class.conn_name_attr: connection.conn_id})

    def connect() -> Any:
        with _one_at_a_time:
            return provider.connect(new_hook())  # some hooks hand out one connection twice

    address = address_of(connection)
    try:
        url = provider.dialect_url(new_hook(), address)
        return sa.create_engine(url, creator=connect, **options)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        needed = f"the SQLAlchemy dialect and the driver for {address.drivername}"
        raise provider.mistake(f"needs {needed}: {summarise(error)} Install them.") from None
    except Exception as error:
        raise provider.mistake(f"cannot be used: {summarise(error)}") from None


def _refuse_unread_tls(provider: Provider, extras: Mapping[str, Any]) -> None:
    """The hook would connect without such a setting, and say nothing."""
    for name, value in extras.items():
        is_read = any(fnmatchcase(name, pattern) for pattern in provider.tls_extras)
        if value and _ABOUT_TLS.search(name) and not is_read:
            read = ", ".join(provider.tls_extras) or "none"
            raise provider.mistake(
                f"has the extra `{name}`, which its hook would ignore. Of the extras for TLS, "
                f"the hook reads {read}. Correct the connection, or give a URL in its place."
            )


def _with_extras(hook_class: Any, connection: Any, extras: Mapping[str, Any]) -> Any:
    """Return a subclass that finds the connection with these extras, and without asking again."""
    from airflow.sdk import Connection

    fields = {name: getattr(connection, name) for name in _FIELDS}

    def get_connection(conn_id: str) -> Any:
        if conn_id != connection.conn_id:
            return hook_class.get_connection(conn_id)
        return Connection(**fields, extra=json.dumps(extras))

    members = {"get_connection": staticmethod(get_connection), "__module__": hook_class.__module__}
    return type(hook_class.__name__, (hook_class,), members)
