"""The `email` section of `psi.yml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from psi_jobs.config.fields import Address, Addresses, Section
from psi_jobs.config.urls import AIRFLOW
from psi_jobs.errors import conceal


class Smtp(Section):
    """The mail server, and how to log in to it."""

    host: str | None = Field(None, min_length=1)
    port: int | None = Field(None, ge=1, le=65535, description="Default 587; tls 465; none 25.")
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: str | None = Field(None, description="A private CA's certificate, in PEM.")
    timeout_seconds: float = Field(30, gt=0)
    connection: str | None = Field(None, description="An Airflow connection, instead of `host`.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        conceal(self.password.get_secret_value() if self.password else None)
        if bool(self.host) == bool(self.connection):
            raise ValueError("give a `host`, or write `smtp: airflow:<conn_id>`.")
        if bool(self.username) != bool(self.password):
            raise ValueError("give both `username` and `password`, or neither.")
        return self


def _smtp_shorthand(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(AIRFLOW):
        return {"connection": value.removeprefix(AIRFLOW)}
    return value


class Email(Section):
    """Who gets the email, and through which server."""

    sender: Address = Field(alias="from")
    to: Addresses = Field([], description="Readers of every model that names none of its own.")
    critical_to: Addresses = Field([], description="Extra readers, for critical alerts only.")
    smtp: Annotated[Smtp, BeforeValidator(_smtp_shorthand, json_schema_input_type=Smtp | str)]
    every_night: bool = Field(False, description="Send even when nothing has changed.")
