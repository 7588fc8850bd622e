"""The ways in which a bins file may write a bin. A bin is one part, or several joined by `%,%`."""

import ast
import math
import re
from enum import Enum
from typing import NamedTuple

JOIN = "%,%"
RARE_LEVELS = "other (rare levels)"

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_LIST = re.compile(rf"\[\s*((?:(?:{_QUOTED}|nan)[\s,]*)+)\](?:{JOIN}(.+))?", re.DOTALL)
_PANDAS_WRAPPING = re.compile(r"^<\w+Array>\s+|(?<=\])\s+(Categories \(|Length: ).*", re.DOTALL)
_POSITION = re.compile(r"^\d\d\.(?=[\[(]|nan$)")  # toad numbers its bins
_BRACKETED = re.compile(r"([\[(\]])(.+)([\])\[])")
_SEPARATORS = (r";|~| to ", r",\s", ",")  # between an interval's ends, the surest first
_INFINITY = re.compile(r"([-+]?) ?(inf|infinity|∞)", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COMMA_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_SPECIAL_VALUE = re.compile(r"special:? (.+)|(.+) \(special\)", re.IGNORECASE)
_SAFE_LEVEL = re.compile(r"[^\W\d_]([\w ./&'-]*\w)?")
_NO_NUMBER = ("null", "na", "n/a", "none", "<na>")  # as levels, these may be real


class Word(Enum):
    """A part that stands for no value of its own."""

    MISSING = "missing"
    OTHER = "other"  # every level that the file does not list
    RARE = RARE_LEVELS  # those of them that are too rare for a bin of their own
    SPECIAL = "special"  # every special value that it does not list


_WORDS = {word.value: word for word in Word} | {"nan": Word.MISSING, "others": Word.OTHER}


class Interval(NamedTuple):
    """The numbers between two ends."""

    low: float
    high: float
    includes_low: bool
    includes_high: bool

    def __str__(self) -> str:
        ends = f"{number_text(self.low)}, {number_text(self.high)}"
        return f"{'[' if self.includes_low else '('}{ends}{']' if self.includes_high else ')'}"


class Value(NamedTuple):
    """One number."""

    value: float
    is_special: bool = False

    def __str__(self) -> str:
        return f"{'special ' if self.is_special else ''}{number_text(self.value)}"


NumberPart = Interval | Value | Word
LevelPart = str | Word


def number_parts(text: str, decimal: str | None) -> list[NumberPart | None]:
    """Read a numeric feature's bin. None stands for a part that is no number, interval or word.

    `decimal` is the mark that the user stated, if any. Raises ValueError if it has two readings.
    """
    return [_number_part(_POSITION.sub("", part.strip()), decimal) for part in text.split(JOIN)]


def level_parts(text: str, are_numbers: bool) -> list[LevelPart]:
    """Read a categorical feature's bin. Levels that `are_numbers` have no spaces in them."""
    text = _PANDAS_WRAPPING.sub("", text)
    if listed := _QUOTED_LIST.fullmatch(text):
        items = re.findall(f"{_QUOTED}|nan", listed[1])
        rest = level_parts(listed[2], are_numbers) if listed[2] else []
        return [*(Word.MISSING if item == "nan" else _unquoted(item) for item in items), *rest]
    is_list = text.startswith("[") and text.endswith("]") and JOIN not in text
    if is_list and (are_numbers or not looks_like_an_interval(text)):
        parts = re.split(r"[,\s]+" if are_numbers else ",", text[1:-1].strip())
        if "..." in map(str.strip, parts) or re.search(r"""['"] \.\.\. ['"]""", text):
            raise ValueError("its list was cut short when it was printed. Give every level.")
        return [Word.MISSING if part.strip() == "nan" else part.strip() for part in parts]
    return [_level_part(part.strip()) for part in text.split(JOIN)]


def looks_like_an_interval(text: str) -> bool:
    try:
        return any(isinstance(part, Interval) for part in number_parts(text, None))
    except ValueError:
        return bool(_BRACKETED.search(text))


def looks_like_levels(text: str) -> bool:
    """Say whether it is a list or the word `other`, which no numeric feature has."""
    text = _PANDAS_WRAPPING.sub("", text)
    is_list = text.startswith("[") and text.endswith("]")
    return is_list or _WORDS.get(text.casefold()) in (Word.OTHER, Word.RARE)


def number_text(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def levels_text(levels: list[str], are_numbers: bool) -> str:
    """Write levels so that they read back as they are, and no spreadsheet runs or converts them."""
    is_plain = len(levels) == 1 and not are_numbers and _SAFE_LEVEL.fullmatch(levels[0])
    if is_plain and levels[0].casefold() not in (*_WORDS, "total", "totals"):
        return levels[0]
    return repr(levels)


def _level_part(text: str) -> LevelPart:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1]
    return _WORDS.get(text.casefold(), text)


def _unquoted(item: str) -> str:
    try:
        return str(ast.literal_eval(item))
    except SyntaxError, ValueError:
        raise ValueError(f"{item} has a stray backslash or line break.") from None


def _number_part(text: str, decimal: str | None) -> NumberPart | None:
    if word := Word.MISSING if text.casefold() in _NO_NUMBER else _WORDS.get(text.casefold()):
        return word
    if bracketed := _BRACKETED.fullmatch(text):
        ends = _ends(bracketed[2], decimal)
        return ends and Interval(*ends, bracketed[1] == "[", bracketed[3] == "]")
    special = _SPECIAL_VALUE.fullmatch(text)
    value = _number(special[1] or special[2] if special else text, decimal)
    return Value(value, bool(special)) if value is not None and math.isfinite(value) else None


def _ends(text: str, decimal: str | None) -> tuple[float, float] | None:
    separators = next(filter(None, (list(re.finditer(one, text)) for one in _SEPARATORS)), [])
    splits = [(text[: at.start()], text[at.end() :]) for at in separators]
    # Which mark is meant matters only once both sides are known to be numbers.
    readable = [
        ends for ends in splits if None not in (_number(end, decimal or ",") for end in ends)
    ]
    if len(readable) > 1 or (not readable and len(splits) > 1 and re.fullmatch(r"[\d,]+", text)):
        raise ValueError("its commas can be read in two ways. Put a space after the middle one.")
    if not readable:
        return None
    low, high = (_number(end, decimal) for end in readable[0])
    return None if low is None or high is None else (low, high)


def _number(text: str, decimal: str | None) -> float | None:
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if infinity := _INFINITY.fullmatch(text):
        return -math.inf if infinity[1] == "-" else math.inf
    has_one_mark = text.count(",") + text.count(".") == 1
    if _COMMA_THOUSANDS.fullmatch(text) and not (has_one_mark and decimal == ","):
        if has_one_mark and not decimal:
            raise ValueError(f'{text} may have decimals or thousands. Set `decimal` to "," or ".".')
        text = text.replace(",", "")
    elif _POINT_THOUSANDS.fullmatch(text) and (decimal == "," or not has_one_mark):
        text = text.replace(".", "")
    text = text if decimal == "." else text.replace(",", ".")
    return float(text) + 0.0 if _PLAIN.fullmatch(text) else None
