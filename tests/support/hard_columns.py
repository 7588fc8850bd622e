"""Columns that PSI libraries commonly get wrong, with what each must give."""

import numpy as np

ROWS = 20_000


def hard_columns():
    """For each: baseline, current, status, and the PSI to within 0.02 where one is stated."""
    random = np.random.default_rng(1)

    def with_share(values, share, value):
        values = values.copy()
        values[random.permutation(ROWS)[: round(share * ROWS)]] = value
        return values

    def normal():
        return random.normal(50, 10, ROWS)

    def amounts():
        return random.lognormal(5, 2.5, ROWS)

    def rare():
        return np.array([f"n{number}" for number in random.integers(5_000, size=ROWS)], object)

    def countries():
        return random.choice(["GB", "CN", "cn", "NA"], ROWS).astype(object)

    ones, zeros = np.ones(ROWS), np.zeros(ROWS, int)
    return {
        "zeros": (with_share(amounts(), 0.95, 0), with_share(amounts(), 0.70, 0), "critical", None),
        "flag": (with_share(zeros, 0.02, 1), with_share(zeros, 0.20, 1), "critical", None),
        "constant_up": (ones, with_share(ones, 0.5, 2), "critical", None),
        "constant_down": (ones, with_share(ones, 0.5, 0), "critical", None),
        "some_null": (normal(), with_share(normal(), 0.3, np.nan), "critical", None),
        "all_null": (normal(), np.full(ROWS, np.nan), "critical", None),
        "infinity": (normal(), with_share(normal(), 0.1, np.inf), "critical", None),
        "minus_infinity": (normal(), with_share(normal(), 0.1, -np.inf), "critical", None),
        "beyond": (normal(), with_share(normal(), 0.15, 1e6), "warning", 0.14),
        "tripled": (amounts(), 3 * amounts(), "warning", 0.19),
        "new_level": (countries(), with_share(countries(), 0.2, "KP"), "critical", None),
        "special": (
            with_share(normal(), 0.01, -999),
            with_share(normal(), 0.09, -999),
            "warning",
            0.18,
        ),
        "rare": (rare(), rare(), "inconclusive", 0.0),
        "rare_takeover": (rare(), with_share(rare(), 0.5, "n7"), "critical", None),
    }


OVERRIDES = {"special": {"special_values": [-999]}}

# Counts on each side, the PSI, and its decimal places.
KNOWN_VALUES = [
    ([300, 400, 300], [250, 450, 300], 0.0150, 4),
    # From OptBinning's scorecard monitoring tutorial.
    (
        [565, 803, 807, 729, 1015, 565, 417, 752, 823, 845],
        [236, 334, 331, 310, 416, 269, 185, 298, 407, 352],
        0.004776,
        6,
    ),
]


def levels(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def awkward(random, rows):
    """Ties, extremes and missing values, in proportions that differ from call to call."""
    pool = [
        0.0,
        -0.0,
        1.0,
        5e-324,
        0.1,
        -999,
        1.7976931348623157e308,
        -1e300,
        np.nan,
        np.inf,
        -np.inf,
    ]
    chosen = random.choice(pool, rows, p=random.dirichlet(np.full(len(pool), 0.2)))
    return np.where(random.random(rows) < random.random(), chosen, random.standard_cauchy(rows))
