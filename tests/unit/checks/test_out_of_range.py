import pytest

from tests.support.builders import counts, evaluated, found, numbers


@pytest.mark.parametrize(
    ("tonight", "expected"),
    [
        ({1: 5_000, 100: 4_900, 101: 100}, []),
        ({50: 9_800, 101: 200}, [("2% of rows lie above the baseline's range.", True)]),
        ({50: 9_800, 0: 200}, [("2% of rows lie below the baseline's range.", True)]),
        ({50: 9_800, 0: 100, 101: 100}, [("2% of rows lie outside the baseline's range.", True)]),
    ],
)
def test_over_one_percent_beyond_the_range(tonight, expected):
    measurement = evaluated(counts(x=numbers({50: 10_000})), counts(x=numbers(tonight)))
    assert found(measurement, "out_of_range") == expected
