"""An issued pack, and the signatures on it."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from psi_jobs.domain.periods import Period


class PackHeader(NamedTuple):
    """An issued pack, without its file and its figures."""

    id: int
    period: Period
    version: int
    digest: str  # the file's SHA-256
    issued_by: str
    issued_at: datetime


class Restated(NamedTuple):
    """One way in which a pack differs from its version before."""

    model: str  # empty for the project as a whole
    what: str
    why: str


class Role(StrEnum):
    """In what capacity someone signs."""

    REVIEWER = "reviewer"
    APPROVER = "approver"


class Signature(NamedTuple):
    """One person's signature on one version of a pack."""

    id: int
    pack_id: int
    role: Role
    actor: str
    signed_at: datetime
    conclusion: str
    digest: str  # of the file that was signed
