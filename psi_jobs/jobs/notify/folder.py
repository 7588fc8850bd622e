"""The reports folder, and the names of the files in it."""

import io
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import IO

from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.messages import Notice
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.jobs.notify.delivery import DeliveryResult

_OUTAGE_NOTE = ".history-outage-"
_NOT_TOLD = ".not-told"  # ends the name of a list beside that note


class Edition(StrEnum):
    """Which of a night's reports a file is. Each value ends the file's name.

    A later one has a name of its own, so that the report that people read stays as it was.
    """

    NIGHTLY = ""
    OUTAGE = "-outage"
    RERUN = "-rerun"


class ReportsFolder:
    """Holds the reports. While history is out of reach, it is also our only memory."""

    def __init__(self, settings: RuntimeSettings) -> None:
        self._configured = settings.reports
        self.path = settings.path(settings.reports)

    def write(self, night: date, edition: Edition, report: Notice) -> DeliveryResult:
        """Write the report's HTML, text and CSV. A failure must not stop the email."""
        assert report.html is not None and report.attachment
        stem = self.path / f"psi-{night}{edition}"
        try:
            page = write_whole(stem.with_suffix(".html"), io.BytesIO(report.html.encode()))
            write_whole(stem.with_suffix(".txt"), io.BytesIO(report.text.encode()))
            write_whole(stem.with_suffix(".csv"), report.attachment.content)
        except OSError as error:
            message = f"The report cannot be written to {self._configured}: {error.strerror}."
            return DeliveryResult(problems=[Problem(AlertKey(Failure.REPORT), message)])
        return DeliveryResult(page)

    def has_any_report(self) -> bool:
        return any(self.path.glob("psi-*.html"))

    def has_report_after(self, night: date) -> bool:
        names = (path.name.removeprefix("psi-") for path in self.path.glob("psi-2*.html"))
        return any(name[: len("YYYY-MM-DD")] > str(night) for name in names)

    def nights_reported(self) -> list[date]:
        """Return the nights whose own report is here, and not only a rerun's or an outage's."""
        return sorted(_dated(self.path.glob("psi-????-??-??.html"), "psi-", ".html"))

    def outage_notes(self) -> dict[date, str]:
        """Return what readers were told on each night that history could not record."""
        notes = {}
        for night in sorted(_dated(self.path.glob(f"{_OUTAGE_NOTE}*"), _OUTAGE_NOTE, "")):
            with suppress(OSError):
                notes[night] = self._note(night).read_text("utf-8", errors="replace")
        return notes

    def has_outage_note(self, night: date) -> bool:
        return self._note(night).exists()

    def not_told_of_outage(self, night: date) -> list[str]:
        """Return the recipients whom the message of a night with a note has yet to reach."""
        with suppress(OSError):
            return self._note(night, _NOT_TOLD).read_text("utf-8", errors="replace").splitlines()
        return []

    def write_outage_note(self, night: date, message: str, not_told: Iterable[str] = ()) -> None:
        write_whole(self._note(night, _NOT_TOLD), io.BytesIO("\n".join(not_told).encode()))
        write_whole(self._note(night), io.BytesIO(message.encode()))

    def remove_outage_note(self, night: date) -> None:
        with suppress(OSError):  # a note that stays is not entered twice
            self._note(night).unlink()
            self._note(night, _NOT_TOLD).unlink()

    def _note(self, night: date, suffix: str = "") -> Path:
        return self.path / f"{_OUTAGE_NOTE}{night}{suffix}"


def _dated(files: Iterable[Path], prefix: str, suffix: str) -> Iterator[date]:
    for file in files:
        with suppress(ValueError):
            yield date.fromisoformat(file.name.removeprefix(prefix).removesuffix(suffix))


def write_whole(path: Path, content: IO[bytes]) -> Path:
    """Write a file so that a reader finds all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.partial")
    content.seek(0)
    with unfinished.open("wb") as file:
        shutil.copyfileobj(content, file)
    return unfinished.replace(path)
