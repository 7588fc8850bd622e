"""Tell amounts that are stored as text from codes. As levels, they would all share one bin."""

import re
from collections.abc import Collection, Mapping

from psi_jobs.domain.columns import ColumnType
from psi_jobs.screening import column_names
from psi_jobs.screening.people import is_contact_or_account, is_open_list

LEAST_DISTINCT = 50  # with fewer, each can have a bin as a level
_PLAIN = re.compile(r" *-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)? *")
_FORMATTED = re.compile(
    r"[ (+-]*(?:[$€£¥₹]|[A-Z]{3} )?[ -]*(?:0|[1-9]\d*)(?:[,.' \u00a0]\d{2,3})*(?:[.,]\d+)?"
    r" ?(?:[$€£¥₹%]|[A-Z]{3})?[ )-]*"
)


def what_text_holds(
    name: str, levels: Mapping[str, int], rows: int, values: Collection[str]
) -> ColumnType:
    """Return TEXT, unless the column holds amounts. `values` are some of its distinct ones."""
    if column_names.names_a_measure(name):
        return _numbers_in(values, could_be_codes=False)
    is_label = column_names.names_a_label(name) or column_names.names_a_holder(name)
    if is_label or column_names.names_a_code(name):
        return ColumnType.TEXT
    could_be_codes = (
        len(set(map(len, values))) == 1
        or not is_open_list(name, levels, rows)
        or 2 * sum(map(is_contact_or_account, values)) > len(values)
    )
    return _numbers_in(values, could_be_codes)


def _numbers_in(values: Collection[str], could_be_codes: bool) -> ColumnType:
    """Say what some distinct texts are. Whole numbers that `could_be_codes` stay text."""
    if len(values) <= LEAST_DISTINCT:
        return ColumnType.TEXT
    plain = list(filter(_PLAIN.fullmatch, values))
    if sum(map(bool, map(_FORMATTED.fullmatch, set(values) - set(plain)))) > 0.02 * len(values):
        is_numbers = sum(map(bool, map(_FORMATTED.fullmatch, values))) >= 0.9 * len(values)
        has_marks = sum(bool(re.search("[,.$€£¥₹%]", text)) for text in values) > 0.1 * len(values)
        return ColumnType.FORMATTED_TEXT if is_numbers and has_marks else ColumnType.TEXT
    if len(plain) < 0.95 * len(values):
        return ColumnType.TEXT
    has_fractions = sum("." in text for text in plain) > 0.1 * len(plain)
    return ColumnType.NUMERIC_TEXT if has_fractions or not could_be_codes else ColumnType.TEXT
