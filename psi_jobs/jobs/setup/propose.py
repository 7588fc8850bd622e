"""Propose a model's settings from a first look at its table."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Cadence, Period
from psi_jobs.errors import UsageError
from psi_jobs.jobs.setup.timing import Timing, propose_timing
from psi_jobs.screening.column_names import (
    has_word,
    names_a_score,
    names_an_outcome,
    names_only_a_score,
)
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.screening.people import Numbers, holds_people, judge_numbers
from psi_jobs.warehouse.count_outcomes import SPELLINGS as OUTCOME_SPELLINGS
from psi_jobs.warehouse.day_filter import ISO_TIME
from psi_jobs.warehouse.profile import some_values
from psi_jobs.warehouse.source import Source

SENTINELS = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999, 999999)
_IDENTIFIER = "id|uuid|guid|key|ref|reference|no|number"
_CODE = "id|code|cd|type|mcc|sic|naics|zip|postcode|branch|category|class|status|segment|channel"
FEW_CLASSES = 5

Sample = dict[str, list[Any]]  # some values of each column, without the NULLs


class Stated(NamedTuple):
    """What the user said of a model. The rest is guessed."""

    table: str
    name: str | None = None
    time_column: str | None = None
    timezone: str | None = None
    cadence: Cadence | None = None
    score: str | None = None
    outcome: str | None = None


@dataclass
class Proposal:
    """The settings that `init` suggests for a table, and what it noticed about the columns."""

    timing: Timing
    score: str | None = None
    outcome: str | None = None
    matures_days: int = 60
    labels: list[str] = field(default_factory=list)  # the columns that could be the outcome
    exclude: dict[str, str] = field(default_factory=dict)  # and why
    sentinels: dict[str, list[int]] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    numeric_text: list[str] = field(default_factory=list)
    unmonitored: dict[str, ColumnType] = field(default_factory=dict)
    features: int = 0


def propose(untimed: Source, stated: Stated, yesterday: date) -> Proposal:
    timing = propose_timing(untimed, stated.time_column, stated.cadence, yesterday)
    source, proposal = timing.of(untimed), Proposal(timing)
    columns = source.features(None)
    proposal.unmonitored = {name: kind for name, kind in columns.items() if not kind.can_be_feature}
    names = [name for name in columns if name not in proposal.unmonitored]
    if not names:
        raise UsageError("The table has no column that can be a feature.")
    late_days = max(timing.calendar.period(timing.span.end).length, timing.span.length // 3)
    early = some_values(source, names, timing.baseline)
    late = some_values(source, names, Period.ending(timing.span.end, late_days))
    sample = {name: early[name] + late[name] for name in names}

    score = _stated_column(source, sample, stated.score, "score")
    outcome = _stated_column(source, sample, stated.outcome, "outcome")
    guessed = [name for name in names if names_an_outcome(name) and _is_yes_or_no(sample[name])]
    proposal.labels = [n for n in dict.fromkeys([outcome, *guessed]) if n and n != score]
    for name in names:
        if name not in proposal.labels:
            _classify(proposal, name, columns[name], sample[name])
    proposal.score = score or _likeliest_score(proposal, columns, sample)
    if score:
        proposal.exclude.pop(score, None)
    if outcome:
        _refuse_unfit_outcome(outcome, sample[outcome], proposal.score)
    if proposal.score and proposal.labels:
        proposal.outcome = proposal.labels[0]
    for name in proposal.labels:
        if name != proposal.outcome:
            proposal.exclude[name] = "looks like an outcome, which is no input of the model"
    proposal.features = len(names) - len(proposal.exclude) - bool(proposal.outcome)
    return proposal


def _stated_column(source: Source, sample: Sample, name: str | None, key: str) -> str | None:
    found = source.find(name, key) if name else None
    if found and found not in sample:
        is_time = found == source.settings.time_column
        why = "is the time column" if is_time else f"holds {source.columns[found]}"
        raise UsageError(f"--{key}: {found!r} {why}, so it cannot be the {key}.")
    return found


def _refuse_unfit_outcome(name: str, values: list[Any], score: str | None) -> None:
    if score in (None, name):
        raise UsageError("--outcome needs another column as the score. Name it with --score.")
    if not _is_yes_or_no(values):
        raise UsageError(f"--outcome: {name!r} holds other values than yes, no and NULL.")


def _is_yes_or_no(values: list[Any]) -> bool:
    return all(
        value in (0, 1) or str(value).strip().lower() in OUTCOME_SPELLINGS for value in set(values)
    )


def _likeliest_score(
    proposal: Proposal, columns: dict[str, ColumnType], sample: Sample
) -> str | None:
    """A column with few values is a predicted class, and `credit_score` may well be an input."""
    scores = [
        name
        for name, values in sample.items()
        if names_a_score(name)
        and (columns[name].is_number or name in proposal.numeric_text)
        and name not in (*proposal.exclude, *proposal.labels)
        and not (values and _is_yes_or_no(values))
    ]
    return max(
        scores,
        key=lambda n: (len(set(sample[n])) > FEW_CLASSES, names_only_a_score(n)),
        default=None,
    )


def _classify(proposal: Proposal, name: str, holds: ColumnType, values: list[Any]) -> None:
    counts = Counter(values)
    levels = Counter(map(str, values))
    is_varied = len(counts) > min(200, len(values) / 5)
    is_text = holds is ColumnType.TEXT
    if holds in (ColumnType.MONEY, ColumnType.DURATION):
        return
    numbers = {value for value in counts if not isinstance(value, str | bytes) and value == value}
    if name in proposal.timing.other_times or (
        is_text and values and ISO_TIME.fullmatch(str(values[0]))
    ):
        proposal.exclude[name] = "a date, which would drift every day"
    elif is_text and what_text_holds(name, levels, len(values), levels) is ColumnType.NUMERIC_TEXT:
        proposal.numeric_text.append(name)
    elif is_varied and has_word(name, _IDENTIFIER, last_only=True):
        proposal.exclude[name] = "looks like an identifier"
    elif (is_text and holds_people(name, levels, len(values))) or (
        holds.is_number and judge_numbers(name, list(map(float, numbers))) is Numbers.IDENTIFIERS
    ):
        proposal.exclude[name] = "looks like people or accounts"
    elif holds is ColumnType.INTEGER and len(counts) > 2 and has_word(name, _CODE, last_only=True):
        proposal.codes.append(name)
    elif holds.is_number:
        ordinary = [float(value) for value in numbers - set(SENTINELS)]

        def stands_apart(code: int) -> bool:
            if not ordinary:
                return abs(code) >= 99
            is_outside = min(ordinary) >= 0 if code < 0 else code > 1.5 * max(ordinary)
            is_spike = abs(code) >= 999 and counts[code] > max(10, len(values) / 100)
            return (is_outside and len(ordinary) > 2) or is_spike

        if found := [code for code in SENTINELS if code in numbers and stands_apart(code)]:
            proposal.sentinels[name] = found
