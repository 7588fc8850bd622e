from psi_jobs.checks.columns import match_columns
from psi_jobs.domain.columns import ColumnType
from tests.support.builders import baseline, counts, evaluated, found, levels, model, numbers

ONE = numbers({10: 100})


def test_each_way_in_which_columns_can_differ():
    frozen = baseline(counts(wider=ONE, text=ONE, gone=ONE, excluded=ONE))
    columns = {
        "WIDER": ColumnType.INTEGER,
        "text": ColumnType.TEXT,
        "extra": ColumnType.REAL,
        "opened": ColumnType.DATE,
    }
    countable, problems = match_columns(model(exclude=["excluded"]), frozen, columns)
    assert {name: (f.name, f.type) for name, f in countable.items()} == {
        "wider": ("WIDER", ColumnType.INTEGER)
    }
    assert [problem.key[:2] for problem in problems] == [
        ("column_retyped", "text"),
        ("column_dropped", "gone"),
        ("new_column", "extra"),
    ]


def test_a_feature_that_is_not_logged_on_a_day_with_rows_is_dropped():
    measurement = evaluated(counts(x=ONE, c=levels(a=100)), counts(x=ONE, c=levels()))
    assert found(measurement, "column_dropped") == [("c has no values logged on 2026-02-01.", True)]
