"""A bins file serves a log on every engine."""

from tests.scenarios.test_documented import COUNTRIES, SCORES, document
from tests.support.bank import counts, day


def test_a_log_is_counted_in_the_files_bins(each):
    document(each)
    log = {
        "feature": ["score"] * 1_000 + ["country"] * 1_000,
        "value": [*(SCORES + 0.4).tolist(), *[None] * 1_000],
        "label": [None] * 1_000 + COUNTRIES,
    }
    each.store({"day": [day(1)] * 2_000} | log)
    each.model |= {
        "long": {"feature_column": "feature", "value_column": "value", "text_column": "label"},
        "overrides": {"score": {"round": 0}},
        "cutoffs": {"score": [61]},
    }
    assert "2 features" in each.cli("check").out  # no recent row names them
    done = each.run()
    assert list(counts(done.results["score"]).values()) == [(300, 250), (400, 450), (300, 300)]
    assert list(counts(done.results["country"]).values()) == [(700, 700), (297, 297), (3, 3)]
    assert done.problems == set()
