"""Checks find what PSI does not. Each is one module here; docs/extending.md shows how to add one.

A check's module has two names:

- `Kinds`, an enum of the problems that it can find, each with its policy.
- `find_problems(evidence)`, a pure function that yields those that it finds in one period.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import Protocol

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.problems import Drift, Failure, Kind, Problem

# They run in this order. A feature that one finds unmeasured is hidden from those after it.
CHECK_MODULES = [
    "volume",
    "undated",
    "columns",
    "stale",
    "logging_rate",
    "sample_size",
    "segments",
    "rare_flags",
    "out_of_range",
    "new_levels",
    "cutoffs",
    "outcomes",
]


class Check(Protocol):
    """What the module of a check provides."""

    Kinds: type[Kind]

    def find_problems(self, evidence: Evidence) -> Iterable[Problem]: ...


CHECKS: list[Check] = [import_module(f"{__name__}.{name}") for name in CHECK_MODULES]

_KIND_ENUMS: list[type[Kind]] = [Drift, Failure, *(check.Kinds for check in CHECKS)]
# Every kind of problem, by the name under which history stores it.
KINDS = {str(kind): kind for kinds in _KIND_ENUMS for kind in kinds}
