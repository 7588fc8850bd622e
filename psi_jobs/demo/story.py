"""Build the demo project, live through its nights, and hand the last one to Airflow."""

import logging
import os
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from psi_jobs.alerts.decisions import Diagnosis, Proposal
from psi_jobs.config.load import load_project
from psi_jobs.config.project import Project
from psi_jobs.demo.data import FIRST_NIGHT, baseline_period, flip_signs, write_warehouse
from psi_jobs.demo.mailbox import mailbox
from psi_jobs.demo.reviews import baseline_months, measured_months
from psi_jobs.domain.periods import DAY, Period, last_complete_day, last_complete_month
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.jobs.baseline.versions import refit
from psi_jobs.jobs.night.backfill import Mode, backfill
from psi_jobs.jobs.night.run import run_night
from psi_jobs.jobs.review.decisions import decide
from psi_jobs.jobs.review.pack import write_pack
from psi_jobs.jobs.review.status import job_health
from psi_jobs.jobs.setup.airflow_files import DAG_FILE, airflow_environment
from psi_jobs.report.environment import render_builtin

log = logging.getLogger(__name__)
MARKER = ".psi-jobs-demo"
OWN_FILES = ("psi.yml", "warehouse.duckdb", "history.db", "airflow.log")
OWN_FOLDERS = ("airflow", "history.db.locks", "mail", "reports")
REVIEWER, ISSUER = "demo-reviewer", "demo"
# By days before the last night: the feature, for how many days it is acknowledged, and the rest.
DECISIONS = {
    14: (
        "list_entry_age_days",
        9,
        Proposal(
            note="The media search was widened on purpose. Review next week.",
            ticket="MRM-212",
            diagnosis=Diagnosis.REAL_DRIFT,
        ),
    ),
    12: ("list_source", None, Proposal(ticket="MRM-212", diagnosis=Diagnosis.REAL_DRIFT)),
    4: (
        "pep_flag",
        21,
        Proposal(
            note="The PEP list vendor has confirmed an outage. Screening by hand.",
            ticket="DATA-481",
            diagnosis=Diagnosis.DATA_FAULT,
        ),
    ),
}
REFIT_AGO = 25
BAD_LOAD_AGO = 18  # it is mended the next day, so its alert is corrected


class Demo(NamedTuple):
    """The demo's last night, and the files to look at."""

    night: date
    config: Path
    report: Path
    email: Path
    pack: Path


def run_demo(folder: Path, site_url: str) -> Demo:
    folder, night = folder.absolute(), _last_night()
    _clear(folder)
    config, airflow_log = folder / "psi.yml", folder / "airflow.log"
    # An Airflow of the demo's own, whatever this shell has been set up for.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW")}
    environment |= airflow_environment(config)
    with mailbox(folder / "mail") as port, airflow_log.open("wb") as output:

        def airflow(*arguments: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "airflow", *arguments]
            return subprocess.Popen(
                command, env=environment, cwd=folder, stdout=output, stderr=output
            )

        with airflow("db", "migrate") as migration:
            project = _build(folder, night, "sqlite:///history.db", str(port), site_url=site_url)
        earlier = set((folder / "mail").iterdir())
        log.info("Running the DAG psi_nightly for %s", night)
        conf = f'{{"date": "{night}"}}'
        if migration.returncode or airflow("dags", "test", "psi_nightly", "--conf", conf).wait():
            raise PsiError(Failure.JOB_FAILED, f"Airflow failed. Its output is in {airflow_log}.")
    delivered = set((folder / "mail").iterdir()) - earlier
    if not delivered:
        raise PsiError(Failure.MAIL, f"The DAG sent no email. Its output is in {airflow_log}.")
    month = last_complete_month(night)
    pack = write_pack(project, [], month, None, send=False, issue=True, actor=ISSUER).report
    assert pack
    return Demo(night, config, folder / "reports" / f"psi-{night}.html", max(delivered), pack)


def prepare_demo(folder: Path, history: str, smtp: str, airflow_url: str) -> Path:
    """Build everything but the last night, once, for an Airflow that is started separately."""
    folder = folder.absolute()
    if not ((folder / MARKER).exists() and (folder / DAG_FILE).exists()):
        _clear(folder)
        # Until 02:00, the latest run that Airflow starts is still the one for the day before.
        _build(folder, _last_night(timedelta(hours=2)), history, smtp, airflow_url=airflow_url)
    return folder / "psi.yml"


def _last_night(delay: timedelta = timedelta()) -> date:
    return last_complete_day(datetime.now(UTC) - delay, "Europe/London")


def _clear(folder: Path) -> None:
    if (
        folder.exists()
        and not (folder / MARKER).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise UsageError(f"{folder} holds other files. Name a new or empty folder with --dir.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    for name in (*OWN_FILES, DAG_FILE):
        (folder / name).unlink(missing_ok=True)
    for name in OWN_FOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)


def _build(
    folder: Path, last: date, history: str, smtp: str, airflow_url: str = "", site_url: str = ""
) -> Project:
    log.info("Generating a synthetic warehouse")
    warehouse = folder / "warehouse.duckdb"
    write_warehouse(warehouse, last)
    baseline = baseline_period(last)

    def configure(screening_baseline: Period) -> Project:
        settings = {
            "history": history,
            "smtp": smtp,
            "airflow_url": airflow_url,
            "site_url": site_url,
        }
        baselines = {
            "screening_baseline": screening_baseline,
            "monthly_baseline": baseline_months(last),
        }
        text = render_builtin("demo.yml.j2", baseline=baseline, **baselines, **settings)
        (folder / "psi.yml").write_text(text, encoding="utf-8")
        return load_project(folder / "psi.yml")

    project = configure(baseline)
    log.info("Running the %d nights before the last", FIRST_NIGHT)
    quietened = logging.getLogger("psi_jobs.jobs")
    quietened.setLevel(logging.WARNING)
    earlier = Period(measured_months(last).start, last - (FIRST_NIGHT + 1) * DAY)
    (filled,) = backfill(project, [project.model("periodic_review")], earlier, Mode.FILL)
    if filled.failure:
        raise PsiError(filled.failure.key.kind, filled.failure.message)
    for ago in range(FIRST_NIGHT, 0, -1):
        night = last - ago * DAY
        if ago == REFIT_AGO:
            project = configure(Period.ending(night - DAY, 14))
            reason = "The matching engine was upgraded and revalidated."
            refit(project, project.model("screening"), reason, REVIEWER, night)
        if ago in (BAD_LOAD_AGO, BAD_LOAD_AGO - 1):
            flip_signs(warehouse, last - BAD_LOAD_AGO * DAY)
        for problem in run_night(project, project.models, night).job_problems:
            raise PsiError(problem.key.kind, problem.message)
        if ago in DECISIONS:
            feature, days, proposal = DECISIONS[ago]
            found = job_health(project, datetime.now(UTC)).alerts
            numbers = [alert.id for alert in found if alert.key.feature == feature]
            until = night + days * DAY if days else None
            decide(project, numbers, proposal._replace(until=until), REVIEWER)
        if ago % 10 == 1:
            log.info("  %d of %d", FIRST_NIGHT - ago + 1, FIRST_NIGHT)
    quietened.setLevel(logging.NOTSET)
    # Written last: it marks the project as whole.
    (folder / DAG_FILE).parent.mkdir(exist_ok=True)
    (folder / DAG_FILE).write_text(render_builtin("dags.py.j2"), encoding="utf-8")
    return project
