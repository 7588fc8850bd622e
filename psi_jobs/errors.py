"""The failures that users are told about, and the scrubbing that keeps passwords out of them."""

import re
from urllib.parse import quote, quote_plus

from psi_jobs.domain.problems import AlertKey, Failure, Kind, Problem

SHORT_SECRET = 4
_secrets: set[str] = set()


class PsiError(Exception):
    """A failure whose message is fit to show, store and mail."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    @property
    def problem(self) -> Problem:
        return Problem(AlertKey(self.kind), str(self))


class ConfigError(PsiError):
    """A mistake in `psi.yml`, or in something that it points at."""

    def __init__(self, message: str) -> None:
        super().__init__(Failure.CONFIGURATION, message)


class UsageError(PsiError):
    """A command was called with arguments that it cannot work with."""

    def __init__(self, message: str) -> None:
        super().__init__(Failure.USAGE, message)


class FormError(UsageError):
    """Mistakes in what someone typed. The site shows each beside its field."""

    def __init__(self, **by_field: str) -> None:
        super().__init__(" ".join(by_field.values()))
        self.by_field = by_field


def conceal(secret: str | None) -> None:
    """Remember a password, so that `summarise` removes it in any of its spellings."""
    if secret:
        _secrets.update({secret, quote(secret, safe=""), quote_plus(secret)})


def summarise(error: BaseException | str) -> str:
    """Cut a library's or server's error to one line. Later lines may quote SQL, rows and URLs."""
    cause = getattr(error, "orig", None) or error
    text = str(getattr(cause, "message", None) or cause)
    for secret in sorted(_secrets, key=len, reverse=True):
        # Masking a letter in every word would garble the message, and show which letter it is.
        pattern = rf"(?<!\w){re.escape(secret)}(?!\w)"
        is_short = len(secret) < SHORT_SECRET
        text = re.sub(pattern, "***", text) if is_short else text.replace(secret, "***")
    line = text.strip().partition("\n")[0].rstrip()[:300] or type(cause).__name__
    return line if line.endswith((".", "!", "?")) else f"{line}."
