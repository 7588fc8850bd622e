from decimal import Decimal

from psi_jobs.warehouse import packed_sums
from psi_jobs.warehouse.packed_sums import unpack_sum, weight_exponent


def test_the_worked_example(monkeypatch):
    monkeypatch.setattr(packed_sums, "DIGITS_A_SLOT", 3)
    assert unpack_sum(7_450_250, 3) == [250, 450, 7]


def test_the_largest_count_does_not_carry_over():
    counts = [999_999_999_999, 0, 1, 999_999_999_999]
    total = sum(count * 10 ** weight_exponent(place) for place, count in enumerate(counts))
    assert unpack_sum(Decimal(total), 4) == counts


def test_a_sum_of_no_rows_is_null():
    assert unpack_sum(None, 2) == [0, 0]
