"""Put the site together: who may come in, its pages, and what becomes of their errors."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from psi_jobs.errors import PsiError, UsageError
from psi_jobs.site import alert_pages, feature_page, model_page, models_page, pack_pages
from psi_jobs.site.access import SECURITY_HEADERS, Visitor, check_write
from psi_jobs.site.visit import html_page

PAGES = (models_page, model_page, feature_page, alert_pages, pack_pages)
_FREE_TEXT = ("note", "ticket", "conclusion")
_HEADINGS = {
    400: "That address cannot be used",
    401: "Log in first",
    403: "Not allowed",
    404: "Not found",
    503: "The site cannot show anything now",
}


def create_app(config: Path | None, identify: Callable[..., Any]) -> FastAPI:
    """`identify` is a dependency that returns the `Visitor`, or refuses the request."""

    async def admit(request: Request, visitor: Annotated[Visitor, Depends(identify)]) -> None:
        request.state.visitor = visitor
        if request.method not in ("GET", "HEAD"):
            check_write(request, visitor)
            request.state.typed = await request.form()  # for an error's page to give back

    app = FastAPI(dependencies=[Depends(admit)], openapi_url=None)
    app.state.config = config
    for page in PAGES:
        app.include_router(page.router)
    app.middleware("http")(_add_security_headers)
    app.exception_handler(HTTPException)(_refusal)
    app.exception_handler(RequestValidationError)(_bad_address)
    app.exception_handler(PsiError)(_failure)
    return app


async def _add_security_headers(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await answer(request)
    response.headers.update(SECURITY_HEADERS)
    return response


def _error_page(request: Request, status: int, message: str) -> Response:
    heading = _HEADINGS.get(status, HTTPStatus(status).phrase)
    form = getattr(request.state, "typed", {})
    typed = [form[name] for name in _FREE_TEXT if form.get(name)]
    return html_page(
        request, "error", status, heading=heading, message=message, code=status, typed=typed
    )


def _refusal(request: Request, error: HTTPException) -> Response:
    response = _error_page(request, error.status_code, str(error.detail))
    response.headers.update(error.headers or {})
    return response


def _bad_address(request: Request, error: RequestValidationError) -> Response:
    mistakes = (f"{one['loc'][-1]}: {one['msg']}." for one in error.errors())
    return _error_page(request, 400, " ".join(mistakes))


def _failure(request: Request, error: PsiError) -> Response:
    return _error_page(request, 400 if isinstance(error, UsageError) else 503, str(error))
