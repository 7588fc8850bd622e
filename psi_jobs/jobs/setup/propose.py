"""Propose a model's settings from a first look at its table."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.screening.column_names import has_word
from psi_jobs.screening.numeric_text import what_text_holds
from psi_jobs.screening.people import Numbers, holds_people, judge_numbers
from psi_jobs.warehouse.counting import rows_by_day
from psi_jobs.warehouse.day_filter import ISO_TIME
from psi_jobs.warehouse.profile import days_spanned, some_values
from psi_jobs.warehouse.source import Source

BASELINE_DAYS = 90
DAYS_LOOKED_AT = 400
SENTINELS = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999, 999999)
_TIME_HINTS = (
    "scored",
    "event",
    "run",
    "business",
    "as of",
    "period",
    "date",
    "dt",
    "ds",
    "day",
    "time",
)
_NOT_EVENT_TIME = "birth|dob|opened|onboard\\w*|expir\\w*|updated|modified|loaded|last"
_IDENTIFIER = "id|uuid|guid|key|ref|reference|no|number"
_CODE = "id|code|cd|type|mcc|sic|naics|zip|postcode|branch|category|class|status|segment|channel"


@dataclass
class Proposal:
    """The settings that `init` suggests for a table, and what it noticed about the columns."""

    time_column: str
    other_times: list[str]
    span: Period
    baseline: Period
    window_days: int
    score: str | None = None
    exclude: dict[str, str] = field(default_factory=dict)  # and why
    sentinels: dict[str, list[int]] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    numeric_text: list[str] = field(default_factory=list)
    unmonitored: dict[str, ColumnType] = field(default_factory=dict)
    features: int = 0


def time_candidates(columns: dict[str, ColumnType]) -> list[str]:
    """List them likeliest first. Text and integers count only if they are named like a time."""

    def hint(name: str) -> int:
        hits = (at for at, word in enumerate(_TIME_HINTS) if has_word(name, word))
        return next(hits, len(_TIME_HINTS))

    temporal = [
        n
        for n, kind in columns.items()
        if kind in (ColumnType.DATE, ColumnType.TIMESTAMP, ColumnType.ZONED)
    ]
    keys = [
        n
        for n, kind in columns.items()
        if kind in (ColumnType.TEXT, ColumnType.INTEGER) and hint(n) < len(_TIME_HINTS)
    ]
    return sorted([*temporal, *keys], key=lambda n: (has_word(n, _NOT_EVENT_TIME), hint(n)))


def is_usable_time(source: Source) -> bool:
    try:
        return bool(source.day_filter)
    except PsiError as error:
        if error.kind is not Failure.USAGE:
            raise
        return False


def propose(source: Source, other_times: list[str], yesterday: date) -> Proposal:
    span = days_spanned(source)
    if span is None or span.start >= min(span.end, yesterday):
        raise UsageError(
            "The table needs rows on two complete days: a baseline, and a day to check."
        )
    span = Period(span.start, min(span.end, yesterday))
    opening = Period(span.start, min(span.end, span.start + DAYS_LOOKED_AT * DAY))
    scored = [day for day, rows in rows_by_day(source, opening).items() if rows] or [span.start]
    gaps = sorted((later - earlier).days for earlier, later in pairwise(scored))
    window = min(gaps[len(gaps) // 2], 31) if gaps else 1
    days = max(1, min(BASELINE_DAYS, (span.length - window) * 2 // 3))
    baseline = Period(span.start, span.start + (days - 1) * DAY)
    proposal = Proposal(source.settings.time_column, other_times, span, baseline, window)

    columns = source.features(None)
    proposal.unmonitored = {name: kind for name, kind in columns.items() if not kind.can_be_feature}
    names = [name for name in columns if name not in proposal.unmonitored]
    if not names:
        raise UsageError("The table has no column that can be a feature.")
    early = some_values(source, names, baseline)
    late = some_values(source, names, Period.ending(span.end, max(window, span.length // 3)))
    for name in names:
        _classify(proposal, name, columns[name], early[name] + late[name])
    monitored = [name for name in names if name not in proposal.exclude]
    scores = (
        n for n in monitored if columns[n].is_number and has_word(n, "score|probability|prediction")
    )
    proposal.score, proposal.features = next(scores, None), len(monitored)
    return proposal


def _classify(proposal: Proposal, name: str, holds: ColumnType, values: list[Any]) -> None:
    counts = Counter(values)
    levels = Counter(map(str, values))
    is_varied = len(counts) > min(200, len(values) / 5)
    is_text = holds is ColumnType.TEXT
    if holds in (ColumnType.MONEY, ColumnType.DURATION):
        return
    numbers = {value for value in counts if not isinstance(value, str | bytes) and value == value}
    if name in proposal.other_times or (
        holds is ColumnType.TEXT and values and ISO_TIME.fullmatch(str(values[0]))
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
