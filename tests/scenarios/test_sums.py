"""One feature's summed results are the pack's own."""

from psi_jobs.config.load import load_project
from psi_jobs.domain.periods import Period
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.review.sums import feature_sums, model_sums
from tests.support.bank import CRITICAL, day, usual

# These look like parts of the JSON in which a day is stored.
AWKWARD = ["counts", "features", "rows", "1", "other", 'x"amount']
REGIONS = ['a}},"b', '":{"rows":1,"features":{', "é\\"]


def test_one_feature_alone_gives_what_the_whole_model_gives(empty):
    def generate(random, rows):
        awkward = {name: random.choice(["u", "v"], rows) for name in AWKWARD}
        return awkward | usual(random, rows) | {"region": random.choice(REGIONS, rows)}

    empty.generate = generate
    empty.model |= {"segments": ["region"], "show_values": ["region"]}
    empty.load(range(-2, 1))
    for number in (1, 2):
        empty.night(number, **CRITICAL)
    project, month = load_project(empty.config), Period.month_of(day(1))
    (model,) = project.models
    with open_history(project) as history:
        (whole,) = model_sums(history, model, month)
        assert set(AWKWARD) < set(whole.whole)
        assert len({result.segment for result in whole.results}) == 4
        for name in whole.whole:
            (part,) = feature_sums(history, model, name.upper(), month)
            assert part.results == [r for r in whole.results if r.feature == name]
            assert part.rows == 4_000
        assert feature_sums(history, model, "absent", month) == []
