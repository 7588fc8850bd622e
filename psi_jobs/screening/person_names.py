"""Recognise people's and firms' names, from Faker's lists of names in some 80 locales."""

import pkgutil
import re
from collections.abc import Collection
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

COMMON_SURNAMES = 100  # of each language that writes no spaces. Rarer ones are everyday words
LEAST_SINGLE_NAMES = 20  # with fewer, single words such as May and June could be names by chance
_UNSPACED = re.compile(r"[\u4e00-\u9fff]{2,5}|[\uac00-\ud7af]{3}")
_UNSPACED_LOCALES = ("zh_CN", "zh_TW", "ja_JP", "ko_KR")
_TITLES = {"mr", "mrs", "ms", "miss", "dr", "herr", "frau", "mme", "sr", "sra"}
_LEGAL_FORMS = {"ltd", "llc", "llp", "plc", "inc", "gmbh", "sarl", "bv", "ооо"}  # noqa: RUF001


class _Lexicon(NamedTuple):
    given: set[str]
    family: set[str]
    unspaced_family: tuple[str, ...]
    countries: set[str]


def are_names(values: Collection[str]) -> bool:
    """Say whether most of some distinct values are names."""
    phrases = [value for value in values if _could_be_a_full_name(value)]
    half = len(values) / 2
    if len(phrases) >= half and sum(map(_is_like_a_name, phrases)) >= max(2, half):
        return True
    words = [
        value
        for value in values
        if len(value) > 3 and "_" not in value and _words(value) == [value.casefold()]
    ]
    if len(words) < LEAST_SINGLE_NAMES:
        return False
    return sum(map(is_a_single_name, words)) >= 0.7 * len(values)


def is_surely_a_name(value: str) -> bool:
    """Say whether one value, by itself, is a given name and a family name."""
    if not _could_be_a_full_name(value) or is_country(value):
        return False
    lexicon = _lexicon()
    if _UNSPACED.fullmatch(value):
        return len(value) <= 4 and value.startswith(lexicon.unspaced_family)
    words = _words(value)
    orders = (words[0], words[-1]), (words[-1], words[0])
    return any(given in lexicon.given and family in lexicon.family for given, family in orders)


def is_a_single_name(value: str) -> bool:
    lexicon, word = _lexicon(), value.casefold()
    return (word in lexicon.given or word in lexicon.family) and not is_country(value)


def is_country(value: str) -> bool:
    return value.casefold() in _lexicon().countries


def _could_be_a_full_name(value: str) -> bool:
    """A quick test, which spares most columns the loading of the lists."""
    return "_" not in value and (2 <= len(_words(value)) <= 6 or bool(_UNSPACED.fullmatch(value)))


def _is_like_a_name(value: str) -> bool:
    if _UNSPACED.fullmatch(value) or is_country(value):
        return is_surely_a_name(value)
    lexicon, words = _lexicon(), _words(value)
    if words[0] in _TITLES or words[-1] in _LEGAL_FORMS:
        return True
    is_known = [len(word) == 1 or word in lexicon.given or word in lexicon.family for word in words]
    # Of three words, the second is the given name where a family name comes first.
    places = words if len(words) == 3 else (words[0], words[-1])
    return any(word in lexicon.given for word in places) or all(is_known)


def _words(value: str) -> list[str]:
    return re.findall(r"[^\s\d,.;:/()&+<>=%-]+", value.casefold())


@cache
def _lexicon() -> _Lexicon:
    from faker.providers import date_time, person  # they take most of a second to load
    from faker.providers.address import en

    def names(provider: Any, kind: str) -> set[str]:
        lists = (getattr(provider, key) for key in dir(provider) if kind in key)
        found = (one for one in lists if isinstance(one, Collection) and not isinstance(one, str))
        return {name.casefold() for one in found for name in one if isinstance(name, str)}

    locales = [module.name for module in pkgutil.iter_modules(person.__path__)]
    providers = {name: import_module(f"{person.__name__}.{name}").Provider for name in locales}
    unspaced = (islice(providers[name].last_names, COMMON_SURNAMES) for name in _UNSPACED_LOCALES)
    states = (country.name for country in date_time.Provider.countries)
    return _Lexicon(
        given=set().union(*(names(provider, "first_") for provider in providers.values())),
        family=set().union(*(names(provider, "last_") for provider in providers.values())),
        unspaced_family=tuple(name for of_locale in unspaced for name in of_locale),
        countries={name.casefold() for name in (*states, *en.Provider.countries)},
    )
