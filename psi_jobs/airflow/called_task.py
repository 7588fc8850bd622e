"""Do one task for a DAG that cannot import us. templates/virtualenv_dags.py.j2 is the other side.

Users keep their copy of that file, so what the two say to each other must stay compatible.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from psi_jobs.airflow import caller, tasks
from psi_jobs.airflow.runs import Run
from psi_jobs.errors import PsiError


def main() -> None:
    caller.reserve_output()
    log = logging.getLogger("psi_jobs")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)
    try:
        with _own_airflow():
            caller.tell(outcome="done", value=_do(**caller.hear()))
    except tasks.LeftForLater as reason:
        caller.tell(outcome="skip", value=str(reason))
    except PsiError as error:
        caller.tell(outcome="retry" if error.kind.policy.is_transient else "fail", value=str(error))


def _do(task: str, run: dict[str, Any] | None, arguments: list[str]) -> Any:
    if run is None:
        return tasks.dag_settings().for_dags()
    for moment in ("due", "logical_date"):
        run[moment] = run[moment] and datetime.fromisoformat(run[moment])
    return getattr(tasks, task)(Run(**run), *arguments)


@contextmanager
def _own_airflow() -> Iterator[None]:
    """Our Airflow only runs hooks. It must not touch the caller's settings or database."""
    for name in list(os.environ):
        if name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG", "_AIRFLOW")):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="psi-jobs-") as home:
        os.environ["AIRFLOW_HOME"] = home
        backend = "psi_jobs.airflow.caller_connections.CallerConnections"
        os.environ["AIRFLOW__SECRETS__BACKEND"] = backend
        yield


if __name__ == "__main__":
    main()
