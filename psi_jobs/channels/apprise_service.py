"""Send to one URL with Apprise. Its words may quote the URL, so none is logged or passed on."""

import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import apprise
from apprise import NotifyBase, NotifyFormat, NotifyType, OverflowMode

from psi_jobs.domain.messages import Refusal, Refused, Urgency
from psi_jobs.errors import ConfigError

WAIT_SECONDS = 10  # to connect, and for an answer, unless the URL has `cto` or `rto`
SPARE_SECONDS = 10  # beyond those two, after which a slow answer is given up
_LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
_TYPES = {
    Urgency.CALM: NotifyType.SUCCESS,
    Urgency.ROUTINE: NotifyType.INFO,
    Urgency.ATTENTION: NotifyType.WARNING,
    Urgency.CRITICAL: NotifyType.FAILURE,
}
_TOO_SLOW = Refusal("no answer came in time", Refused.UNCONFIRMED)
# By a part of the name or text of the error that was raised. The first that matches is used.
_CONNECTION_FAILURES = {
    "ReadTimeout": _TOO_SLOW,
    "CERTIFICATE_VERIFY_FAILED": Refusal(
        "its certificate is not trusted. For a private CA, set REQUESTS_CA_BUNDLE"
    ),
    "SSLError": Refusal("TLS could not be agreed"),
    "ProxyError": Refusal("the proxy did not connect to it"),
    "NameResolutionError": Refusal("its host's name is not known"),
    "Connect": Refusal("the connection failed"),
}
_MEANING_OF_STATUS = {
    200: ", but did not take the message",
    **dict.fromkeys((301, 302, 303, 307, 308), ", and redirects are not followed"),
    **dict.fromkeys((401, 403, 404, 410), ", so the URL may be wrong or withdrawn"),
}
_unlogged: ContextVar[list[str] | None] = ContextVar("unlogged", default=None)


class Post(NamedTuple):
    """A message, as the outbox keeps it."""

    title: str
    body: str
    urgency: Urgency


class Failed(NamedTuple):
    """Why a post was not taken."""

    refusal: Refusal
    is_silent: bool = False  # no answer came, so another post would only wait as long


def load_service(url: str) -> NotifyBase:
    """Contact nobody. Raise ConfigError if Apprise cannot use the URL."""
    asset = apprise.AppriseAsset(
        app_id="psi-jobs", app_desc="psi-jobs", app_url="", image_url_mask="", image_url_logo=""
    )
    with _instead_of_logging():
        try:
            service = apprise.Apprise.instantiate(url, asset)
        except Exception:  # its parsers are many, and their errors may quote the URL
            service = None
    if service is None:
        hint = ". For a plain webhook, write jsons:// for https://" if url[:4] == "http" else ""
        raise ConfigError(f"Apprise does not know this kind of URL, or a part is wrong{hint}")
    service.redirects = False  # one to a login page would pass for success
    if not re.search(r"[?&]cto=", url):
        service.socket_connect_timeout = WAIT_SECONDS
    if not re.search(r"[?&]rto=", url):
        service.socket_read_timeout = WAIT_SECONDS
    return service


def send_post(service: NotifyBase, post: Post) -> Failed | None:
    """Try once. The outbox does the retries, whatever the URL's `retry` and `optional` say."""
    outcome: list[Failed | None] = []
    # Unlike Apprise's own threads, a daemon that hangs does not keep the process from ending.
    sender = threading.Thread(target=lambda: outcome.append(_try(service, post)), daemon=True)
    sender.start()
    sender.join(sum(service.request_timeout) + SPARE_SECONDS)
    return outcome[0] if outcome else Failed(_TOO_SLOW, is_silent=True)


def _try(service: NotifyBase, post: Post) -> Failed | None:
    # The text has no markup. Called plain, it would get backslashes, which Teams may show.
    is_markdown = service.resolve_format(NotifyFormat.TEXT) is NotifyFormat.MARKDOWN
    with _instead_of_logging() as clues:
        try:
            is_taken = service.notify(
                title=post.title,
                body=post.body,
                notify_type=_TYPES[post.urgency],
                body_format=NotifyFormat.MARKDOWN if is_markdown else NotifyFormat.TEXT,
                overflow=OverflowMode.TRUNCATE,  # in parts, it would open several tickets
            )
        except Exception as error:
            return Failed(Refusal(f"Apprise failed with {type(error).__name__}"))
    return None if is_taken else _failure_in(" ".join(clues))


def _failure_in(clues: str) -> Failed:
    if status := re.search(r"error=(\d{3})\b", clues):
        meaning = _MEANING_OF_STATUS.get(int(status[1]), "")
        return Failed(Refusal(f"it answered HTTP {status[1]}{meaning}"))
    for sign, refusal in _CONNECTION_FAILURES.items():
        if sign in clues:
            return Failed(refusal, is_silent=True)
    return Failed(Refusal("the service did not take it"))


@contextmanager
def _instead_of_logging() -> Iterator[list[str]]:
    """Collect what these libraries log in this thread. Their other users are not affected."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in _LIBRARIES:
            logging.getLogger(name).addFilter(_divert)
    if not apprise.logger.isEnabledFor(logging.WARNING):  # only its warnings say why it failed
        apprise.logger.setLevel(logging.WARNING)
    clues: list[str] = []
    token = _unlogged.set(clues)
    try:
        yield clues
    finally:
        _unlogged.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    clues = _unlogged.get()
    if clues is not None and record.levelno >= logging.WARNING:
        # Apprise logs while it handles the error, and does not say which it was.
        clues.append(f"{record.getMessage()} {sys.exception()!r}")
    return clues is None
