from tests.support.builders import counts, evaluated, found, levels, population


def split(**rows):
    segments = {f"region={name}": population(c=levels(a=n)) for name, n in rows.items()}
    return counts(c=levels(a=sum(rows.values()))) | segments


def test_a_new_or_vanished_segment_is_certain_only_if_it_is_too_large_for_chance():
    measurement = evaluated(split(north=900, south=99, west=1), split(north=800, east=200))
    assert found(measurement, "new_segment") == [
        ("region=east is new, with 20% of rows and no baseline.", True)
    ]
    assert found(measurement, "vanished_segment") == [
        ("region=south has no rows. It was 9.9% of the baseline.", True),
        ("region=west has no rows. It was 0.1% of the baseline.", False),
    ]


def test_a_day_counted_without_segments_says_nothing_of_them():
    assert found(evaluated(split(north=1_000), counts(c=levels(a=1_000))), "vanished_segment") == []
