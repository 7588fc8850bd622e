"""Check that the model has the columns that its baseline has, and that all could be counted."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from psi_jobs.checks.evidence import Evidence
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, rows_in
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import ASK_ENGINEER, AlertKey, Gap, Kind, Policy, Problem, Scope

_REFIT = "refit the baseline (psi-jobs baseline refit)"


class Kinds(Kind):
    """The problems that this check finds."""

    DROPPED = (
        "column_dropped",
        Policy(
            "Column dropped",
            Scope.COVERAGE,
            "Find out whether the model still gets this input. "
            f"{ASK_ENGINEER} restore or exclude it.",
            gap=Gap.FEATURE,
        ),
    )
    RETYPED = (
        "column_retyped",
        Policy(
            "Column retyped",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} restore its type, or to {_REFIT}.",
            gap=Gap.FEATURE,
        ),
    )
    UNREADABLE = (
        "numbers_unreadable",
        Policy(
            "Numbers not readable",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} convert it in the model's query, or to exclude it.",
        ),
    )
    NEW = (
        "new_column",
        Policy(
            "New column",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} exclude it, or to {_REFIT}.",
            only_casts_doubt=True,
        ),
    )


class ColumnMatch(NamedTuple):
    """How a baseline's features line up with the columns that the warehouse has now."""

    countable: dict[str, Feature]  # each has its column's name and type of today
    problems: list[Problem]


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    observed, day = evidence.observed, evidence.period.end
    match = match_columns(evidence.model, evidence.baseline, observed.columns)
    yield from match.problems
    newest = evidence.newest[WHOLE]
    for name in match.countable if newest.rows else ():
        if not rows_in(newest.features.get(name)):
            message = f"{name} has no values logged {evidence.when}."
            yield Problem(AlertKey(Kinds.DROPPED, name), message)
    if day in observed.counting_problems:
        yield observed.counting_problems[day]


def match_columns(
    model: Model, baseline: Baseline, columns: Mapping[str, ColumnType]
) -> ColumnMatch:
    monitored = model.monitored(baseline.features)
    if not columns:  # a long layout with no rows to name its features
        return ColumnMatch(monitored, [])
    countable, problems, matched = {}, [], set()
    for name, feature in monitored.items():
        column = find_name(name, columns)
        matched.add(column)
        if not column:
            message = f"{name} is no longer there, so it was not checked."
            problems.append(Problem(AlertKey(Kinds.DROPPED, name), message))
        elif (column, columns[column]) == (name, feature.type):
            countable[name] = feature
        elif _can_count(feature, columns[column]):
            countable[name] = _as_held(feature, column, columns[column])
        else:
            change = f"now holds {columns[column]}, not {feature.type}"
            message = f"{name} {change}, so it was not checked."
            problems.append(Problem(AlertKey(Kinds.RETYPED, name), message))
    if baseline.is_documented:  # its file says which features to monitor, so no column is new
        return ColumnMatch(countable, problems)
    for name, holds in columns.items():
        known_as = baseline.unmonitored.get(name)
        if name in matched or not model.monitors(name) or known_as is ColumnType.IDENTIFIER:
            continue
        if known_as is ColumnType.FORMATTED_TEXT and holds is ColumnType.TEXT:
            message = f"{name} holds {known_as}, such as 1,250.00, so it was not checked."
            problems.append(Problem(AlertKey(Kinds.UNREADABLE, name), message))
        elif holds.can_be_feature and not (known_as and holds is ColumnType.EMPTY):
            message = f"{name} is not in the baseline, so it is not monitored."
            problems.append(Problem(AlertKey(Kinds.NEW, name), message))
    return ColumnMatch(countable, problems)


def _can_count(feature: Feature, holds: ColumnType) -> bool:
    is_plain_number = feature.bins and feature.type is not ColumnType.NUMERIC_TEXT
    return holds.compares_with(ColumnType.DOUBLE if is_plain_number else feature.type)


def _as_held(feature: Feature, column: str, holds: ColumnType) -> Feature:
    """A column that has become a REAL since the baseline is compared in single precision."""
    if holds is ColumnType.REAL and feature.type is not holds:
        feature = replace(feature, precision=replace(feature.precision, is_single=True))
    return replace(feature, name=column, type=feature.type if holds is ColumnType.EMPTY else holds)
