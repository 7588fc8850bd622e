"""Jinja, set up so that users' text stays text and a team's own templates come first."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from psi_jobs.config.project import RuntimeSettings
from psi_jobs.errors import ConfigError
from psi_jobs.phrases import listing, one_line, plural, psi_text, short_day, suggestion
from psi_jobs.report.psi_chart import chart_of_days
from psi_jobs.version import VERSION

BUILTIN = "builtin"
LONGEST_NAME = 80


def _psi(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else psi_text(value, digits)


def _yaml(value: Any) -> str:
    text = str(value)
    is_plain = text.replace(".", "_").isidentifier() and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


@cache
def environment(own_templates: Path | None = None) -> jinja2.Environment:
    ours = jinja2.PackageLoader("psi_jobs.templates", "")
    loaders: list[jinja2.BaseLoader] = [ours, jinja2.PrefixLoader({BUILTIN: ours})]
    if own_templates:
        loaders.insert(0, jinja2.FileSystemLoader(own_templates, encoding="utf-8-sig"))
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=lambda name: name is None or not name.endswith((".txt.j2", ".yml.j2", ".py.j2")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"psi-jobs-{VERSION}-%s.cache"),
    )
    made.filters |= {
        "psi": _psi,
        "share": lambda share: "<0.1%" if 0 < share < 0.001 else f"{share:.1%}",
        "plural": plural,
        "listing": listing,
        "day": short_day,
        "yaml": _yaml,
        "commas": "{:,}".format,
        "name": lambda text: one_line(str(text), LONGEST_NAME),
        "line": lambda text, longest=600: one_line(str(text), longest),
    }
    made.globals |= {"version": VERSION, "chart_of_days": chart_of_days}
    return made


def project_environment(settings: RuntimeSettings) -> jinja2.Environment:
    return environment(settings.path(settings.templates) if settings.templates else None)


def render_builtin(template: str, /, **context: Any) -> str:
    return environment().get_template(template).render(context)


def check_templates(settings: RuntimeSettings) -> None:
    """Refuse a team's templates folder that is absent, misnamed or not valid Jinja."""
    if not settings.templates:
        return
    folder, known = (
        settings.path(settings.templates),
        environment().list_templates(extensions=["j2"]),
    )
    if not folder.is_dir():
        raise ConfigError(f"The templates folder {folder} does not exist.")
    theirs = sorted(path.name for path in folder.glob("*.j2"))
    if theirs and not set(theirs) & set(known):
        hint = suggestion(theirs[0], (name for name in known if "/" not in name))
        raise ConfigError(f"No template in {folder} has the name of one of ours. {hint}")
    for name in theirs:
        try:
            project_environment(settings).get_template(name)
        except jinja2.TemplateSyntaxError as error:
            raise ConfigError(f"{folder / name}:{error.lineno}: {error.message}") from None
