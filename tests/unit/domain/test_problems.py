from psi_jobs.checks import CHECKS, KINDS
from psi_jobs.domain.problems import Drift, Failure, Gap


def kinds_where(condition):
    return {name for name, kind in KINDS.items() if condition(kind.policy)}


def test_no_two_kinds_share_a_name():
    assert len(KINDS) == len(Drift) + len(Failure) + sum(len(check.Kinds) for check in CHECKS)


def test_every_kind_that_format_0001_can_hold_is_still_known():
    assert KINDS.keys() >= {
        *("drift", "cutoff", "rare_flag", "out_of_range", "new_segment", "vanished_segment"),
        *("no_data", "volume", "too_small", "column_dropped", "column_retyped", "new_column"),
        *("segments_failed", "missed_nights", "missing_table", "warehouse_unreachable", "timeout"),
        *("unsettled", "query_failed", "baseline", "configuration", "history_unreachable"),
        "job_failed",
    }


def test_what_airflow_tries_again():
    assert kinds_where(lambda policy: policy.is_transient) == {
        *("no_data", "warehouse_unreachable", "timeout", "unsettled", "history_unreachable", "mail")
    }


def test_what_exits_2():
    assert kinds_where(lambda policy: policy.exit_status == 2) == {"configuration", "usage"}


def test_what_leaves_a_counted_night_incomplete():
    assert kinds_where(lambda policy: policy.gap is not Gap.NONE) == {
        *("no_data", "segments_failed", "column_dropped", "column_retyped", "outcomes_not_counted")
    }
