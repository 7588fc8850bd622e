"""What every page is made with: the project, the visitor, and the ways to answer."""

import codecs
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from psi_jobs.config.load import load_project
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.errors import UsageError
from psi_jobs.history.alerts import LARGEST_NUMBER
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History
from psi_jobs.history.opening import open_as_it_is
from psi_jobs.jobs.review.models import reviewable
from psi_jobs.report.environment import render_builtin
from psi_jobs.report.links import Links
from psi_jobs.report.night_csv import as_text, write_lines
from psi_jobs.site.access import Visitor

# A database would refuse a NUL, or a number too large for its column.
Text = Annotated[str, Query(pattern=r"^[^\x00]*$")]
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]


def links_of(request: Request) -> Links:
    return Links(request.scope.get("root_path", ""))


def html_page(request: Request, name: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """The site uses our templates alone, as a team's copies may lack what it needs."""
    visitor = getattr(request.state, "visitor", None)
    common = {"links": links_of(request), "visitor": visitor}
    return HTMLResponse(render_builtin(f"site/{name}.html.j2", **common, **context), status)


def download(content: bytes, media_type: str, name: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def csv_download(name: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Response:
    safe = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    file = io.BytesIO()
    write_lines(file, [header, *safe])
    return download(codecs.BOM_UTF8 + file.getvalue(), "text/csv", f"psi-{name}.csv")


def see_other(address: str) -> Response:
    """Answer a form so that reloading the page does not send it again."""
    return RedirectResponse(address, 303)


@dataclass
class _Visit:
    """One request. The configuration is read afresh for each, so an edit needs no restart."""

    request: Request
    project: Project

    @property
    def visitor(self) -> Visitor:
        visitor: Visitor = self.request.state.visitor
        return visitor

    @property
    def links(self) -> Links:
        return links_of(self.request)

    @contextmanager
    def history(self) -> Iterator[History]:
        with open_as_it_is(self.project) as history, reading("Something that this page needs"):
            yield history

    def model(self, history: History, name: str) -> Model:
        try:
            return reviewable(self.project, history, [name])[0]
        except UsageError as error:
            raise HTTPException(404, str(error)) from None

    def page(self, history: History, name: str, status: int = 200, /, **context: Any) -> Response:
        return html_page(self.request, name, status, damage=history.damage, **context)


def _begin(request: Request) -> _Visit:
    return _Visit(request, load_project(request.app.state.config, offline=True))


Visit = Annotated[_Visit, Depends(_begin)]
