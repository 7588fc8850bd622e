"""YAML text to plain values, remembering the line of each key.

Every scalar stays text until the schema asks for a number or a date. So `NO` is a country, `010` is
ten, `1e-4` is a number, and quoting a date changes nothing.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

import yaml

from psi_jobs.config import limits
from psi_jobs.config.secrets import SECRET_KEYS, escaped_for_its_place
from psi_jobs.errors import ConfigError

KeyPath = tuple[str | int, ...]

# Braces would end a YAML flow mapping, so ${NAME} wears private-use brackets while it is parsed.
VARIABLE = re.compile(r"\$\{(\w+)\}")
_DISGUISED = re.compile("\ue000(\\w+)\ue001")
_QUOTED_URL = re.compile(r"""(?<!\w)(['"])[^'"]*://.*\1""")
_NULLS = ("", "~", "null", "Null", "NULL")
_NEEDED_ONLINE = (
    *("warehouse", "host", "username", *SECRET_KEYS),
    *("tenant_id", "token_url", "client_id"),
)
UNSET = "unset://"  # stands for such a variable, offline


class Document:
    """The text of a configuration file, which can say on which line each key stands."""

    def __init__(self, path: Path, offline: bool = False) -> None:
        """With `offline`, variables that only the warehouse or SMTP need may be unset."""
        self.path = path
        self.folder = path.absolute().parent  # fixed now: the working directory changes for DuckDB
        self._offline = offline
        self._lines: dict[KeyPath, int] = {}

    def read(self) -> str:
        try:
            if self.path.stat().st_size > limits.CONFIG_BYTES:
                raise ConfigError(f"{self.path}: over the limit of {limits.CONFIG_BYTES:,} bytes.")
            return self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError(f"{self.path}: not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise ConfigError(
                f"{self.path}: {error.strerror}. Name the configuration with --config or "
                "PSI_JOBS_CONFIG, or write one with `psi-jobs init`."
            ) from None

    def parse(self, text: str) -> Any:
        root = self._compose(text)
        return {} if root is None else self._value(root, ())

    def parse_sections(self, text: str) -> Iterator[tuple[str, Callable[[], Any]]]:
        """Yield each top-level key, and a function that reads its value. One may fail alone."""
        root = self._compose(text)
        for name, value in root.value if isinstance(root, yaml.MappingNode) else ():
            yield str(name.value), partial(self._value, value, (str(name.value),))

    def _compose(self, text: str) -> yaml.Node | None:
        try:
            root: yaml.Node | None = yaml.compose(
                VARIABLE.sub("\ue000\\1\ue001", text), Loader=yaml.CBaseLoader
            )
        except yaml.YAMLError as error:
            # Only the parser's own words are shown: the offending line may hold a password.
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or "a control character"
            raise ConfigError(
                f"{self.path}:{mark.line + 1 if mark else 1}: not valid YAML: {problem}. Indent "
                "with spaces, not tabs, and quote any value that holds ': ' or starts with *."
            ) from None
        return root

    def describe(self, key: Sequence[str | int], message: str) -> str:
        """Word a mistake as `file:line: key: message`, on the line of the nearest key there is."""
        known = tuple(key)
        while known and known not in self._lines:
            known = known[:-1]
        # A slip can put a secret URL where a name or another value belongs.
        shown = takewhile(lambda part: "://" not in str(part), key)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in shown)
        message = _QUOTED_URL.sub("text with a URL in it", message)
        return f"{self.path}:{self._lines.get(known, 1)}: {name[1:] or 'top level'}: {message}"

    def has(self, key: KeyPath) -> bool:
        return key in self._lines

    def _value(self, node: yaml.Node, key: KeyPath) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        if len(self._lines) > limits.CONFIG_VALUES or len(key) > 20:
            message = f"over the limit of {limits.CONFIG_VALUES:,} values, or nested too deeply."
            raise ConfigError(self.describe(key[:2], message))
        if isinstance(node, yaml.MappingNode):
            # Under `notify` it is a mistake, and its keys may be pieces of a URL.
            return {} if _is_under_notify(key) else self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*key, at)) for at, item in enumerate(node.value)]
        if not getattr(node, "style", None) and node.value in _NULLS:
            return None
        if _is_under_notify(key):  # those variables are read when a message is sent
            return _DISGUISED.sub(r"${\1}", node.value)
        return _DISGUISED.sub(lambda match: self._variable(match, key), node.value)

    def _mapping(self, node: yaml.MappingNode, key: KeyPath) -> dict[str, Any]:
        self._refuse_split_password(node, key)
        values: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name = name_node.value
            if not isinstance(name, str):
                raise ConfigError(self.describe(key, "a key must be plain text."))
            earlier = self._lines.get((*key, name))
            self._lines[*key, name] = name_node.start_mark.line + 1
            if name in values:
                message = f"also given on line {earlier}. Keep one."
                raise ConfigError(self.describe((*key, name), message))
            values[name] = self._value(value_node, (*key, name))
        merged = values.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise ConfigError(self.describe((*key, "<<"), "merges only mappings."))
            values = defaults | values
        return values

    def _refuse_split_password(self, node: yaml.MappingNode, key: KeyPath) -> None:
        """Between braces a comma ends a value, and makes a key of the rest of a password."""
        for (name, value), (_, following) in pairwise(node.value if node.flow_style else ()):
            is_url = isinstance(value.value, str) and "://" in value.value
            if (is_url or name.value in SECRET_KEYS) and following.value == "":
                message = "a comma cuts its value short. Put the value in quotes, or use ${NAME}."
                raise ConfigError(self.describe((*key, name.value), message))

    def _variable(self, match: re.Match[str], key: KeyPath) -> str:
        value = os.environ.get(match[1])
        if value is None:
            if self._offline and key and (key[-1] in _NEEDED_ONLINE or "connect_args" in key):
                return UNSET
            # Inside other text, it may be a piece of a password that only looks like a variable.
            is_piece = key and key[-1] in SECRET_KEYS and match[0] != match.string
            which = "that it names" if is_piece else match[1]
            message = f"the environment variable {which} is not set. Export it."
            raise ConfigError(self.describe(key, message))
        return escaped_for_its_place(value, match)


def _is_under_notify(key: KeyPath) -> bool:
    names = [part for part in key if isinstance(part, str) and part != "<<"]
    return names in (["notify"], ["models", "notify"])
