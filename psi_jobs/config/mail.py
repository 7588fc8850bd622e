"""The `email` section of `psi.yml`."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from psi_jobs.config.document import UNSET
from psi_jobs.config.fields import Address, Addresses, Mistake, Section
from psi_jobs.config.urls import AIRFLOW
from psi_jobs.errors import conceal

_THIS_MACHINE = r"(localhost|127(\.\d+){3}|::1|\[::1\])"


def _concealed(secret: SecretStr) -> SecretStr:
    conceal(secret.get_secret_value())
    return secret


def _token_url(url: str) -> str:
    safe = rf"(https://[\w.-]+|http://{_THIS_MACHINE})(:\d+)?(/\S*)?"
    if UNSET not in url and not re.fullmatch(safe, url):
        raise ValueError("write an https:// address with no login in it. The secret is sent there.")
    return url


Secret = Annotated[SecretStr, AfterValidator(_concealed)]


class OAuth2(Section):
    """How to get the token for an XOAUTH2 login. The keys are those of Airflow's connection."""

    tenant_id: str | None = Field(None, description="Your Microsoft Entra tenant.")
    token_url: Annotated[str, AfterValidator(_token_url)] | None = Field(
        None, description="Any other token server, instead of `tenant_id`."
    )
    client_id: str | None = None
    client_secret: Secret | None = None
    scope: str = "https://outlook.office365.com/.default"
    access_token: Secret | None = Field(None, description="A ready token, instead of the rest.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_server = self.tenant_id or self.token_url
        if not (self.access_token or (self.client_id and self.client_secret and has_server)):
            raise ValueError("give `client_id`, `client_secret`, and `tenant_id` or `token_url`.")
        return self

    @property
    def endpoint(self) -> str:
        tenant = quote(self.tenant_id or "", safe="")
        return self.token_url or f"https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token"


class Smtp(Section):
    """The mail server, and how to log in to it."""

    host: str | None = Field(None, min_length=1)
    port: int | None = Field(None, ge=1, le=65535, description="Default 587; tls 465; none 25.")
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: Secret | None = None
    oauth2: OAuth2 | None = Field(None, description="Log in with a token, instead of `password`.")
    ca_file: str | None = Field(None, description="A private CA's certificate, in PEM.")
    timeout_seconds: float = Field(30, gt=0)
    connection: str | None = Field(None, description="An Airflow connection, instead of `host`.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.host) == bool(self.connection):
            raise ValueError("give a `host`, or write `smtp: airflow:<conn_id>`.")
        if self.oauth2 and self.password:
            raise ValueError("give `password` or `oauth2`, and not both.")
        if not self.oauth2 and bool(self.username) != bool(self.password):
            raise ValueError("give both `username` and `password`, or neither.")
        is_remote = self.host and not re.fullmatch(f"{_THIS_MACHINE}|{UNSET}", self.host)
        if self.oauth2 and self.security == "none" and is_remote:
            raise Mistake("the token would go unencrypted. Use starttls or tls.", "security")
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
