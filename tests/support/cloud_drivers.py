"""Print what each named connection's hook hands to its cloud driver, which never connects."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.opening import locate_warehouse, open_warehouse

handed = []


def driver(describe):
    def connect(*arguments, **options):
        handed.extend(describe(*arguments, **options))
        raise ConnectionRefusedError

    return connect


@driver
def snowflake(**options):
    return options["account"], bool(options["private_key"])


@driver
def databricks(host, path, token, **options):
    return path, options["catalog"], token


@driver
def bigquery(client):
    return client.project, client._credentials.service_account_email


def what_is_handed(conn_id):
    configured = f"airflow:{conn_id}"
    handed[:] = [type(locate_warehouse(configured, Path())[0]).__name__]
    try:
        with open_warehouse(WarehouseAddress(configured), Path(), timeout=1):
            pass
    except PsiError as error:
        print(error, file=sys.stderr)
    return list(handed)


if __name__ == "__main__":
    with (
        patch("socket.socket.connect", side_effect=AssertionError("it tried to connect")),
        patch("socket.getaddrinfo", side_effect=AssertionError("it looked up a host")),
        patch("google.auth.default", side_effect=AssertionError("it looked for credentials")),
        patch("snowflake.connector.connect", snowflake),
        patch("databricks.sql.connect", databricks),
        patch("google.cloud.bigquery.dbapi.connect", bigquery),
    ):
        print(json.dumps({conn_id: what_is_handed(conn_id) for conn_id in sys.argv[1:]}))
