"""Turn a driver's error into a failure that is safe to store and mail."""

import re

from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, summarise

_MISSING = re.compile(
    r"(relation|table|view|schema|catalog|object)\b.*(does ?n.t exist|not found|cannot be found)"
    r"|unknown (table|database)|no such table|no files found|invalid object name|not found: table",
    re.IGNORECASE,
)
_ABOUT_SYNTAX = re.compile(
    r"(?!.*cannot parse).*(syntax.error|parser error|SQL syntax|incorrect syntax)", re.IGNORECASE
)
_REPLAY = re.compile("conflict with recovery|recovery conflict")
# Errors about a value quote it, and it may be a customer's.
_ABOUT_A_VALUE = re.compile(
    r"cannot (be )?cast|cast_invalid|conver(t|ted|ting)\b|conversion"
    r"|invalid (input|value|format|number|character)"
    r"|pars(e|ing)\b|malformed|out of range|not recognized|incorrect .* value|decode",
    re.IGNORECASE,
)


class TornRead(Exception):
    """Two queries over the same rows saw different rows, because a load landed between them."""


def query_failure(error: Exception) -> PsiError:
    reason = summarise(error)
    if _REPLAY.search(reason):
        return PsiError(Failure.UNSETTLED, f"The replica was replaying changes: {reason}")
    if getattr(error, "connection_invalidated", False):
        return PsiError(Failure.WAREHOUSE_UNREACHABLE, f"The warehouse hung up: {reason}")
    is_syntax = _ABOUT_SYNTAX.match(reason)
    cause = getattr(error, "orig", error)
    is_data_error = any(base.__name__ == "DataError" for base in type(cause).__mro__)
    if is_data_error or (_ABOUT_A_VALUE.search(reason) and not is_syntax):
        reason = (
            f"a value could not be read or converted ({type(cause).__name__}). It is not "
            "shown, as it may be personal data; run the model's query to see it."
        )
    elif _MISSING.search(reason):
        return PsiError(Failure.MISSING_TABLE, f"The table cannot be found: {reason}")
    return PsiError(Failure.QUERY_FAILED, f"The warehouse refused a query: {reason}")
