"""Find the passwords in URLs and queries, so that none is stored or shown."""

import re
from typing import Any
from urllib.parse import quote, unquote

from psi_jobs.errors import conceal

SECRET_KEYS = ("password", "client_secret", "access_token")  # in psi.yml
# In each pattern, the first group is what comes before the secret, and the second is the secret.
IN_LOGIN = re.compile(r"(://[^:/@\s]*:)([^@]+)(?=@)")
IN_OPTION = re.compile(
    r"([?&][\w.]*(?:password|passphrase|passwd|pwd|token|secret|key|credentials|odbc_connect)"
    r"[\w.]*=)([^&]*)",
    re.IGNORECASE,
)
SECRET_NAME = re.compile(
    "pass(word|wd|phrase)|pwd|token$|secret|(?<!ssl)key(_content)?$|authorization|base64",
    re.IGNORECASE,
)
# The options of drivers that choose which rows are read.
PLACE_OPTIONS = {
    *("account", "catalog", "database", "dbname", "host", "http_path", "options", "project"),
    *("role", "schema", "server", "service_name", "sid"),
}
_IN_QUERY = re.compile(r"(password\s*=\s*|://[^:/@\s]*:)([^\s'@]+)", re.IGNORECASE)


def escaped_for_its_place(value: str, variable: re.Match[str]) -> str:
    """Escape a variable's value, if it stands in a URL's login or in a secret option."""
    before, after = variable.string[: variable.start()], variable.string[variable.end() :]
    if (option := IN_OPTION.fullmatch(re.sub(r".*(?=[?&])", "", before))) and not option[2]:
        return quote(value, safe="%")  # it may have been escaped already
    in_login = re.fullmatch(r"[\w+]+://[^@/]*", before) and "@" in after
    return quote(value, safe="") if in_login else value


def conceal_in_url(url: str) -> None:
    for _, secret in [*IN_LOGIN.findall(url), *IN_OPTION.findall(url)]:
        conceal(unquote(secret))
        for _, inner in re.findall(r"(?i)(pwd=\{?)([^;}]+)", unquote(secret)):
            conceal(inner)


def conceal_in_options(options: dict[str, Any], is_secret: bool = False) -> dict[str, Any]:
    """Return a driver's options as they are."""
    for name, value in options.items():
        holds_secrets = is_secret or bool(SECRET_NAME.search(name))
        if isinstance(value, dict):
            conceal_in_options(value, holds_secrets)
        elif holds_secrets and isinstance(value, str):
            conceal(value)
    return options


def options_that_choose_rows(options: dict[str, Any]) -> dict[str, Any]:
    """Any other option may be a secret, whatever it is called."""
    return {name: value for name, value in options.items() if name.lower() in PLACE_OPTIONS}


def conceal_in_query(query: str) -> str:
    """A query that reads another database may hold its login. Return the query as it is."""
    for _, secret in _IN_QUERY.findall(query):
        conceal(secret)
    return query


def without_passwords(query: str) -> str:
    return _IN_QUERY.sub(r"\1***", query)


def stored_form(query: str) -> str:
    """Return a query as history keeps it, so that only a change of its words is an edit."""
    return without_passwords(" ".join(query.split()))


def without_login(url: str) -> str:
    """Return the server and database that a URL points at."""
    return re.sub(r"://(?!/)[^@]*@", "://", url).partition("?")[0]


def place_of(url: str) -> str:
    """Like `without_login`, but with the options that are no secret. One may choose the schema."""
    address, _, options = re.sub(r"://(?!/)[^@/]*(:[^@]*)?@", "://", url).partition("?")
    kept = (one for one in options.split("&") if one and not IN_OPTION.match(f"?{one}"))
    return "?".join(filter(None, [address, "&".join(kept)]))
