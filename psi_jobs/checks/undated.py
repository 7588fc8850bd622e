"""Check for rows whose time is NULL or absurd. They are in no day, so no PSI ever sees them."""

from collections.abc import Iterator

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.problems import ASK_ENGINEER, AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import plural

TOLERATED_SHARE = 0.01  # of a day's rows


class Kinds(Kind):
    """The problems that this check finds."""

    UNDATED = (
        "undated_rows",
        Policy(
            "Rows without a time",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} find out why the load does not fill in the time column.",
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    day = evidence.period.end
    if day not in evidence.observed.undated:
        return
    rows, before = evidence.observed.undated[day]
    arrived, dated = rows - (before or 0), evidence.newest[WHOLE].rows
    if arrived > TOLERATED_SHARE * dated:
        since = "are in the table" if before is None else "have come since the last night"
        message = (
            f"{plural(arrived, 'row')} with no usable {evidence.model.time_column} {since}: it is "
            f"NULL, or a placeholder such as 1970 or 2099. They were not checked. "
            f"The table has {plural(dated, 'row')} {evidence.when}."
        )
        yield Problem(AlertKey(Kinds.UNDATED), message)
