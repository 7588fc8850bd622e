"""The files and settings with which Airflow runs a project."""

import secrets
import shlex
import sys
from pathlib import Path

from psi_jobs.config.schedule import ScheduleSettings
from psi_jobs.report.environment import render_builtin

DAG_FILE = Path("dags", "psi_jobs_dags.py")
ENVIRONMENT_FILE = Path("airflow.env")


def dag_file(config: Path, settings: ScheduleSettings, in_virtualenv: bool) -> str:
    """Return DAGs that import the job, or that call it in the environment that we are in."""
    if not in_virtualenv:
        return render_builtin("dags.py.j2")
    return render_builtin(
        "virtualenv_dags.py.j2",
        python=repr(sys.executable),
        config=repr(str(config.absolute())),
        settings={name: repr(value) for name, value in settings.for_dags().items()},
    )


def airflow_environment(config: Path, port: int = 8080) -> dict[str, str]:
    """Return the settings for an Airflow of the project's own, which listens on loopback only."""
    return {
        "PSI_JOBS_CONFIG": str(config),
        "AIRFLOW_HOME": str(config.parent / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(config.parent / DAG_FILE.parent),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
    }


def environment_script(config: Path) -> str:
    """Return shell commands that export those settings, and put our programs on the PATH."""
    variables = airflow_environment(config).items()
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables)
    return f'{exports}export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"\n'
