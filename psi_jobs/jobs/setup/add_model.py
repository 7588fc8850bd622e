"""Add a model's lines to a `psi.yml` that people have written, and change nothing else in it."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import yaml

from psi_jobs.config.document import VARIABLE, Document
from psi_jobs.config.load import load_project
from psi_jobs.errors import ConfigError, UsageError

BOM = "\ufeff"
_AFTER_A_BREAK = re.compile("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")  # as YAML counts lines


class Indentation(NamedTuple):
    """How a file sets out its models. The defaults are those of a file that `init` writes."""

    dash: str = "  - "  # all that stands before a model's first key
    nested: str = "  "  # from a key to the keys beneath it
    listed: str = "  "  # from a key to the dashes beneath it


def add_model(config: Path, render: Callable[[Indentation], str]) -> None:
    """Replace the file only once the new text is valid, and says all that the old text did."""
    old = config.read_bytes().decode("utf-8")
    newline = found[0] if (found := re.search(r"\r\n|\n|\r", old)) else "\n"
    if not old.endswith(("\n", "\r")):
        old += newline
    bom = BOM if old.startswith(BOM) else ""
    old = old.removeprefix(BOM)
    try:
        new = _with_model(old, render, newline)
        if _without_models_from(-1, config, new) != _without_models_from(None, config, old):
            raise ConfigError("New lines at the end of `models` would change what it says now.")
        _replace(config, (bom + new).encode("utf-8"))
    except (ConfigError, OSError) as error:
        why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        raise UsageError(
            f"{config} was not changed. {why}\nTo add the model yourself, start from this:\n\n"
            f"{render(Indentation())}"
        ) from None


def _with_model(text: str, render: Callable[[Indentation], str], newline: str) -> str:
    # A variable's braces would end a flow mapping. Letters keep everything in its column.
    plain = VARIABLE.sub(lambda found: "x" * len(found[0]), text)
    root: Any = yaml.compose(plain, yaml.CBaseLoader)
    models = next((value for key, value in root.value if key.value == "models"), None)
    if root.flow_style or (models and models.value and getattr(models, "flow_style", False)):
        raise ConfigError(
            "It is JSON, or has its models between brackets, and not on lines of `- `."
        )
    lines, margin = _AFTER_A_BREAK.split(text), " " * root.start_mark.column
    indentation, opening = Indentation(f"{margin}  - "), ""
    if models is None:
        at, opening = root.end_mark.line, f"{margin}models:\n"
    elif models.value and isinstance(models, yaml.SequenceNode):
        indentation = _indentation_of(lines[models.start_mark.line :], margin)
        at, opening = _end_of_list(lines, models.end_mark.line, margin), "\n"
    else:  # nothing, `null` or `[]`
        start, end = models.start_mark, models.end_mark
        lines[start.line : end.line + 1] = [
            lines[start.line][: start.column] + lines[end.line][end.column :]
        ]
        at = start.line + 1
    lines.insert(at, (opening + render(indentation)).replace("\n", newline))
    return "".join(lines)


def _indentation_of(lines: list[str], margin: str) -> Indentation:
    first = next(filter(None, (re.match(r"( *)-( +(?=[^\s#]))?", line) for line in lines)))
    listed = first[1].removeprefix(margin)
    return Indentation(f"{first[1]}-{first[2] or ' '}", listed or "  ", listed)


def _end_of_list(lines: list[str], next_key: int, margin: str) -> int:
    """An indented comment stays with the last model, and any other with the key that follows."""
    at = next_key
    while re.fullmatch(rf"\s*|{margin}#(?! {{2}}).*\s*", lines[at - 1]):
        at -= 1
    return at


def _without_models_from(position: int | None, config: Path, text: str) -> dict[str, Any]:
    values: dict[str, Any] = Document(config, offline=True).parse(text)
    return values | {"models": (values.get("models") or [])[:position]}


def _replace(config: Path, content: bytes) -> None:
    target = config.resolve()  # a link stays a link
    if not os.access(target, os.W_OK):
        raise ConfigError("It is read-only.")
    with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        draft = Path(file.name)
    try:
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        load_project(draft, offline=True)
        draft.replace(target)
    except ConfigError as error:
        mistakes = re.sub(rf"{re.escape(str(draft))}:\d+: ", "", str(error))
        raise ConfigError(f"With the new model it would not be valid: {mistakes}") from None
    finally:
        draft.unlink(missing_ok=True)
