"""Read the mail server's settings from an Airflow connection."""

from pydantic import ValidationError

from psi_jobs.config.airflow_connections import airflow_connection
from psi_jobs.config.mail import Smtp
from psi_jobs.errors import ConfigError


def smtp_settings(configured: Smtp) -> Smtp:
    """Return the settings as they are, or those of the Airflow connection that they name."""
    if not configured.connection:
        return configured
    connection = airflow_connection(configured.connection)
    extra = connection.extra_dejson

    def is_on(key: str) -> bool:
        return str(extra.get(key)).lower() in ("true", "1", "yes")

    if connection.port == 465 or (is_on("disable_tls") and not is_on("disable_ssl")):
        security = "tls"
    else:
        security = "none" if is_on("disable_tls") else "starttls"
    settings = {
        "host": connection.host,
        "port": connection.port,
        "username": connection.login or None,
        "password": connection.password or None,
        "security": extra.get("security", security),
        "ca_file": extra.get("ca_file", configured.ca_file),
        "timeout_seconds": extra.get("timeout", configured.timeout_seconds),
    }
    try:
        return Smtp.model_validate(settings)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise ConfigError(f"Airflow connection {configured.connection!r}: {reason}") from None
