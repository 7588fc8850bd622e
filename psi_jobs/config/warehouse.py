"""Where a warehouse is, and the options that its driver is given."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from psi_jobs.config.fields import Mistake
from psi_jobs.config.secrets import conceal_in_options
from psi_jobs.config.urls import AIRFLOW

DriverOptions = Annotated[
    dict[str, Any],
    AfterValidator(conceal_in_options),
    Field(description="Options for the driver of the `warehouse` beside it, such as a key file."),
]


class WarehouseAddress(NamedTuple):
    """All that it takes to connect."""

    url: str  # or airflow:<conn_id>
    connect_args: Mapping[str, Any] = MappingProxyType({})


def refuse_unusable_connect_args(url: str | None, connect_args: Mapping[str, Any]) -> None:
    """They may ask for TLS, so they are never ignored."""
    if connect_args and not url:
        raise Mistake("needs a `warehouse` beside it.", "connect_args")
    if connect_args and url and url.startswith(AIRFLOW):
        raise Mistake("cannot reach an Airflow connection. Put them in its extras.", "connect_args")
