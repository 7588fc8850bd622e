from tests.support.builders import counts, evaluated, found, levels


def rows(number):
    return counts(c=levels(a=number // 2, b=number // 2))


def test_it_names_a_window_that_would_be_enough():
    # With two bins, the bound is (1/10,000 + 1/m) × 10.828, which is under 0.10 from m = 110.
    expected = "20 rows: too few to judge c. About 110 rows would be enough: set window_days: 6."
    assert found(evaluated(rows(10_000), rows(20)), "too_small") == [(expected, True)]


def test_no_window_mends_a_tiny_baseline():
    ((message, _),) = found(evaluated(rows(20), rows(10_000)), "too_small")
    assert message.endswith("The baseline's 20 rows are too few for any window.")


def test_it_stays_in_doubt_for_six_days_after_a_small_one():
    def doubts(days_since):
        return found(evaluated(rows(10_000), rows(20), *[rows(500)] * days_since), "too_small")

    assert (doubts(6), doubts(7)) == ([("A recent night was too small to judge.", False)], [])
