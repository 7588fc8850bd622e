"""Sentences on the columns that a baseline leaves out, reads from text, or does not show."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.privacy import Privacy, PrivacyByColumn
from psi_jobs.phrases import listing


def omissions(
    unmonitored: Mapping[str, ColumnType], privacy: PrivacyByColumn, most: int = 20
) -> Iterator[str]:
    if unmonitored:
        reasons = [f"{name} ({holds})" for name, holds in unmonitored.items()]
        yield f"Not monitored: {listing(reasons, most)}."
    withheld = [name for name, its_own in privacy.items() if its_own is Privacy.WITHHELD]
    if withheld:
        yield f"Values withheld, as they look like people or accounts: {listing(withheld, most)}."
    if withheld or ColumnType.IDENTIFIER in unmonitored.values():
        yield "To monitor and show such a column, list it under the model's show_values."


def left_out_of_the_file(columns: Sequence[str], most: int = 50) -> Iterator[str]:
    if columns:
        yield f"Not in the bins file, and so not monitored: {listing(columns, most)}."


def read_from_text(features: Collection[Feature]) -> Iterator[str]:
    if names := [one.name for one in features if one.type is ColumnType.NUMERIC_TEXT]:
        yield f"Numbers stored as text, and read as with `kind: numeric`: {listing(names, 20)}."
