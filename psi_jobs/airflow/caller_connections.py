"""Let the hooks in our virtualenv use the connections of the Airflow that called it."""

import json

from airflow.secrets.base_secrets import BaseSecretsBackend

from psi_jobs.airflow import caller


class CallerConnections(BaseSecretsBackend):
    """A secrets backend that asks the calling DAG."""

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> str | None:
        fields = caller.ask(connection=conn_id)
        return json.dumps(fields) if fields else None
