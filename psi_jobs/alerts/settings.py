"""Notice when someone edits the configuration, and whether that could make the monitor quieter."""

from collections.abc import Iterator, Mapping
from datetime import date
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from psi_jobs.alerts.records import Change, Event
from psi_jobs.config.model import Model
from psi_jobs.config.record import default_of, model_record
from psi_jobs.phrases import listing

Settings = Mapping[str, Any]
Changes = dict[str, tuple[Any, Any]]  # each key's value before and after

# An edit of any other key is news.
HARMLESS = (
    *("importance.*", "airflow_url", "history", "reports", "retries", "retry_minutes"),
    *("task_timeout_minutes", "query_timeout_seconds", "pool", "email.from"),
    *("email.smtp.security", "email.smtp.ca_file", "email.smtp.timeout_seconds"),
    *("site_url", "owner", "tier"),
)
_HARMLESS_TO_ADD = ("email.every_night", "email.smtp.*")
_CHANGES_NO_RESULT = ("email.*", "*schedule", "assets", "overdue_hours", "template*", "show_values")
# What was in force on the nights of release 1.0, which had no such settings.
_BEFORE_THEY_WERE_RECORDED: dict[str, Any] = {
    "alert_on": "breach",
    "holidays": [],
    "volume_tolerance": None,
}
NAMED = 20  # in one sentence


class Edit(NamedTuple):
    """One difference between two nights' settings."""

    sentence: str
    changes: Changes
    is_harmless: bool = False
    may_silence: bool = True  # an alert that goes quiet after it is superseded, and not resolved
    feature: str | None = None  # the only one that it concerns, in folded case
    former_readers: Mapping[str, list[str]] | None = None  # by channel


def recorded_settings(model: Model) -> dict[str, Any]:
    """Return a model's own part of the settings that each night stores for the next one."""

    def rules_of(feature: str | None) -> dict[str, Any]:
        alert_on = "breach" if model.alerts_on_breach(feature) else "unusual"
        return model.rules(feature)._asdict() | {"alert_on": alert_on}

    overridden = {name.casefold(): rules_of(name) for name in model.overrides}
    usual = rules_of(None)
    return {
        "rules": usual,
        "overrides": {name: rules for name, rules in overridden.items() if rules != usual},
        "exclude": sorted(name.casefold() for name in model.exclude),
        "features": sorted(name.casefold() for name in model.features),
        "holidays": sorted(model.holidays),
        "volume_tolerance": model.volume_tolerance,
        "model": model_record(model),
    }


def find_edits(before: Settings, after: Settings) -> Iterator[Edit]:
    """Compare two sets of recorded settings. What the earlier one did not record is skipped."""
    yield from _edits_of_rules(before, after)
    if changes := _differences(before, {k: after[k] for k in ("holidays", "volume_tolerance")}):
        yield Edit(f"What counts as usual changed: {_in_words(changes)}.", changes)
    yield from _edits_of_features(before, after)
    for part in ("model", "project"):
        if part in before and part in after:
            yield from _other_edits(before[part], after[part])
    if "readers" in before and "readers" in after:
        yield from _edits_of_readers(before["readers"], after["readers"])


def removal_of(model: str, last: Settings) -> Edit:
    sentence = f"{model} is no longer in the configuration, and is not monitored."
    return Edit(sentence, {"name": (model, None)}, former_readers=readers_in(last))


def edit_event(edit: Edit, model: str, night: date, file: Mapping[str, Any]) -> Event:
    """`file` says which version of the configuration has the edit."""
    details = {"changes": edit.changes, "file": file}
    if edit.former_readers:
        details["former_readers"] = edit.former_readers
    kind = Change.UPKEEP if edit.is_harmless else Change.SETTINGS
    author = file.get("author") if file.get("is_committed") else None
    return Event(model, night, kind, edit.sentence, actor=author, details=details)


def readers_in(settings: Settings) -> dict[str, list[str]]:
    """Return, by channel, everyone who read about the model, even if only while it was critical."""
    readers = settings.get("readers", {})
    return {channel: [*of["to"], *of["critical_to"]] for channel, of in readers.items()}


def _differences(old: Settings, new: Settings) -> Changes:
    old = {**_BEFORE_THEY_WERE_RECORDED, **old}
    return {key: (old[key], new[key]) for key in new if key in old and old[key] != new[key]}


def _in_words(changes: Changes) -> str:
    def one(key: str, old: Any, new: Any) -> str:
        # A query may list customers.
        return f"the {key}" if key.endswith("query") else f"{key} from {old} to {new}"

    return listing([one(key, *values) for key, values in changes.items()], NAMED)


def _edits_of_rules(before: Settings, after: Settings) -> Iterator[Edit]:
    of_the_model = _differences(before["rules"], after["rules"])
    if of_the_model:
        yield Edit(f"Thresholds and rules changed: {_in_words(of_the_model)}.", of_the_model)
    for name in sorted(before["overrides"].keys() | after["overrides"].keys()):
        found = _differences(*(s["overrides"].get(name, s["rules"]) for s in (before, after)))
        # What only followed the model's own setting has been said already.
        of_the_feature = {key: pair for key, pair in found.items() if pair != of_the_model.get(key)}
        if of_the_feature:
            sentence = f"Thresholds and rules of {name} changed: {_in_words(of_the_feature)}."
            changes = {f"overrides.{name}.{key}": pair for key, pair in of_the_feature.items()}
            yield Edit(sentence, changes, feature=name)


def _edits_of_features(before: Settings, after: Settings) -> Iterator[Edit]:
    changes = _differences(before, {key: after[key] for key in ("exclude", "features")})
    dropped = {*after["exclude"]} - {*before["exclude"]}
    sentences = []
    if after["features"]:
        dropped |= {*before["features"]} - {*after["features"]}
        if not before["features"]:
            only = listing(after["features"], NAMED)
            sentences.append(f"Only these features are now monitored: {only}.")
    if dropped:
        sentences.append(f"No longer monitored: {listing(sorted(dropped), NAMED)}.")
    if changes:
        sentence = " ".join(sentences) or f"More is monitored: {_in_words(changes)}."
        yield Edit(sentence, changes, is_harmless=not sentences, may_silence=False)


def _other_edits(before: Settings, after: Settings) -> Iterator[Edit]:
    news: Changes = {}
    harmless: Changes = {}
    for key in sorted(before.keys() | after.keys()):
        old, new = (side.get(key, default_of(key)) for side in (before, after))
        if old != new:
            is_harmless = _is_in(key, HARMLESS) or (old is None and _is_in(key, _HARMLESS_TO_ADD))
            (harmless if is_harmless else news)[key] = old, new
    if news:
        may_silence = not all(_is_in(key, _CHANGES_NO_RESULT) for key in news)
        yield Edit(f"Settings changed: {_in_words(news)}.", news, may_silence=may_silence)
    if harmless:
        sentence = f"Settings changed: {_in_words(harmless)}."
        yield Edit(sentence, harmless, is_harmless=True, may_silence=False)


def _edits_of_readers(before: Settings, after: Settings) -> Iterator[Edit]:
    nobody: dict[str, list[str]] = {"to": [], "critical_to": []}
    for channel in sorted(before.keys() | after.keys()):
        old, new = before.get(channel, nobody), after.get(channel, nobody)
        removed = [
            *_absent_from(new["to"], old["to"]),
            *_absent_from([*new["to"], *new["critical_to"]], old["critical_to"]),
        ]
        added = [*_absent_from(old["to"], new["to"])]
        added += _absent_from([*old["to"], *old["critical_to"]], new["critical_to"])
        named = {"Readers removed": removed, "Readers added": added}
        sentence = " ".join(f"{what}: {listing(who, NAMED)}." for what, who in named.items() if who)
        if sentence:
            changes: Changes = {f"{channel}.readers": (old, new)}
            former = {channel: removed} if removed else None
            yield Edit(
                sentence, changes, is_harmless=not removed, may_silence=False, former_readers=former
            )


def _absent_from(others: list[str], readers: list[str]) -> list[str]:
    known = set(map(str.lower, others))
    return [reader for reader in readers if reader.lower() not in known]


def _is_in(key: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)
