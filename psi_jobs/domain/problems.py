"""Problems, and the policy that says how the product treats each kind of them.

The kinds here are drift and the job's own failures. Each check declares its kinds in its module.
"""

from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple, Self

from psi_jobs.domain.counts import WHOLE

ASK_ENGINEER = "Ask the data engineer to"


class Scope(IntEnum):
    """What a kind of problem is about. Reports list the problems in this order."""

    RUN = auto()  # the job could not do its work
    ROWS = auto()  # the day's rows are absent, or not as many as usual
    COVERAGE = auto()  # part of the model could not be judged against this baseline
    VALUES = auto()  # values moved

    @property
    def depends_on_baseline(self) -> bool:
        """Whether a new baseline makes an alert of this scope meaningless."""
        return self in (Scope.COVERAGE, Scope.VALUES)


class Gap(Enum):
    """What a problem leaves unmeasured. A gap makes the night incomplete, and so it exits 1."""

    NONE = auto()
    FEATURE = auto()  # the feature that the problem names, whose result becomes an error
    SEGMENTS = auto()
    OUTCOMES = auto()
    DAY = auto()


class Policy(NamedTuple):
    """Everything that the product needs to know about one kind of problem."""

    title: str
    scope: Scope
    advice: str = ""
    gap: Gap = Gap.NONE
    is_transient: bool = False  # Airflow tries again, because it may pass in a few minutes
    exit_status: int = 1  # of a command that fails because of it
    only_casts_doubt: bool = False  # the email says "Warning", and not "Not fully checked"
    explains_drift: bool = False  # it raises no alert while its feature's drift alert is open
    hides_change: bool = False  # a stable PSI then neither counts as checked nor resolves an alert

    @property
    def means_unchecked(self) -> bool:
        """Whether readers are told that something was not checked, and not only warned."""
        return self.scope is not Scope.VALUES and not self.only_casts_doubt


class Kind(StrEnum):
    """The base of every enum of problems. A member is its stored name, and carries its policy."""

    policy: Policy

    def __new__(cls, name: str, policy: Policy) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.policy = name, policy
        return kind


class Drift(Kind):
    """A PSI in breach. It comes from a result and not from a check, but it raises alerts too."""

    DRIFT = "drift", Policy("Drift", Scope.VALUES)


DRIFT = Drift.DRIFT


def _failure(title: str, action: str, is_transient: bool = False, exit_status: int = 1) -> Policy:
    advice = f"{ASK_ENGINEER} {action}."
    return Policy(title, Scope.RUN, advice, is_transient=is_transient, exit_status=exit_status)


class Failure(Kind):
    """The ways in which the job itself can fail."""

    BASELINE = "baseline", _failure("Baseline unusable", "correct the model's baseline")
    BASELINE_CHANGED = (
        "baseline_changed",
        Policy(
            "Edit not applied",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} restore the baseline's rows, undo the edit, or refit the baseline.",
        ),
    )
    CONFIGURATION = (
        "configuration",
        _failure("Configuration broken", "run psi-jobs check", exit_status=2),
    )
    ENGINE_DIFFERS = (
        "engine_differs",
        _failure("Warehouse refused", "run psi-jobs check, and read the model from another engine"),
    )
    HISTORY_DAMAGED = (
        "history_damaged",
        _failure("History damaged", "run psi-jobs verify, and restore the row from a backup"),
    )
    HISTORY_LOST = "history_lost", _failure("History lost", "restore history from its backup")
    HISTORY_UNREACHABLE = (
        "history_unreachable",
        _failure("History unreachable", "restore the history database", is_transient=True),
    )
    JOB_FAILED = "job_failed", _failure("Job failed", "read the task's log in Airflow")
    MAIL = "mail", _failure("Not delivered", "check the mail server", is_transient=True)
    MISSED_NIGHTS = "missed_nights", _failure("Nights missed", "backfill those days")
    MISSING_TABLE = (
        "missing_table",
        _failure("Table missing", "check whether it was renamed or dropped"),
    )
    QUERY_FAILED = "query_failed", _failure("Query failed", "run psi-jobs check")
    REPORT = "report", _failure("Report failed", "check the reports folder and the templates")
    SEGMENTS_FAILED = (
        "segments_failed",
        Policy(
            "Segments not checked",
            Scope.COVERAGE,
            f"{ASK_ENGINEER} check the segment columns.",
            gap=Gap.SEGMENTS,
        ),
    )
    TIMEOUT = (
        "timeout",
        _failure(
            "Query too slow", "check the time column's index or partitions", is_transient=True
        ),
    )
    UNSETTLED = (
        "unsettled",
        _failure("Load still running", "run after the load", is_transient=True),
    )
    USAGE = "usage", _failure("Wrong call", "correct the command", exit_status=2)
    WAREHOUSE_UNREACHABLE = (
        "warehouse_unreachable",
        _failure("Warehouse unreachable", "check the connection and login", is_transient=True),
    )


class AlertKey(NamedTuple):
    """What a problem is about. Within a model, problems with the same key share one alert."""

    kind: Kind
    feature: str = ""
    segment: str = WHOLE
    detail: str = ""  # tells apart problems that agree in the rest, such as two cut-offs

    @property
    def subject(self) -> str:
        """Such as "amount in region=north". It is empty if the key is about a whole model."""
        return " in ".join(filter(None, (self.feature, self.segment)))


def drift_key(feature: str, segment: str = WHOLE) -> AlertKey:
    return AlertKey(DRIFT, feature, segment)


class Problem(NamedTuple):
    """Something other than drift that is wrong with a period or with the job."""

    key: AlertKey
    message: str
    # False when the signs are there, but could be chance or are usual. That raises no alert.
    is_certain: bool = True
    is_usual: bool = False  # it is beyond chance, but ordinary days go as far
    is_critical: bool = False  # its alert goes to `critical_to`, as critical drift does

    @property
    def policy(self) -> Policy:
        return self.key.kind.policy
