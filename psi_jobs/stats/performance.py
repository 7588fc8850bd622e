"""Conversion by band, Gini and KS from counts, and how far chance moves each."""

from itertools import accumulate
from typing import NamedTuple

from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.outcomes import OutcomeCounts, Performance, ScoreBand
from psi_jobs.phrases import number


class Estimate(NamedTuple):
    """A figure, its variance by chance alone, and the number of cases that sets that variance."""

    value: float
    variance: float
    cases: int


class Ranking(NamedTuple):
    """How well the bands put the cases that converted above those that did not."""

    gini: Estimate
    ks: Estimate


def performance(bins: NumericBins, counts: OutcomeCounts, is_reversed: bool = False) -> Performance:
    """A score `is_reversed` if its low values are the risky ones."""

    def band(label: str, yes: int, no: int, unknown: int) -> ScoreBand:
        return ScoreBand(label, yes + no + unknown, yes + no, yes)

    sides = counts.yes, counts.no, counts.unknown
    cutoffs = [
        band(f"at or above {number(low, 10)}", *(bins.rows_between(side, low) for side in sides))
        for low, high in bins.cutoffs
        if high is None
    ]
    ranked = ranking(bins, counts, is_reversed)
    return Performance(
        whole=band("all cases", *map(sum, sides)),
        bands=list(map(band, bins.labels, *map(bins.total_by_bin, sides), strict=True)),
        cutoffs=cutoffs,
        gini=ranked.gini.value if ranked else None,
        ks=ranked.ks.value if ranked else None,
    )


def conversion(band: ScoreBand) -> Estimate | None:
    if band.conversion is None:
        return None
    variance = band.conversion * (1 - band.conversion) / band.investigated
    return Estimate(band.conversion, variance, band.investigated)


def ranking(bins: NumericBins, counts: OutcomeCounts, is_reversed: bool = False) -> Ranking | None:
    """Special and missing scores have no place in the order, and are left out."""

    def least_risky_first(cells: Cells) -> list[int]:
        return bins.total_by_bin(cells)[: bins.range_count][:: -1 if is_reversed else 1]

    yes, no = least_risky_first(counts.yes), least_risky_first(counts.no)
    # Where only the top band is investigated, a Gini of 0 would say that the score is useless.
    bands_in_use = sum(map(any, zip(yes, no, strict=True)))
    if not (any(yes) and any(no) and bands_in_use > 1):
        return None
    return Ranking(_gini(yes, no), _ks(yes, no))


def _gini(yes: list[int], no: list[int]) -> Estimate:
    """2 × AUC − 1, where a pair in one band counts half. The variance is that of DeLong (1988)."""
    # For a case in each band: the share of its pairs with the other outcome that are in order.
    of_yes = _shares_below(no)
    of_no = [1 - share for share in _shares_below(yes)]
    auc = sum(n * share for n, share in zip(yes, of_yes, strict=True)) / sum(yes)
    variance = sum(
        n * (share - auc) ** 2 / sum(side) ** 2
        for side, shares in ((yes, of_yes), (no, of_no))
        for n, share in zip(side, shares, strict=True)
    )
    return Estimate(2 * auc - 1, 4 * variance, min(sum(yes), sum(no)))


def _shares_below(counts: list[int]) -> list[float]:
    """Return the share under each band, with half of the band itself."""
    total = sum(counts)
    return [(so_far - n / 2) / total for n, so_far in zip(counts, accumulate(counts), strict=True)]


def _ks(yes: list[int], no: list[int]) -> Estimate:
    """The widest gap between the two outcomes' running shares."""
    totals = sum(yes), sum(no)
    running = (
        (of_yes / totals[0], of_no / totals[1])
        for of_yes, of_no in zip(accumulate(yes), accumulate(no), strict=True)
    )
    shares = max(running, key=lambda pair: abs(pair[0] - pair[1]))
    variance = sum(p * (1 - p) / n for p, n in zip(shares, totals, strict=True))
    return Estimate(abs(shares[0] - shares[1]), variance, min(totals))
