"""Decide, from its name and its baseline's values, whether a column holds people or accounts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from psi_jobs.domain.level_bins import USUAL_LEVELS
from psi_jobs.screening import column_names as names
from psi_jobs.screening.person_names import are_names, is_a_single_name, is_country

MOST_ORDINARY_LEVELS = 1_000  # there are fewer countries, and fewer merchant categories
MOST_LEVELS_OF_A_CODE = 3_000  # if the column is named like one, such as `city`
SEEN_ONCE_SHARE = 0.05  # of the rows. A closed list has few values that occur only once
FEW_KINDS = 12  # as in a column `customer` that holds `retail` and `corporate`
LONGEST_SHORT_CODE = 5  # such as a postal district. A bank has too many customers for those
LEAST_ACCOUNT_DIGITS = 7
_NOT_ROUND_OR_A_DAY = r"(?!\d*(000|999)(?!\d)|\d*0{12}|(19|20)\d\d[01]\d[0-3]\d(?!\d))"
_CONTACT_OR_ACCOUNT = re.compile(
    "|".join(
        (
            r"[\w.+-]@[\w-]+\.\w",  # an email address
            rf"(?<![\d.,]){_NOT_ROUND_OR_A_DAY}\d{{{LEAST_ACCOUNT_DIGITS},}}",
            rf"[^\W\d_][-_ ]?{_NOT_ROUND_OR_A_DAY}\d{{6}}",  # such as C104729
            r"^(\+\d|0\d|\(\d)([ ()./-]*\d){7,}$",  # a telephone number
            r"^(?!\d{4}-\d\d-\d\d)(?!.* 000)\d{2,}([ -]\d{2,}){2,}$",  # digits in groups
            r"^[A-Z]{2}\d\d( ?\w{4}){3}",  # an IBAN
            r"^\d{1,3}(\.\d{1,3}){3}$",  # an IP address
            r"(?i:\b(?=[a-f-]*\d)[\da-f-]{24,})",  # a UUID or a hash
        )
    )
)


class Numbers(Enum):
    """What a numeric column seems to hold."""

    AMOUNTS = auto()
    IN_DOUBT = auto()  # long whole numbers of one length, under a name that says nothing
    IDENTIFIERS = auto()


def is_contact_or_account(value: str) -> bool:
    return len(value) > 5 and _CONTACT_OR_ACCOUNT.search(value) is not None


def is_short_code(value: str) -> bool:
    return len(value) <= LONGEST_SHORT_CODE and value.isascii()


def holds_people(name: str, levels: Mapping[str, int], rows: int) -> bool:
    """Judge a categorical column. `rows` includes those of levels too rare to be in `levels`."""
    if names.names_a_holders_label(name):
        return True
    if not levels:
        return rows > 0 or names.names_a_holder(name)
    if names.names_a_holder(name) and not _are_kinds(list(levels)):
        return True
    least = USUAL_LEVELS.rows_for_a_bin(rows)
    common = [level for level, count in levels.items() if count >= least]
    some = list(levels)[:: max(1, len(levels) // MOST_ORDINARY_LEVELS)]
    return (
        (is_open_list(name, levels, rows) and not all(map(is_short_code, levels)))
        or 2 * sum(map(_labels_a_holder, some)) >= len(some)
        or are_names(some)
        or are_names(common)
    )


def is_open_list(name: str, levels: Mapping[str, int], rows: int) -> bool:
    """Say whether new values keep coming, as customers do. That holds in any language."""
    is_code = names.names_a_code(name)
    most = MOST_LEVELS_OF_A_CODE if is_code else MOST_ORDINARY_LEVELS
    if len(levels) > most or sum(levels.values()) < rows:
        return True
    once = [level for level, count in levels.items() if count == 1 and len(level) > 4]
    if is_code or len(once) < max(FEW_KINDS, SEEN_ONCE_SHARE * rows):
        return False
    return 2 * sum(map(is_country, once)) < len(once)


def judge_numbers(name: str, values: Sequence[float]) -> Numbers:
    """Judge a numeric column by some of its distinct values."""
    large = [value for value in values if value >= 100]
    if not large or not all(value.is_integer() for value in values):
        return Numbers.AMOUNTS
    digits = [f"{value:.0f}" for value in large]
    if 2 * sum(len(text) >= 13 and _passes_luhn(text) for text in digits) > max(len(digits), 3):
        return Numbers.IDENTIFIERS
    if names.names_a_holders_label(name):
        return Numbers.IDENTIFIERS
    if 2 * sum(text.endswith("000") for text in digits) > len(digits):
        return Numbers.AMOUNTS
    is_labelled = names.names_a_holder(name) or names.names_a_label(name)
    if is_labelled and max(large) >= 10_000 and not names.names_a_code(name):
        return Numbers.IDENTIFIERS
    ((length, count),) = Counter(map(len, digits)).most_common(1)
    is_one_length = length >= LEAST_ACCOUNT_DIGITS and count >= 0.8 * len(digits)
    is_doubtful = is_one_length and 2 * len(large) > len(values) and not names.names_a_measure(name)
    return Numbers.IN_DOUBT if is_doubtful else Numbers.AMOUNTS


def _labels_a_holder(value: str) -> bool:
    """Such as an account number, or "Customer 17"."""
    is_numbered = value[-1:].isdigit() and names.names_a_holder(value)
    return is_numbered or is_contact_or_account(value)


def _are_kinds(values: Sequence[str]) -> bool:
    """Say whether they are a few plain words, such as `retail`, or the values of a flag."""
    return len(values) <= FEW_KINDS and all(
        len(value) <= 1 or (re.fullmatch("[A-Za-z_]+", value) and not _is_a_long_name(value))
        for value in values
    )


def _is_a_long_name(value: str) -> bool:
    return len(value) > 2 and value.lower() not in ("true", "new") and is_a_single_name(value)


def _passes_luhn(digits: str) -> bool:
    """The check digit of a card number. One other number in ten passes it too."""
    weighted = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in weighted) % 10 == 0
