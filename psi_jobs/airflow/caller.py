"""Talk with the DAG that started this process, in a line of JSON at a time."""

import json
import os
import sys
import threading
from functools import cache
from typing import Any, TextIO

_one_at_a_time = threading.Lock()


@cache
def reserve_output() -> TextIO:
    """Keep standard output for the caller. Whatever else is printed goes to standard error."""
    reserved = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return reserved


def hear() -> Any:
    return json.loads(sys.stdin.readline())


def tell(**message: Any) -> None:
    print(json.dumps(message), file=reserve_output(), flush=True)


def ask(**question: Any) -> Any:
    with _one_at_a_time:
        tell(**question)
        return hear()
