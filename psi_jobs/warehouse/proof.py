"""Count a few hard values on the user's own engine, and compare its answers with NumPy's.

The values are constants in the query, so nothing is written. They go through the code that a night
uses, from finding their types to decoding the counts.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa

from psi_jobs.domain.bins import just_above
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.stats.cells import count_values
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.count_levels import count_levels
from psi_jobs.warehouse.counting import rows_by_day
from psi_jobs.warehouse.grouping import Grouping, NumericColumn
from psi_jobs.warehouse.layouts import open_source
from psi_jobs.warehouse.source import Source, SourceSettings
from psi_jobs.warehouse.sql import Expression, Snippet, Sql, integer

COLUMN = "psi_x"
NUMBERS = (-1e300, -1.5, 0.0, 0.1, just_above(0.1), 0.7, 123456789.12345679, 1e300, None)
CUTS = (0.0, 0.1, just_above(0.1), 0.7, 123456789.12345679)
SINGLES = (0.1, 0.5, 0.7, 0.7, 0.9)
LEVELS = ("CN", "CN", "cn", "CN ", "it's", "a\\b", "100%", None)
WEIGHTS = (0, 1, 1, 2**24 + 1, 2**31, 2**31)  # too fine for single precision, too many for 32 bits
# No server runs on this clock, so one that cuts days by its own cannot be right by chance.
ZONE = "America/St_Johns"
CLOCK_CHANGE = Period(date(2026, 3, 7), date(2026, 3, 9))

proved: set[tuple[str, bool, bool]] = set()  # by this process, so that many models need one proof


class Case(NamedTuple):
    name: str
    values: Sequence[Expression]
    differences: Callable[[Source], Iterator[str]]
    may_be_lacking: bool = False  # an engine that cannot even spell them holds no such values
    weight: str | None = None

    def query(self, sql: Sql) -> str:
        rows = (sql.constants(value.label(COLUMN)) for value in self.values)
        return sql.render(sa.union_all(*rows))


def prove(source: Source, configured: str) -> None:
    """Refuse the source's warehouse if any answer differs. `configured` is its URL in psi.yml."""
    warehouse = source.warehouse
    holds = source.columns.get(find_name(source.settings.time_column, source.columns) or "")
    has_time_of_day = holds in (ColumnType.TIMESTAMP, ColumnType.ZONED)
    needs = has_time_of_day, bool(source.settings.weight)
    if (configured, *needs) in proved:
        return
    differences = [
        f"{case.name}: {difference}"
        for case in cases(warehouse.sql, *needs)
        for difference in _differences(warehouse, case)
    ]
    if differences:
        raise PsiError(
            Failure.ENGINE_DIFFERS,
            f"This {warehouse.connection.dialect.name} warehouse is refused, as it does not count "
            f"some test values as NumPy does. {' '.join(differences)}",
        )
    proved.add((configured, *needs))


def cases(sql: Sql, has_time_of_day: bool, has_weights: bool) -> Iterator[Case]:
    engine = sql.engine
    numbers = [sa.null() if x is None else sql.double(sql.number(x)) for x in NUMBERS]
    yield Case("Numbers", numbers, partial(_counted_as, NUMBERS))
    if engine.not_finite:
        values = [sql.double(sa.literal(text)) for text in (*engine.not_finite, "0.5")]
        expected = (math.nan, math.inf, -math.inf, 0.5)
        yield Case("NaN and infinity", values, partial(_counted_as, expected), engine.is_unlisted)
    if engine.single:
        values = [Snippet(engine.single, sql.number(x)) for x in SINGLES]
        yield Case("Single precision", values, _singles, engine.is_unlisted)
    texts = [sa.null() if text is None else sa.literal(text, sa.Unicode) for text in LEVELS]
    yield Case("Levels that differ in case or a trailing space", texts, _levels)
    if has_time_of_day or not engine.is_unlisted:
        instants = (engine.zoned.format(f"{moment:%Y-%m-%d %H:%M:%S}") for moment in _instants())
        yield Case("Instants across a clock change", list(map(sa.literal_column, instants)), _days)
    if has_weights:
        yield Case("Weights", list(map(integer, WEIGHTS)), _weights, weight=COLUMN)


def _differences(warehouse: Warehouse, case: Case) -> list[str]:
    sql, source = warehouse.sql, None
    # An engine with no literal for an instant is set to UTC, in which it also reads its own.
    stored_zone = "UTC" if sql.engine.zoned == sql.engine.timestamp else None
    settings = SourceSettings(
        "", None, case.query(sql), COLUMN, ZONE, stored_zone, weight=case.weight
    )
    try:
        source = open_source(warehouse, settings, lambda _, why: PsiError(Failure.USAGE, why))
        return list(case.differences(source))
    except PsiError as error:
        if error.kind.policy.is_transient:
            raise
        return [] if case.may_be_lacking and not source else [str(error)]
    finally:
        warehouse.connection.rollback()


def _cells(source: Source, cuts: Sequence[float]) -> list[int]:
    grouping = Grouping(source, None)
    cells = source.count_numbers(grouping, [NumericColumn(_column_of(source), cuts)])
    return [int(count) for counts in cells.values() for count in counts[1:]]


def _rows_by_level(source: Source, holds: ColumnType) -> dict[str | None, int]:
    grouping = Grouping(source, None)
    (by_group,) = count_levels(grouping, {_column_of(source): holds}).values()
    return dict(by_group[0,].levels)


def _column_of(source: Source) -> str:
    return source.find(COLUMN, "features")


def _counted_as(values: Sequence[float | None], source: Source) -> Iterator[str]:
    doubles, warehouse = np.array(values, np.float64), source.warehouse
    yield from _unless_equal("counted", _cells(source, CUTS), count_values(doubles, CUTS))
    query = source.select_values([_column_of(source)], None)
    fetched = [x for (piece,) in warehouse.engine.column_pieces(warehouse, query) for x in piece]
    finite = (sorted(float(x) for x in side if math.isfinite(x)) for side in (fetched, doubles))
    yield from _unless_equal("gave", *finite)


def _singles(source: Source) -> Iterator[str]:
    """A 0.7 in single precision is 0.699999988, and must still count as being at 0.7."""
    precision, cuts = source.precision_of(_column_of(source)), (0.1, 0.7, 0.9)
    found = _cells(source, [precision.bounds(cut)[0] for cut in cuts])
    return _unless_equal("counted", found, count_values(np.array(SINGLES), cuts))


def _levels(source: Source) -> Iterator[str]:
    return _unless_equal("counted", _rows_by_level(source, ColumnType.TEXT), dict(Counter(LEVELS)))


def _weights(source: Source) -> Iterator[str]:
    """Each value is its own weight."""
    cuts = (2.0, 2.0**25)
    expected = np.bincount(np.searchsorted(cuts, WEIGHTS), WEIGHTS).astype(np.int64).tolist()
    yield from _unless_equal("counted", _cells(source, cuts), [*expected, 0])
    levels = {str(weight): weight * WEIGHTS.count(weight) for weight in WEIGHTS if weight}
    yield from _unless_equal("counted", _rows_by_level(source, ColumnType.INTEGER), levels)


def _instants() -> list[datetime]:
    """Two midnights, and the seconds before each. The day between them has 23 hours."""
    days = CLOCK_CHANGE.days()[1:]
    midnights = (datetime.combine(d, time(), ZoneInfo(ZONE)).astimezone(UTC) for d in days)
    return [one - timedelta(seconds=early) for one in midnights for early in (0, 1, 2)]


def _days(source: Source) -> Iterator[str]:
    days = Counter(moment.astimezone(ZoneInfo(ZONE)).date() for moment in _instants())
    expected = [days[day] for day in CLOCK_CHANGE.days()]
    found = list(rows_by_day(source, CLOCK_CHANGE).values())
    return _unless_equal("gave three days these rows:", found, expected)


def _unless_equal(did: str, found: Any, expected: Any) -> Iterator[str]:
    if found != expected:
        yield f"it {did} {found}, and not {expected}."
