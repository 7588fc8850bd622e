"""Right-closed bins and rounding count alike on every engine, whatever type holds the numbers."""

import numpy as np

from tests.support.bank import counts

# To two decimals: -2.68, -2.67, 0, 0.1, 0.12, 0.13, 2.67, 2.68 and 7.
WRITTEN = [-2.675, -2.674, 0.004, 0.1, 0.124, 0.125, 2.674, 2.675, 6.995]
VALUES = np.repeat(WRITTEN, [2**at for at in range(9)])


def test_closed_and_round(each):
    sides = dict.fromkeys(("wide", "single", "fixed", "unrounded"), (VALUES, VALUES))
    single = "FLOAT" if each.warehouse.name == "mariadb" else "REAL"
    each.load_sides(sides, {"single": single, "unrounded": single, "fixed": "DECIMAL(9, 3)"})
    each.model |= {
        "edges": [-2.68, 0.12, 2.67],
        "special_values": [7],
        "closed": "right",
        "round": 2,
        "overrides": {"unrounded": {"round": None, "edges": [0.1]}},
    }
    results = each.run().results
    expected = {
        "≤ -2.68": 1,
        "> -2.68 to ≤ 0.12": 2 + 4 + 8 + 16,
        "> 0.12 to ≤ 2.67": 32 + 64,
        "> 2.67": 128,
        "7 (special)": 256,
    }
    for name in ("wide", "single", "fixed"):
        assert counts(results[name]) == {label: (n, n) for label, n in expected.items()}
    assert counts(results["unrounded"])["≤ 0.1"] == (15, 15)
    shown = each.cli("explain", "txn", "single", "--sql").out
    rows = each.warehouse.execute(shown[shown.index("SELECT") :].strip("; \n"))
    assert sorted(n for _, n in rows) == sorted(expected.values())
