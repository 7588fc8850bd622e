"""Get an access token for the mail server, with OAuth's client credentials."""

import json
import ssl
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import urlencode, urlsplit

from psi_jobs.channels.smtp import reason_for
from psi_jobs.config.mail import OAuth2
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, conceal, summarise

LONGEST_ANSWER = 100_000
_WHAT_TO_CHECK = {
    "invalid_client": "the client_secret is wrong or has expired, or the client_id is wrong",
    "unauthorized_client": "this client_id is unknown there, or may not use client credentials",
    "invalid_scope": "the scope is wrong",
}


def access_token(oauth2: OAuth2, ca_file: Path | None, timeout_seconds: float) -> str:
    if oauth2.access_token:
        return oauth2.access_token.get_secret_value()
    try:
        status, answer = _ask(oauth2, ca_file, timeout_seconds)
    except (OSError, HTTPException, UnicodeError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        why = f"cannot be reached: {reason_for(cause)}"
    else:
        token = answer.get("access_token")
        if status == 200 and token and isinstance(token, str):
            conceal(token)
            return token
        why = f"gave no token: {_refusal(status, answer)}"
    raise PsiError(Failure.MAIL, f"The token server {urlsplit(oauth2.endpoint).netloc} {why}")


def _ask(
    oauth2: OAuth2, ca_file: Path | None, timeout_seconds: float
) -> tuple[int, dict[str, Any]]:
    assert oauth2.client_secret
    form = {
        "grant_type": "client_credentials",
        "client_id": oauth2.client_id,
        "client_secret": oauth2.client_secret.get_secret_value(),
        "scope": oauth2.scope,
    }
    opener = _opener(oauth2.endpoint, ca_file)
    with opener.open(oauth2.endpoint, urlencode(form).encode(), timeout_seconds) as response:
        try:
            answer = json.loads(response.read(LONGEST_ANSWER))
        except ValueError:
            answer = None
        return response.status, answer if isinstance(answer, dict) else {}


def _opener(url: str, ca_file: Path | None) -> urllib.request.OpenerDirector:
    """It follows no redirect, and gives a proxy only what is encrypted."""
    opener = urllib.request.OpenerDirector()
    if url.startswith("https:"):
        context = ssl.create_default_context()
        if ca_file:  # as well as the public ones, since only the mail server may be private
            context.load_verify_locations(ca_file)
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPSHandler(context=context))
    else:
        opener.add_handler(urllib.request.HTTPHandler())
    return opener


def _refusal(status: int, answer: dict[str, Any]) -> str:
    code = str(answer.get("error", f"HTTP {status}"))
    its_words = summarise(f"{code} {answer.get('error_description', '')}")
    return f"{_WHAT_TO_CHECK[code]}. It said: {its_words}" if code in _WHAT_TO_CHECK else its_words
