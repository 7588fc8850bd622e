import math

from psi_jobs.domain.bins import NumericBins, just_above
from tests.support.builders import numbers


def test_a_bin_is_a_sum_of_cells_and_a_special_value_has_its_own():
    bins = NumericBins(edges=(10.0,), specials=(5.0,), span=(1.0, 20.0))
    cells = numbers({-3: 1, 0: 2, 5: 4, 9: 8, 10: 16, 99: 32, math.nan: 64, math.inf: 128}, bins)
    assert bins.labels == ["< 10", "≥ 10", "5 (special)", "missing"]
    assert bins.total_by_bin(cells) == [11, 48, 4, 192]
    assert bins.rows_between(cells, 1.0, 10.0) == 8


def test_a_value_with_a_bin_to_itself_closes_its_neighbours():
    bins = NumericBins(edges=(0.0, just_above(0.0), 25_000.0), points=(0.0,))
    assert list(zip(bins.labels, bins.kinds, strict=True)) == [
        ("< 0", "range"),
        ("0", "value"),
        ("> 0 to < 25,000", "range"),
        ("≥ 25,000", "range"),
        ("missing", "missing"),
    ]


def test_labels_have_enough_digits_to_differ():
    assert NumericBins(edges=(1.00001, 1.00002)).labels[1] == "1.00001 to < 1.00002"
