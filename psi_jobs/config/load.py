"""Find the configuration, validate it, and word its mistakes."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from psi_jobs.config.document import Document, KeyPath
from psi_jobs.config.fields import Mistake
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project, RuntimeSettings
from psi_jobs.errors import ConfigError

MISTAKES_SHOWN = 10
_WORDING = {
    "missing": "is required. Add it.",
    "model_type": "should hold keys and values, indented beneath it.",
    "dict_type": "should hold keys and values, such as {name: value}.",
    "list_type": "should be a list, such as [a, b], or lines that start with '- '.",
    "string_type": "should be one piece of text.",
    "float_parsing": "should be a number, such as 0.25, with a point and no unit.",
    "int_parsing": "should be a whole number, with no unit.",
}


def config_path(given: Path | None = None) -> Path:
    return given or Path(os.environ.get("PSI_JOBS_CONFIG") or "psi.yml")


def load_project(path: Path | None = None, offline: bool = False) -> Project:
    """Read and validate the file. With `offline`, only history's variables need be set."""
    document = Document(config_path(path), offline)
    values = document.parse(document.read())
    Model.model_rebuild()  # so that the project's schema reuses it, and it is not built twice
    try:
        project = Project.model_validate(values)
    except ValidationError as error:
        mistakes = mistakes_in(error, document.has)
        lines = [document.describe(key, message) for key, message in mistakes.items()]
        raise ConfigError("\n".join(lines[:MISTAKES_SHOWN])) from None
    project._document = document
    return project


def load_valid_sections(path: Path | None = None) -> tuple[RuntimeSettings, set[str]]:
    """Return the top-level sections that are valid alone, and the names of those that are not.

    A typo in one model must not remove the schedule, or the means to say that it is broken.
    """
    document = Document(config_path(path))
    values: dict[str, Any] = {}
    broken: set[str] = set()
    for name, read in _sections(document):
        if name in RuntimeSettings.model_fields:
            try:
                section = {name: read()}
                RuntimeSettings.model_validate(section)
                values |= section
            except ConfigError, ValidationError:
                broken.add(name)
    settings = RuntimeSettings.model_validate(values)
    settings._document = document
    return settings, broken


def _sections(document: Document) -> list[tuple[str, Callable[[], Any]]]:
    """Where the file as a whole is not YAML, each top-level key's lines are read by themselves."""
    try:
        text = document.read()
    except ConfigError:
        return []
    with suppress(ConfigError):
        return list(document.parse_sections(text))

    def read(name: str, lines: str) -> Any:
        # In JSON, a comma follows each value but the last, and the closing brace follows that.
        parsed = document.parse(re.sub(r",\s*\Z|(?m:^\}\s*\Z)", "", lines))
        return parsed.get(name) if isinstance(parsed, dict) else None

    keys = list(re.finditer(r"""(?m)^( *)["']?(\w+)["']? *:""", text))
    top = [key for key in keys if len(key[1]) <= len(keys[0][1])]
    ends = [*(key.start() for key in top[1:]), len(text)]
    return [
        (key[2], partial(read, key[2], text[key.start() : end]))
        for key, end in zip(top, ends, strict=False)
    ]


def mistakes_in(error: ValidationError, was_given: Callable[[KeyPath], bool]) -> dict[KeyPath, str]:
    """Return the wording of the first mistake under each key."""
    mistakes: dict[KeyPath, str] = {}
    for detail in error.errors():
        mistakes.setdefault(*_place_and_wording(was_given, detail))
    return mistakes


def _place_and_wording(
    was_given: Callable[[KeyPath], bool], detail: ErrorDetails
) -> tuple[KeyPath, str]:
    key: KeyPath = ()
    for part in detail["loc"]:
        # pydantic adds the names of a union's branches, which the file does not have.
        if was_given((*key, part)) or detail["type"] == "missing":
            key = (*key, part)
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        key = (*key, *cause.key)
    if cause:
        return key, str(cause)
    if detail["input"] is None:
        return key, "is empty. Give it a value, or remove the line."
    return key, _WORDING.get(detail["type"]) or detail["msg"].removeprefix("Input ") + "."
