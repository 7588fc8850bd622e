"""The review site without Airflow: on 127.0.0.1, for the person who started it."""

import gc
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from psi_jobs.errors import UsageError
from psi_jobs.site.access import Visitor
from psi_jobs.site.app import create_app

HOST = "127.0.0.1"
KEY = "key"
ONLY_WITH_THE_LINK = "To write, first open the link that `psi-jobs serve` printed when it started."


class LocalSite:
    """Anyone on this machine may read. Whoever has `link` writes, as `login`."""

    def __init__(self, config: Path | None, port: int, login: str) -> None:
        self._listener = _listen(port)
        port = self._listener.getsockname()[1]
        self._config, self._login, self._secret = config, login, secrets.token_urlsafe(32)
        self._cookie = f"psi_jobs_{port}"  # a browser shares cookies between ports
        self.link = f"http://{HOST}:{port}/?{KEY}={self._secret}"

    def run(self) -> None:
        """Answer until interrupted."""
        app = create_app(self._config, self._identify)
        # Otherwise another site could point its own name at 127.0.0.1, and read the pages.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
        # An access log would hold the secret.
        settings = uvicorn.Config(app, access_log=False, log_level="warning", proxy_headers=False)
        gc.freeze()  # or a page would sometimes wait while Python walks all that it has imported
        with self._listener, suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([self._listener])

    def _identify(self, request: Request) -> Visitor:
        if KEY in request.query_params:
            raise self._move_secret_to_cookie(request)
        if self._is_secret(request.cookies.get(self._cookie, "")):
            return Visitor(self._login, may_write=True)
        return Visitor("", may_write=False, how_to_write=ONLY_WITH_THE_LINK)

    def _move_secret_to_cookie(self, request: Request) -> HTTPException:
        if not self._is_secret(request.query_params[KEY]):
            return HTTPException(403, f"This link is old or incomplete. {ONLY_WITH_THE_LINK}")
        page = request.url.remove_query_params(KEY)
        redirect = Response()
        redirect.set_cookie(self._cookie, self._secret, httponly=True, samesite="lax")
        headers = {"Location": str(page), "Set-Cookie": redirect.headers["set-cookie"]}
        return HTTPException(303, headers=headers)

    def _is_secret(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._secret.encode())


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UsageError(f"Port {port} cannot be used: {reason}. Try another --port.") from None
    # asyncio leaves this unset on a socket made so, and pages would then wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
