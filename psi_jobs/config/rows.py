"""Where a model's rows are, and where its baseline's are."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from psi_jobs.config import limits
from psi_jobs.config.fields import IsoDate, Mistake, Name, Section, Zone
from psi_jobs.config.secrets import conceal_in_query
from psi_jobs.config.urls import DatabaseUrl
from psi_jobs.config.warehouse import DriverOptions, WarehouseAddress, refuse_unusable_connect_args
from psi_jobs.domain.periods import Period

Select = Annotated[str, Field(min_length=1), AfterValidator(conceal_in_query)]
MOST_ROWS = 10**12  # that a documented baseline may state


class LongLayout(Section):
    """The columns of a log that has a row for each value."""

    feature_column: Name = Field(description="Holds the feature's name.")
    value_column: Name = Field(description="Holds numeric values.")
    text_column: Name | None = Field(None, description="Holds categorical values.")
    model_column: Name | None = Field(None, description="Holds the model's name.")
    model: Name | None = Field(None, description="Its value for this model; default, `name`.")


class Rows(Section):
    """Where some rows are in a warehouse."""

    table: Name | None = Field(None, description="A table or view: name, or schema.name.")
    query: Select | None = Field(None, description="A SELECT, instead of `table`.")
    warehouse: DatabaseUrl | None = Field(None, description="Instead of the project's warehouse.")
    connect_args: DriverOptions = Field({})
    time_column_zone: Zone | None = Field(
        None, description="The zone of timestamps stored without one; default, `timezone`."
    )
    long: LongLayout | None = Field(None, description="For a table with a row for each value.")

    @model_validator(mode="after")
    def _check_connect_args(self) -> Self:
        refuse_unusable_connect_args(self.warehouse, self.connect_args)
        return self

    @property
    def own_warehouse(self) -> WarehouseAddress | None:
        return WarehouseAddress(self.warehouse, self.connect_args) if self.warehouse else None


class BaselineRows(Rows):
    """The baseline's rows: some days of the model's own, a sample, or only their counts by bin."""

    start: IsoDate | None = Field(None, description="The baseline's first day.")
    end: IsoDate | None = Field(None, description="The baseline's last day, included.")
    file: Name | None = Field(None, description="A CSV, .xlsx or Parquet file, not a table.")
    bins: Name | None = Field(None, description="A CSV or .xlsx file of bins and their counts.")
    rows: int | None = Field(
        None, ge=1, le=MOST_ROWS, description="The rows behind the shares in `bins`."
    )
    decimal: Literal[".", ","] = Field(".", description="The decimal mark in `file` or `bins`.")
    time_column: Name | None = Field(None, description="Instead of the model's time column.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() if self.bins else set()
        if unused := sorted(given - {"bins", "rows", "decimal"}):
            raise Mistake("does not go with `bins`, which has no rows. Remove one.", unused[0])
        if self.rows and not self.bins:
            raise Mistake("works only with `bins`.", "rows")
        if sum(map(bool, (self.table, self.query, self.file))) > 1:
            raise ValueError("give only one of `table`, `query` and `file`.")
        if self.file and self.warehouse:
            raise Mistake("a `file` needs no warehouse. Remove one of them.", "warehouse")
        if bool(self.start) != bool(self.end) or not (self.start or self.is_separate):
            raise ValueError("give `start` and `end`, such as 2026-01-01 and 2026-03-31.")
        if self.period and self.period.length < 1:
            raise Mistake(f"is before `start` ({self.start}).", "end")
        if self.period and self.period.length > limits.RANGE_DAYS:
            raise Mistake(f"a baseline spans at most {limits.RANGE_DAYS:,} days.", "start")
        return self

    @property
    def is_separate(self) -> bool:
        """Whether the rows come from somewhere other than the model's own table."""
        return bool(self.table or self.query or self.file or self.warehouse or self.bins)

    @property
    def has_rows(self) -> bool:
        """Whether there are rows to read. A bins file has only their counts."""
        return not self.bins

    @property
    def stated_decimal(self) -> str | None:
        return self.decimal if "decimal" in self.model_fields_set else None

    @property
    def period(self) -> Period | None:
        return Period(self.start, self.end) if self.start and self.end else None
