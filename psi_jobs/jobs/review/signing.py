"""Sign an issued pack: one person reviews it, and another approves that review."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from psi_jobs.config.project import Project
from psi_jobs.domain.packs import Role, Signature
from psi_jobs.errors import FormError, UsageError
from psi_jobs.history import packs
from psi_jobs.jobs.ownership import open_own_history

LONGEST_CONCLUSION = 4_000
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class SignOff(NamedTuple):
    """How far one version of a pack has come, and who may sign it next."""

    signatures: Sequence[Signature]  # oldest first
    is_superseded: bool = False

    @property
    def reviews(self) -> list[Signature]:
        return [one for one in self.signatures if one.role is Role.REVIEWER]

    @property
    def review(self) -> Signature | None:
        """The latest, which is the one that an approval is for."""
        return self.reviews[-1] if self.reviews else None

    @property
    def approval(self) -> Signature | None:
        return next((one for one in self.signatures if one.role is Role.APPROVER), None)

    @property
    def state(self) -> str:
        if self.is_superseded:
            return "approved, then superseded" if self.approval else "superseded"
        if self.approval:
            return "approved"
        return "awaiting approval" if self.review else "awaiting review"

    def refusal(self, role: Role, actor: str) -> str | None:
        """Say why this person may not sign in this role, if they may not."""
        if self.approval:
            return f"{self.approval.actor} has approved this pack, so it takes no more signatures."
        if self.is_superseded:
            return "A later version of this pack has been issued. Sign that one."
        if role is Role.REVIEWER:
            return None
        if not self.review:
            return "A pack must be reviewed before it is approved."
        if actor.casefold() in (review.actor.casefold() for review in self.reviews):
            return "You reviewed this pack, so someone else must approve it."
        return None


def sign(
    project: Project,
    pack_id: int,
    role: Role,
    actor: str,
    conclusion: str,
    digest: str,
    review_id: int | None = None,
) -> Signature:
    """`digest` and `review_id` say which file and which review the signer was looking at."""
    if not actor.strip():
        raise UsageError("A signature needs a login.")
    with open_own_history(project, create=False) as history:
        pack = packs.header(history, pack_id)
        if pack is None:
            raise UsageError(f"There is no pack {pack_id}.")
        packs.content(history, pack.id)  # which refuses a file that was altered
        if digest != pack.digest:
            raise UsageError("That is not the digest of this pack. Open the pack again.")
        with history.pack_lock():
            is_superseded = packs.versions(history, pack.period)[0] != pack
            so_far = SignOff(packs.signatures(history, [pack.id])[pack.id], is_superseded)
            if refusal := so_far.refusal(role, actor):
                raise UsageError(refusal)
            if role is Role.APPROVER and so_far.review and so_far.review.id != review_id:
                raise UsageError("There is a newer review. Read it before you approve.")
            return packs.add_signature(history, pack, role, actor, _checked(conclusion, role))


def _checked(conclusion: str, role: Role) -> str:
    text = "\n".join(conclusion.strip().splitlines())
    if role is Role.REVIEWER and not text:
        raise FormError(conclusion="A review needs a conclusion.")
    if len(text) > LONGEST_CONCLUSION:
        limit = f"{LONGEST_CONCLUSION:,} characters, and this has {len(text):,}"
        raise FormError(conclusion=f"A conclusion has at most {limit}.")
    if found := _UNSTORABLE.search(text):
        raise FormError(conclusion=f"Remove the control character U+{ord(found[0]):04X}.")
    return text
