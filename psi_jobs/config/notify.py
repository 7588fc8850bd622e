"""The URLs under `notify`. Each is a secret, so it goes by a name that gives nothing away."""

import os
import re
from hashlib import sha256
from typing import Annotated

from pydantic import BeforeValidator, SecretStr

from psi_jobs.config.document import VARIABLE
from psi_jobs.config.fields import Many
from psi_jobs.config.secrets import escaped_for_its_place
from psi_jobs.errors import ConfigError, conceal

_SCHEME = re.compile(r"([a-zA-Z][\w+]*)://")
_ANOTHER_URL = re.compile(rf"[\s,;]{_SCHEME.pattern}")
_WEB_DOMAIN = re.compile(r"https?://[\w.-]*?([\w-]+\.[a-z]+)(:\d+)?/")
_NOT_ONE_URL = "is not one URL, such as ${TEAMS_URL}. Give each URL an entry of its own, in quotes."


class NotifyUrl(SecretStr):
    """A URL as psi.yml has it.

    Its variables are read only to send, so one that is not set stops no night and no other URL.
    """

    @property
    def name(self) -> str:
        """Its variable or else its service and a digest. A new value of a variable keeps it."""
        written = self.get_secret_value()
        if variable := VARIABLE.fullmatch(written):
            return variable[1]
        start = _WEB_DOMAIN.match(written) or _SCHEME.match(written) or VARIABLE.match(written)
        assert start
        return f"{start[1]}-{sha256(written.encode()).hexdigest()[:6]}"

    def filled_in(self) -> str:
        url = VARIABLE.sub(_value_of, self.get_secret_value())
        conceal(url)
        if not _SCHEME.match(url) or _ANOTHER_URL.search(url):
            raise ConfigError("its variable does not hold one URL")
        return url


def url_once_called(name: str) -> NotifyUrl | None:
    """Return a URL that has left the configuration, if its name is a variable that is still set."""
    return NotifyUrl(f"${{{name}}}") if name.isidentifier() and os.environ.get(name) else None


def _value_of(variable: re.Match[str]) -> str:
    if value := os.environ.get(variable[1], "").strip():
        return escaped_for_its_place(value, variable)
    raise ConfigError(f"the environment variable {variable[1]} is not set")


def _one_url(value: object) -> str:
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    written = value.strip() if isinstance(value, str) else ""
    if not (_SCHEME.match(written) or VARIABLE.match(written)) or _ANOTHER_URL.search(written):
        raise ValueError(_NOT_ONE_URL)
    return written


NotifyUrls = Many[Annotated[NotifyUrl, BeforeValidator(_one_url)]]
