"""Read the mail server's settings from an Airflow connection.

The provider's hook does not send for us. It has no setting for a private CA, drops the refusals of
single recipients, and sends a message again after any error.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from psi_jobs.config.airflow_connections import airflow_connection
from psi_jobs.config.load import mistakes_in
from psi_jobs.config.mail import OAuth2, Smtp
from psi_jobs.errors import ConfigError

PROVIDERS_SCOPE = "https://outlook.office.com/.default"


def smtp_settings(configured: Smtp) -> Smtp:
    """Return the settings as they are, or those of the Airflow connection that they name."""
    if not configured.connection:
        return configured
    connection = airflow_connection(configured.connection)
    # Airflow's form stores the fields that were left empty, too.
    extra = {k: v for k, v in connection.extra_dejson.items() if v not in (None, "")}
    where = f"Airflow connection {configured.connection!r}"
    if extra.get("auth_type", "basic") not in ("basic", "oauth2"):
        raise ConfigError(f"{where}: auth_type should be basic or oauth2.")
    oauth2 = configured.oauth2 or _oauth2(extra)
    is_stated = "security" in configured.model_fields_set
    settings = {
        "host": connection.host,
        "port": connection.port,
        "username": configured.username or connection.login or None,
        "password": None if oauth2 else configured.password or connection.password or None,
        "oauth2": oauth2,
        "security": configured.security if is_stated else _security(connection.port, extra),
        "ca_file": extra.get("ca_file", configured.ca_file),
        "timeout_seconds": extra.get("timeout", configured.timeout_seconds),
    }
    try:
        return Smtp.model_validate(settings)
    except ValidationError as error:
        key, reason = next(iter(mistakes_in(error, lambda key: True).items()))
        raise ConfigError(": ".join([where, *map(str, key[-1:]), reason])) from None


def _security(port: int | None, extra: Mapping[str, Any]) -> Any:
    def is_on(key: str) -> bool:
        return str(extra.get(key)).lower() in ("true", "1", "yes")

    if "security" in extra:
        return extra["security"]
    if port == 465 or (is_on("disable_tls") and not is_on("disable_ssl")):
        return "tls"
    return "none" if is_on("disable_tls") else "starttls"


def _oauth2(extra: Mapping[str, Any]) -> dict[str, Any] | None:
    if extra.get("auth_type") != "oauth2":
        return None
    given = {key: str(extra[key]) for key in OAuth2.model_fields if key in extra}
    return {"scope": PROVIDERS_SCOPE} | given
