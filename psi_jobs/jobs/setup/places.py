"""Spell a warehouse and a table that were typed here as a project's file must have them."""

import os
import re
from pathlib import Path

from psi_jobs.config.document import UNSET
from psi_jobs.config.secrets import IN_LOGIN, IN_OPTION, SECRET_NAME
from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.files import SUFFIXES
from psi_jobs.warehouse.sql import split_name


def with_variables(typed: WarehouseAddress, taken: list[str]) -> tuple[WarehouseAddress, list[str]]:
    """The file is meant for version control, so each secret becomes a variable of its own."""
    variables: list[str] = []

    def variable_for(option: str, secret: str) -> str:
        if re.fullmatch(r"(\$\{\w+\})?", secret):
            return secret
        name = stem = "DWH_" + re.sub(r"\W", "", option).upper()
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        variables.append(name)
        return f"${{{name}}}"

    def in_url(match: re.Match[str]) -> str:
        return match[1] + variable_for("password" if match.re is IN_LOGIN else match[1], match[2])

    url = IN_OPTION.sub(in_url, IN_LOGIN.sub(in_url, typed.url))
    connect_args = {
        name: variable_for(name, value) if SECRET_NAME.search(name) else value
        for name, value in typed.connect_args.items()
    }
    return WarehouseAddress(url, connect_args), variables


def is_same_warehouse(typed: WarehouseAddress, configured: WarehouseAddress, folder: Path) -> bool:
    """Secrets do not tell two apart. Nor do the project's driver options, if none were typed."""

    def place(url: str, start: Path) -> tuple[str, Path | None]:
        scheme, file = _database_file(url)
        if file:
            return scheme, (start / file).resolve()
        return IN_OPTION.sub(r"\1", IN_LOGIN.sub(r"\1", url.replace(UNSET, "unset"))), None

    ours, theirs = (
        {name: SECRET_NAME.search(name) is None and value for name, value in options.items()}
        for options in (typed.connect_args, configured.connect_args)
    )
    return place(typed.url, Path.cwd()) == place(configured.url, folder) and ours in ({}, theirs)


def url_seen_from(folder: Path, url: str) -> str:
    """A database file's path was typed from here, but will be read from the project's folder."""
    scheme, file = _database_file(url)
    return f"{scheme}:///{_path_seen_from(folder, file)}" if file else url


def table_seen_from(folder: Path, table: str) -> str:
    """The same goes for a file that is read as a table. Dots in its folders need quotes."""
    if not (file := _data_file(table)):
        return table
    path = _path_seen_from(folder, file)
    is_plain = re.fullmatch(r"[\w/-]+(\.\w+){1,2}", path)
    return path if is_plain else '"{}"'.format(path.replace('"', '""'))


def name_for(table: str) -> str:
    file = _data_file(table)
    return Path(file.removesuffix(".gz")).stem if file else split_name(table)[-1]


def _database_file(url: str) -> tuple[str, str | None]:
    scheme, _, file = url.partition(":///")
    return scheme, file if file not in ("", ":memory:") and engine_for(scheme).is_file else None


def _data_file(table: str) -> str | None:
    file = split_name(table)[0] if table.startswith('"') else table
    return file if file.lower().endswith(SUFFIXES) and Path(file).is_file() else None


def _path_seen_from(folder: Path, file: str) -> str:
    return file if Path(file).is_absolute() or "${" in file else os.path.relpath(file, folder)
