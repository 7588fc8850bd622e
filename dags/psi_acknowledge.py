"""Acknowledge drift alerts: press **Trigger** and fill in the form.

Your Airflow user, the time and your reason are kept. Until the end date you hear no more of that
feature, even if its alert resolves and returns, unless something worse happens to it.

An alert's page under **Model drift** does the same, and shows any mistake at once. Here, a mistake
fails the run, and the task's log says what it was, or whose acknowledgement yours has replaced.
"""

from datetime import timedelta

from airflow.sdk import DAG, Param, task

from psi_jobs.airflow import tasks


@task(execution_timeout=timedelta(hours=2))
def acknowledge() -> None:
    with tasks.as_airflow_task() as run:
        tasks.acknowledge(run)


with DAG(
    "psi_acknowledge",
    description="Acknowledge drift alerts: press Trigger and fill in the form",
    doc_md=__doc__,
    schedule=None,
    is_paused_upon_creation=False,
    params={
        "alerts": Param(
            type="string",
            pattern=r"^[\s,]*\d[\d\s,]*$",
            title="Alert numbers",
            description="As the email gives them, such as 12, 13.",
        ),
        "reason": Param(type="string", minLength=1, title="Reason"),
        "until": Param(
            type="string", format="date", title="End date", description="The last night covered."
        ),
    },
    tags={"psi-jobs"},
) as psi_acknowledge:
    acknowledge()
