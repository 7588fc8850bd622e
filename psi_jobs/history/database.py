"""The history database: connecting, migrating, transactions, and locks that die with a process."""

import fcntl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from psi_jobs.config.connections import in_folder, missing_driver, parse_url, with_driver
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError, summarise
from psi_jobs.history.tables import REVISION, VERSION_TABLE

BUSY_SECONDS = 600
Row = sa.Row[*tuple[Any, ...]]


class History:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.is_sqlite = connection.dialect.name == "sqlite"

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def scalar(self, query: sa.Executable) -> Any:
        return self.connection.scalar(query)

    def run(self, statement: sa.Executable) -> None:
        self.connection.execute(statement)

    def insert(self, table: sa.Table, values: Mapping[str, Any]) -> int:
        return int(
            self.connection.execute(table.insert().returning(table.c.id), values).scalar_one()
        )

    def insert_many(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Rows of plain values, in the table's column order."""
        if not rows:
            return
        if self.is_sqlite:
            marks = ", ".join("?" * len(table.c))
            self.connection.exec_driver_sql(
                f"INSERT INTO {table.name} VALUES ({marks})", list(rows)
            )
        else:
            names = table.c.keys()
            self.connection.execute(
                table.insert(), [dict(zip(names, r, strict=True)) for r in rows]
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # SQLite must take its write lock first: a reader that turns writer fails without waiting.
        self.connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
        try:
            yield
        except BaseException:
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql("ROLLBACK")
            raise
        self.connection.exec_driver_sql("COMMIT")

    def model_lock(self, model: str) -> AbstractContextManager[None]:
        return self._lock(f"model {model}")

    def mail_lock(self) -> AbstractContextManager[None]:
        """Whoever needs a model's lock too takes this one first."""
        return self._lock("mail")

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        """Wait for any other holder. The kernel or the server frees it if that one is killed."""
        key = int.from_bytes(sha256(f"psi-jobs {name}".encode()).digest()[:7])
        if self.is_sqlite:
            folder = Path(f"{self.connection.engine.url.database}.locks")
            folder.mkdir(exist_ok=True)
            with (folder / f"{key:x}").open("a") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield
            return
        self.connection.exec_driver_sql(f"SELECT pg_advisory_lock({key})")
        try:
            yield
        finally:
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql(f"SELECT pg_advisory_unlock({key})")

    def revision(self) -> str | None:
        if not sa.inspect(self.connection).has_table(VERSION_TABLE):
            return None
        found: str | None = self.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
        return found

    def can_create_tables(self) -> bool:
        may = sa.select(sa.func.has_schema_privilege(sa.func.current_schema(), "CREATE"))
        return self.is_sqlite or bool(self.scalar(may))

    def check_not_newer(self) -> None:
        if (found := self.revision()) and found > REVISION:
            message = f"History has format {found}, from a later release. Upgrade psi-jobs."
            raise PsiError(Failure.HISTORY_UNREACHABLE, message)

    def migrate(self) -> None:
        if self.revision() == REVISION:
            return
        self.check_not_newer()
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": self.connection})
        config.set_main_option("script_location", "psi_jobs.history:migrations")
        with self._lock("migration"), self.transaction():
            command.upgrade(config, "head")


def history_url(configured: str, folder: Path) -> sa.URL:
    url = parse_url(configured)
    if url.get_backend_name() == "sqlite":
        return in_folder(url, folder)
    return with_driver(url, "postgresql+psycopg")


def sqlite_file(site: RuntimeSettings) -> Path | None:
    url = history_url(site.history, site.folder)
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


@contextmanager
def connect(site: RuntimeSettings) -> Iterator[History]:
    """History as it is, whatever its format."""
    url = history_url(site.history, site.folder)
    is_sqlite = url.get_backend_name() == "sqlite"
    options = {"timeout": BUSY_SECONDS} if is_sqlite else {"connect_timeout": 30}
    try:
        engine = sa.create_engine(
            url,
            connect_args={key: value for key, value in options.items() if key not in url.query},
            isolation_level="AUTOCOMMIT",  # transactions are explicit, and short
            poolclass=sa.NullPool,
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )
    except (ImportError, sa.exc.NoSuchModuleError):
        raise missing_driver(url, "postgres") from None
    try:
        with engine.connect() as connection:
            yield History(connection)
    except sa.exc.DBAPIError as error:
        message = f"History cannot be read or written: {summarise(error)}"
        raise PsiError(Failure.HISTORY_UNREACHABLE, message) from None


@contextmanager
def open_history(site: RuntimeSettings, create: bool = True) -> Iterator[History]:
    """History in today's format. Commands that only read it do not `create` it."""
    absent = UsageError("There is no history yet. Start it with `psi-jobs run`.")
    if not create and (file := sqlite_file(site)) and not file.exists():
        raise absent
    with connect(site) as history:
        if not create and history.revision() is None:
            raise absent
        history.migrate()
        yield history
