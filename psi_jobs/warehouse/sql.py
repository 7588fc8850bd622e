"""Small SQLAlchemy Core building blocks, spelled for one engine."""

import copy
import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.precision import EXACT, Precision
from psi_jobs.stats.cells import padded_cuts

if TYPE_CHECKING:
    from psi_jobs.warehouse.engines.base import Engine

Expression = sa.ColumnElement[Any]
Query = sa.Select[*tuple[Any, ...]]
Statement = sa.ClauseElement  # a query, or a Snippet for a command such as DESCRIBE
HASH_RANGE = 2**20
NUMBER_PATTERN = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9][0-9]?)? *$"


class Snippet(Expression):
    """One of an engine's templates around its operands. Users' text is never a template."""

    inherit_cache = False

    def __init__(self, template: str, *operands: sa.ClauseElement) -> None:
        self.template = template
        self.operands = operands


@compiles(Snippet)
def _compile_snippet(snippet: Snippet, compiler: SQLCompiler, **options: Any) -> str:
    options = {"literal_binds": options.get("literal_binds", False)}
    return snippet.template.format(
        ", ".join(compiler.process(o, **options) for o in snippet.operands)
    )


class Sql:
    """Builds expressions in one engine's spelling, and turns queries into text."""

    def __init__(self, dialect: sa.Dialect, engine: Engine) -> None:
        self.engine = engine
        # Statements carry no parameters, so no character in a name can be taken for one.
        self.dialect: Any = copy.copy(engine.compiling_with(dialect))
        self.dialect.paramstyle, self.dialect.positional = "named", False
        self.dialect.identifier_preparer = self.dialect.preparer(self.dialect)

    def render(self, query: Statement) -> str:
        return str(query.compile(dialect=self.dialect, compile_kwargs={"literal_binds": True}))

    def table(self, name: str) -> sa.FromClause:
        *schema, table = split_name(name)
        quoted = ".".join(map(self.dialect.identifier_preparer.quote, schema))
        return sa.table(table, schema=sa.quoted_name(quoted, quote=False) if schema else None)

    def spelt(self, table: str) -> str:
        """Return a table's name as it stands in a query."""
        return str(self.dialect.identifier_preparer.format_table(self.table(table)))

    def double(self, value: Expression, holds: ColumnType = ColumnType.DOUBLE) -> Expression:
        holds = ColumnType.NUMERIC_TEXT if holds is ColumnType.TEXT else holds
        return Snippet(self.engine.double_from.get(holds, self.engine.double), value)

    def reads(self, holds: ColumnType) -> bool:
        """Say whether the engine can turn values of this unusual type into doubles."""
        return holds in self.engine.double_from

    def counts_as(self, value: Expression, number: float, precision: Precision) -> Expression:
        if precision == EXACT:
            return value == self.number(number)
        low, high = precision.bounds(number)
        return sa.and_(value >= self.number(low), self.below(value, high))

    def number(self, value: float) -> Expression:
        return sa.literal_column(self.engine.number.format(double_literal(value)))

    def below(self, value: Expression, cut: float) -> Expression:
        """Spell `value < cut`. A cut just above a round number is written as `<=` that number."""
        under = math.nextafter(cut, -math.inf)
        if math.isinf(cut) or (math.isfinite(under) and len(repr(under)) < len(repr(cut))):
            return value <= self.number(under)
        return value < self.number(cut)

    def is_finite(self, value: Expression) -> Expression:
        lowest, highest = padded_cuts(())
        return sa.and_(value >= self.number(lowest), self.below(value, highest))

    def slot(self, value: Expression, cuts: Sequence[float]) -> Expression:
        """Count the padded cuts at or under the value. NULL and NaN pass them all."""
        bounds = padded_cuts(cuts)
        return binary_search(len(bounds) + 1, lambda at: self.below(value, bounds[at]), integer)

    def level(self, value: Expression, column_type: ColumnType) -> Expression:
        if column_type is ColumnType.BOOLEAN:
            truth = Snippet(f"({self.engine.truth})", value)
            value = sa.case((value.is_(None), sa.null()), (truth, "true"), else_="false")
        elif column_type in (ColumnType.REAL, ColumnType.MONEY, ColumnType.DURATION):
            value = self.double(value, column_type)
        if column_type in (ColumnType.REAL, ColumnType.DOUBLE):
            value = Snippet(self.engine.number_text, value)
        return Snippet(f"({self.engine.text})", value)

    def decoded(self, level: str | bytes) -> str:
        """Some engines compare text exactly only as bytes, and so return it as bytes."""
        if isinstance(level, str):
            return level
        return bytes(level).decode(self.engine.text_encoding, errors="replace")

    def constants(self, *entries: Expression) -> Query:
        """Select one row that comes from no table."""
        query = sa.select(*entries)
        if not self.engine.needs_from:
            return query
        return query.select_from(sa.select(integer(1).label("psi_one")).subquery("psi_one"))

    def numbered(self, count: int, names: Sequence[Expression] = ()) -> sa.Subquery:
        """Build a small table of `psi_position` from 0, with `psi_name` if names are given."""
        rows = [
            self.constants(
                integer(at).label("psi_position"),
                *([names[at].label("psi_name")] if names else []),
            )
            for at in range(count)
        ]
        return (sa.union_all(*rows) if count > 1 else rows[0]).subquery("psi_features")

    def row_hash(self, columns: Sequence[Expression]) -> Expression | None:
        if self.engine.row_hash is None or not columns:
            return None
        operands = (Snippet(self.engine.hashable, column) for column in columns)
        return sa.func.abs(Snippet(self.engine.row_hash, *operands) % integer(HASH_RANGE))


def split_name(name: str) -> list[str]:
    """Split `catalog.schema.table`, where a part that holds a dot is in double quotes."""
    parts = re.findall(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)', name)
    return [quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in parts] or [name]


def subquery(select: str) -> sa.Subquery:
    return verbatim(select).subquery("psi_source")


def verbatim(select: str) -> sa.TextualSelect:
    # The line break ends a trailing comment; the escapes keep `:word` from becoming a parameter.
    text = re.sub(r";\s*(--[^\n']*\s*)*$", "", select.strip()).replace(":", r"\:")
    return sa.text(f"{text}\n").columns()


def column(name: str) -> Expression:
    return sa.column(sa.quoted_name(name, quote=True))


def integer(value: int) -> Expression:
    return sa.literal_column(str(value), sa.Integer)


def double_literal(value: float) -> str:
    """Spell it with an exponent, which makes most engines read a double and not a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def binary_search(
    choices: int,
    is_at_most: Callable[[int], Expression],
    outcome: Callable[[int], Expression],
    first: int = 0,
) -> Expression:
    """Build a CASE that finds one of many ordered choices in log₂ tests."""
    if choices == 1:
        return outcome(first)
    lower = choices // 2
    return sa.case(
        (is_at_most(first + lower - 1), binary_search(lower, is_at_most, outcome, first)),
        else_=binary_search(choices - lower, is_at_most, outcome, first + lower),
    )


def choose(position: Expression, options: Sequence[Expression]) -> Expression:
    """Pick the option at `position`, counting from 0."""
    return binary_search(len(options), lambda at: position <= integer(at), options.__getitem__)
