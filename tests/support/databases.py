"""Put the same rows into each engine, through its own driver."""

import math
import re
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import trino

_serial = count()
TYPES = {
    float: "DOUBLE PRECISION",
    int: "BIGINT",
    str: "VARCHAR(200)",
    bool: "BOOLEAN",
    date: "DATE",
    datetime: "TIMESTAMP",
    Decimal: "DECIMAL(18, 2)",
}


def plain(values):
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def type_of(values):
    if getattr(values, "dtype", None) == np.float32:
        return "REAL"
    first = next((value for value in plain(values) if value is not None), 0.0)
    return "TIMESTAMP WITH TIME ZONE" if getattr(first, "tzinfo", None) else TYPES[type(first)]


class Database:
    quote_mark, mark, options = '"', "?", ""
    own_types = {}  # noqa: RUF012

    def quote(self, name):
        return (
            self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark
        )

    def declare(self, declared):
        return self.own_types.get(declared, declared)

    def execute(self, statement):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create(self, columns, types=None, table=None):
        table = table or f"t{next(_serial)}"
        declared = {name: (types or {}).get(name) or type_of(v) for name, v in columns.items()}
        listed = ", ".join(f"{self.quote(n)} {self.declare(t)}" for n, t in declared.items())
        self.execute(f"CREATE TABLE {table} ({listed}) {self.options}")
        self.append(table, columns)
        return table

    def append(self, table, columns):
        rows = list(zip(*(map(self.value, plain(v)) for v in columns.values()), strict=True))
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN")
            marks = ", ".join([self.mark] * len(columns))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            cursor.execute("COMMIT")

    def value(self, value):
        return value


class DuckDb(Database):
    name = "duckdb"

    def __init__(self, folder):
        self.path = folder / "warehouse.duckdb"
        self.url = f"duckdb:///{self.path}"

    def connect(self):
        return duckdb.connect(self.path)

    def append(self, table, columns):
        rows = pa.table({f"c{at}": pa.array(v) for at, v in enumerate(columns.values())})
        with self.connect() as connection:
            connection.from_arrow(rows).insert_into(table)


class Sqlite(Database):
    name = "sqlite"
    own_types = {"TIMESTAMP WITH TIME ZONE": "TEXT", "DATE": "TEXT"}  # noqa: RUF012

    def __init__(self, folder):
        self.path = folder / "warehouse.db"
        self.url = f"sqlite:///{self.path}"

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def value(self, value):
        if isinstance(value, date):
            return value.isoformat()
        return float(value) if isinstance(value, Decimal) else value


class Postgres(Database):
    name = "postgresql"

    def __init__(self, port, database="postgres"):
        self.port, self.url = port, f"postgresql://postgres@127.0.0.1:{port}/{database}"

    def connect(self):
        return psycopg.connect(self.url, autocommit=True)

    def new_database(self):
        name = f"d{next(_serial)}"
        self.execute(f"CREATE DATABASE {name}")
        return Postgres(self.port, name)

    def append(self, table, columns):
        with (
            self.connect() as connection,
            connection.cursor().copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in zip(*map(plain, columns.values()), strict=True):
                copy.write_row(row)


class MariaDb(Database):
    name, quote_mark, mark, options = (
        "mariadb",
        "`",
        "%s",
        "ENGINE = MyISAM CHARSET = utf8mb4",
    )  # InnoDB stops at 1,017 columns
    own_types = {  # noqa: RUF012
        "REAL": "FLOAT",
        "TIMESTAMP": "DATETIME(6)",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP(6) NULL",
    }

    def __init__(self, port):
        self.port, self.url = port, f"mysql+pymysql://root@127.0.0.1:{port}/test"

    def connect(self):
        settings = {"autocommit": True, "init_command": "SET time_zone = '+00:00'"}
        return pymysql.connect(
            host="127.0.0.1", port=self.port, user="root", database="test", **settings
        )

    def value(self, value):
        if isinstance(value, float) and not math.isfinite(value):
            return None  # it has neither NaN nor infinity
        return value.astimezone(UTC) if getattr(value, "tzinfo", None) else value


class Trino(Database):
    name = "trino"

    def __init__(self, port, postgres):
        self.port, self.postgres = port, postgres
        self.url = f"trino://psi@127.0.0.1:{port}/memory/default"

    def connect(self):
        return trino.dbapi.connect(
            "127.0.0.1", self.port, "psi", catalog="memory", schema="default"
        )

    def _staged(self, columns, types=None):
        plainly = {f"c{at}": values for at, values in enumerate(columns.values())}
        renamed = {f"c{at}": (types or {}).get(name) for at, name in enumerate(columns)}
        listed = ", ".join(f"c{at} AS {self.quote(name)}" for at, name in enumerate(columns))
        return f"SELECT {listed} FROM pg.public.{self.postgres.create(plainly, renamed)}"

    def create(self, columns, types=None, table=None):
        table = table or f"t{next(_serial)}"
        self.execute(f"CREATE TABLE {table} AS {self._staged(columns, types)}")
        return table

    def append(self, table, columns):
        self.execute(f"INSERT INTO {table} {self._staged(columns)}")


class LoadedFromParquet(Database):
    """An engine whose rows go in through a file that it can read."""

    quote_mark = "`"

    def __init__(self, port, folder):
        self.port, self.folder = port, folder

    def append(self, table, columns):
        path = self.folder / f"{next(_serial)}.parquet"
        arrays = {f"c{at}": pa.array(values) for at, values in enumerate(columns.values())}
        pq.write_table(pa.table(arrays), path)
        self.load(table, path)


class Spark(LoadedFromParquet):
    name, options = "spark", "USING parquet"
    own_types = {  # noqa: RUF012
        "DOUBLE PRECISION": "DOUBLE",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
        "VARCHAR(200)": "STRING",
    }

    @property
    def url(self):
        return f"hive://psi@127.0.0.1:{self.port}/default"

    def connect(self):
        from pyhive import hive

        return hive.connect("127.0.0.1", self.port, username="psi")

    def load(self, table, path):
        self.execute(f"INSERT INTO {table} SELECT * FROM parquet.`{path}`")


class Databricks(Spark):
    url = "databricks://token:x@127.0.0.1?http_path=/&catalog=spark_catalog&schema=default"


class ClickHouse(LoadedFromParquet):
    name, options = "clickhouse", "ENGINE = MergeTree ORDER BY ()"
    own_types = {  # noqa: RUF012
        "DATE": "Date32",
        "TIMESTAMP": "DateTime64(6, 'UTC')",
        "TIMESTAMP WITH TIME ZONE": "DateTime64(6, 'Asia/Tokyo')",
    }

    @property
    def url(self):
        return f"clickhouse://psi:secret@127.0.0.1:{self.port}/default"

    def connect(self):
        from clickhouse_connect import dbapi

        return dbapi.connect(host="127.0.0.1", port=self.port, username="psi")

    def declare(self, declared):
        declared = super().declare(declared)
        return declared if "Nullable" in declared else f"Nullable({declared})"

    def create(self, columns, types=None, table=None):
        """It would cut a double short to make a decimal, where the others round."""
        for name, declared in (types or {}).items():
            if scale := re.fullmatch(r"DECIMAL\(\d+, (\d+)\)", declared or ""):
                columns = columns | {name: [f"{value:.{scale[1]}f}" for value in columns[name]]}
        return super().create(columns, types, table)

    def load(self, table, path):
        by_position = "use_structure_from_insertion_table_in_table_functions = 0"
        self.execute(f"INSERT INTO {table} SELECT * FROM file('{path}') SETTINGS {by_position}")
