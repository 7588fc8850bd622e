"""Stand-ins for values that must not be stored, which still let a change be seen."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.privacy import Privacy
from psi_jobs.screening.people import MOST_ORDINARY_LEVELS, is_contact_or_account, is_short_code
from psi_jobs.screening.person_names import are_names, is_country, is_surely_a_name
from psi_jobs.stats.levels import fingerprint

# Few enough that a great many possible values share each, and so many that none fills by chance.
GROUPS = 1_024
COARSE_STEPS = 100  # at least this many span a withheld column's range
_STAND_IN = "withheld #"


def stand_ins(
    levels: Collection[str], privacy: Privacy, is_known: Callable[[str], bool] | None
) -> dict[str, str]:
    """Return a stand-in for each level that must be withheld.

    `is_known` says whether the baseline has a level. It is None while the baseline is counted.
    """
    return {level: _stand_in(level) for level in _to_withhold(levels, privacy, is_known)}


def _to_withhold(
    levels: Collection[str], privacy: Privacy, is_known: Callable[[str], bool] | None
) -> Collection[str]:
    if privacy is not Privacy.GUARDED:
        return levels if privacy is Privacy.WITHHELD else ()
    if is_known is None:
        return list(filter(is_contact_or_account, levels))
    # A column can start to hold people after its baseline was screened.
    new = [level for level in levels if not is_known(level)]
    if len(new) - sum(map(is_short_code, new)) > MOST_ORDINARY_LEVELS or are_names(new):
        return [level for level in new if not is_country(level)]
    return [level for level in new if is_contact_or_account(level) or is_surely_a_name(level)]


def _stand_in(level: str) -> str:
    return f"{_STAND_IN}{int(fingerprint(level), 16) % GROUPS}"


def is_stand_in(level: str) -> bool:
    return level.startswith(_STAND_IN)


def with_round_edges(bins: NumericBins, keeps_edges: bool) -> NumericBins:
    """Replace each value from the rows with a round number near it. Stated edges can be kept."""
    if bins.span is None:
        return bins
    low, high = bins.span
    width = max(high - low or abs(high), 1)
    step = 10 ** max(1, math.floor(math.log10(width / COARSE_STEPS)))

    def down(value: float) -> float:
        return float(math.floor(value / step) * step)

    edges = tuple(sorted(set(map(down, bins.edges)) | {down(p) + step for p in bins.points}))
    span = down(low) - step, down(high) + step
    masses = tuple(value for value in bins.masses if value in bins.edge_values)
    bins = replace(bins, points=(), span=span, redacted_extremes=(), masses=masses)
    return bins if keeps_edges else replace(bins, edges=edges, upper_ends=())
