"""Who is asking, and what they may do."""

from typing import NamedTuple

from fastapi import HTTPException, Request

SECURITY_HEADERS: dict[str, str] = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Under "no-referrer", a browser would leave the Origin out of the site's own forms too.
    "Referrer-Policy": "same-origin",
    # No shared cache keeps a page. "no-store" would make Back lose what was typed in a form.
    "Cache-Control": "private, no-cache",
}


class Visitor(NamedTuple):
    """Someone who has logged in."""

    login: str  # unique, unlike a display name
    may_write: bool
    how_to_write: str = "Your login may read these pages, but not write."  # told if they may not


def check_write(request: Request, visitor: Visitor) -> None:
    """Refuse a write from someone who may only read, or from another site's page."""
    if is_cross_site(request):
        raise HTTPException(
            403, "Nothing was recorded: the form was not sent from one of this site's own pages."
        )
    if not visitor.may_write:
        raise HTTPException(403, f"Nothing was recorded. {visitor.how_to_write}")


def is_cross_site(request: Request) -> bool:
    """Tell from headers that a page cannot forge, so that servers need share no token."""
    headers = request.headers
    if "sec-fetch-site" in headers:  # sent over HTTPS, and to 127.0.0.1
        return headers["sec-fetch-site"] != "same-origin"
    if "origin" not in headers:  # a program, which has only the credentials that it was given
        return False
    forwarded = headers.get("x-forwarded-host", "").split(",")[0].strip()
    own_hosts = {host.lower() for host in (headers.get("host"), forwarded) if host}
    return headers["origin"].partition("://")[2].lower() not in own_hosts
