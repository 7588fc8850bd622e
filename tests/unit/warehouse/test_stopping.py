import signal
import threading
import time

import pytest

from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.opening import open_warehouse
from psi_jobs.warehouse.stopping import cancelling_if_stopped


class TaskTimeout(BaseException):
    """Airflow raises one like it from SIGALRM."""


def test_a_tasks_timeout_cancels_the_read_and_goes_on_up():
    def time_out(*_):
        raise TaskTimeout

    cancelled, before = threading.Event(), signal.signal(signal.SIGALRM, time_out)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(TaskTimeout):
            cancelling_if_stopped(lambda: cancelled.wait(30), cancelled.set)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert cancelled.is_set()
    assert signal.getsignal(signal.SIGTERM) == on_sigterm


def test_what_a_cancelled_query_gave_is_never_used(tmp_path):
    with (
        open_warehouse(WarehouseAddress("sqlite://"), tmp_path, timeout=0.01) as warehouse,
        pytest.raises(PsiError, match="ran past its limit"),
        warehouse.guarded(),
    ):
        time.sleep(0.02)
