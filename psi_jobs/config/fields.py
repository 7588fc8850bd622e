"""Value types shared by the sections of the configuration."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from psi_jobs.config.secrets import SECRET_KEYS
from psi_jobs.domain.periods import read_day
from psi_jobs.phrases import closest, listing, suggestion

T = TypeVar("T")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Mistake(ValueError):
    """A validation error that points at a key inside the section being checked."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """The base of each part of the configuration. It refuses keys that it does not know."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key in known:
                    continue
                if _may_be_a_password(str(key), known):
                    raise Mistake(
                        "has an unknown key, which is not shown as it may be part of a password. "
                        f"Put a password in quotes. The keys are: {listing(known, 30)}."
                    )
                raise Mistake(f"unknown key. {suggestion(str(key), known)}", key)
        return data


def _may_be_a_password(key: str, known: Sequence[str]) -> bool:
    """A slip in YAML can turn a password, or a URL that holds one, into a key."""
    if not re.fullmatch(r"[\w -]+", key):
        return True
    secrets = [name for name in SECRET_KEYS if name in known]
    return bool(secrets) and (any(name in key for name in secrets) or not closest(key, known, 0.8))


def _day(value: Any) -> Any:
    return read_day(value) if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else value


def _split_addresses(value: Any) -> Any:
    if isinstance(value, str):
        return [part for part in re.split(r"[,;]", value) if part.strip()]
    return _as_list(value)


def _address(value: str) -> str:
    mailbox = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+"
    value = value.strip()
    match = re.fullmatch(rf"[^<>\r\n]*<({mailbox})>|({mailbox})", value)
    if not match or not (match[1] or match[2]).isascii():
        raise ValueError(f"{value!r} is not one email address, such as model-risk@bank.example.")
    return value


def check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        hint = suggestion(name, sorted(available_timezones()))
        raise ValueError(f"{name!r} is not a time zone. {hint}") from None
    return name


def _cron(schedule: str) -> str:
    from croniter import croniter

    if len(schedule.split()) not in (1, 5) or not croniter.is_valid(schedule):
        raise ValueError('not a five-field cron line. For 02:00 every night, write "0 2 * * *".')
    return schedule


def _idle_day(value: str) -> str:
    for weekday in WEEKDAYS:
        if value.lower() in (weekday, weekday[:3]):
            return weekday
    try:
        return str(read_day(value))
    except ValueError:
        raise ValueError(f"{value!r} is neither a weekday nor a YYYY-MM-DD date.") from None


def _web_address(value: str) -> str:
    if not re.fullmatch(r"https?://[^\s@]+", value):
        raise ValueError("write an http:// or https:// address, with no login in it.")
    return value.rstrip("/")


Many = Annotated[list[T], BeforeValidator(_as_list)]
Name = Annotated[str, Field(min_length=1, max_length=500)]
IsoDate = Annotated[date, BeforeValidator(_day)]
Address = Annotated[str, AfterValidator(_address)]
Addresses = Annotated[list[Address], BeforeValidator(_split_addresses)]
Zone = Annotated[str, AfterValidator(check_zone)]
Cron = Annotated[str, AfterValidator(_cron)]
IdleDay = Annotated[str, AfterValidator(_idle_day)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
