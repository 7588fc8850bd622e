import pytest

from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import LevelBins
from psi_jobs.domain.method import Rules
from psi_jobs.stats.judge import judge, judge_all, status_of
from tests.support.builders import baseline, counts, evaluated, levels, population


@pytest.mark.parametrize(
    ("psi", "bound", "note", "status"),
    [
        (0.0999, 0.02, None, "stable"),
        (0.10, 0.02, None, "warning"),
        (0.25, None, None, "critical"),
        (0.30, 0.30, None, "inconclusive"),
        (0.01, 0.25, None, "inconclusive"),
        (0.0, 0.0, "every value is missing", "inconclusive"),
    ],
)
def test_status(psi, bound, note, status):
    assert status_of(psi, bound, note, Rules()) == status


def test_segments_share_alpha_and_a_column_is_not_split_by_itself():
    both = {"c": levels(a=50, b=50), "region": levels(north=50, south=50)}
    before = counts(**both) | {
        "region=north": population(**both),
        "region=south": population(**both),
    }
    after = counts(**both) | {"region=north": population(**both), "region=east": population(**both)}
    results = judge_all(baseline(before, segments=["region"]), after, dict.fromkeys(both, Rules()))
    strict = 0.001 / (3 * 2 * 30)
    assert [(r.feature, r.segment, r.verdict.status, r.rules.significance) for r in results] == [
        ("c", "", "stable", 0.001),
        ("c", "region=east", "inconclusive", strict),
        ("c", "region=north", "inconclusive", strict),
        ("c", "region=south", "no_data", strict),
        ("region", "", "stable", 0.001),
    ]


def test_a_segment_uses_the_name_that_the_whole_population_gives_a_level():
    before = counts(c=levels(a=900, b=100)) | {"region=north": population(c=levels(a=500))}
    # On each day of a window, the level had too few rows in this segment to be named there.
    in_segment = LevelCounts({"a": 70, "b": 30}, {"a": "a"})
    after = counts(c=levels(a=170, b=30)) | {"region=north": population(c=in_segment)}
    result = evaluated(before, after).results[1]
    assert result.lead.sentence == "New level b takes 30% of rows."


def test_the_share_that_gives_a_level_a_bin_can_be_set():
    before, after = levels(a=9_260, b=700, c=30, d=9, e=1), levels(a=9_260, b=700, d=9, e=31)

    def judged(*settings):
        return judge(LevelBins(*settings), before, after, Rules())

    assert (judged().bins.labels, judged().psi) == (["a", "b", "other"], 0)
    assert judged(0.07).bins.labels == ["a", "b", "other"]
    assert judged(0.0701).bins.labels == ["a", "other"]
    assert judged(0).bins.labels == ["a", "b", "c", "e", "other"]
    assert judged(0, 1).bins.labels == ["a", "b", "c", "d", "e"]
    # c: (0.003 − 0.00005) × ln(60) = 0.01208. e: 0.003 × ln(31) = 0.01030.
    assert judged(0).psi == pytest.approx(0.02238, abs=5e-6)
