"""Cancel a query on its server when our own process is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from types import FrameType

GRACE_SECONDS = 3  # for the query to end; Airflow waits five before it kills a task outright


def cancelling_if_stopped[T](read: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Python hears a signal only between a driver's calls, so another thread makes those."""
    if threading.current_thread() is not threading.main_thread():
        return read()
    outcome: Future[T] = Future()

    def read_aside() -> None:
        try:
            outcome.set_result(read())
        except BaseException as error:
            outcome.set_exception(error)

    with _exiting_on_sigterm():
        try:
            threading.Thread(target=read_aside, daemon=True).start()
            return outcome.result()
        finally:
            if not outcome.done():
                cancel()
                wait([outcome], GRACE_SECONDS)


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """By default it ends the process at once, and the server works on for nobody."""

    def stop(number: int, frame: FrameType | None) -> None:
        if callable(previous):
            previous(number, frame)
        raise SystemExit(128 + number)

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
