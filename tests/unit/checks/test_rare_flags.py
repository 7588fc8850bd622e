from tests.support.builders import counts, evaluated, found, levels, numbers


def flags(raised, rows):
    return counts(pep=levels(no=rows - raised, yes=raised))


def test_quiet_days_add_up_until_an_ordinary_one():
    def is_certain(*raised):
        days = (flags(number, 1_000) for number in raised)
        ((_, certain),) = found(evaluated(flags(500, 100_000), *days), "rare_flag")
        return certain

    assert (is_certain(0), is_certain(0, 0, 0), is_certain(0, 0, 0, 5, 0)) == (False, True, False)


def test_a_flag_that_is_null_unless_raised():
    before, after = levels(missing=19_900, yes=100), levels(missing=20_000)
    ((message, _),) = found(evaluated(counts(pep=before), counts(pep=after)), "rare_flag")
    assert message.endswith("from 0.5% to 0% of rows (0 rows, where about 100 were expected).")


def test_neither_a_common_flag_nor_a_range_of_numbers_is_rare():
    assert found(evaluated(flags(2_000, 10_000), flags(0, 10_000)), "rare_flag") == []
    before, after = numbers({40: 9_900, 70: 100}), numbers({40: 10_000})
    assert found(evaluated(counts(x=before), counts(x=after)), "rare_flag") == []
