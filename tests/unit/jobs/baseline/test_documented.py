"""Reading a bins file, with no warehouse."""

import math

import numpy as np
import pytest
from openpyxl import Workbook

from psi_jobs.config.rows import BaselineRows
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning, Rules
from psi_jobs.errors import PsiError
from psi_jobs.jobs.baseline.documented.levels import listed_bins
from psi_jobs.jobs.baseline.documented.numbers import InexactCutoff, numeric_bins
from psi_jobs.jobs.baseline.documented.table import digest_of, read_table
from psi_jobs.stats.cells import count_values
from psi_jobs.stats.judge import ALL_IN_ONE_BIN, ZEROS_UNKNOWN, judge

CLEAN = 'feature,bin,count\nx,"(-inf, 20.5]",300\nx,"(20.5, 60]",1400\nx,"(60, inf)",300\n'
SHARES = CLEAN.replace("count", "share").replace("1400", "70").replace("300", "15")
EXPECTED = {"≤ 20.5": 300, "> 20.5 to ≤ 60": 1_400, "> 60": 300}


@pytest.fixture
def table(tmp_path):
    def read(text, **settings):
        (path := tmp_path / "bins.csv").write_bytes(text.encode())
        return read_table(path, BaselineRows(bins="bins.csv", **settings))

    return read


def file_of(bins):
    """`bins` has each bin's rows, or is a list of bins with 100 each."""
    rows = bins.items() if isinstance(bins, dict) else [(text, 100) for text in bins]
    quoted = ((text.replace('"', '""'), count) for text, count in rows)
    return "feature,bin,count\n" + "".join(f'x,"{text}",{count}\n' for text, count in quoted)


def numeric(read, decimals=None, mark=None, **binning):
    return numeric_bins(read["x"], Binning(**binning), decimals, mark)


def totals(bins, cells):
    return {label: n for label, n in zip(bins.labels, bins.total_by_bin(cells), strict=True) if n}


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n\r\n"), {"rows": 2_000}),
        ("Scorecard 4\n\n" + CLEAN.replace("feature,bin,count", "Variable, BIN , Count"), {}),
        (CLEAN.replace(',"', ', "').replace('",', '" , ') + ",,\n", {}),
        ("feature;bin;count\nx;(-∞, 20,5];300\n;(20,5, 60];1 400\n;(60,∞);300\n;Total;2000", {}),
        (CLEAN.replace("1400", "1.400").replace("20.5", "20,5"), {"decimal": ","}),
        (CLEAN.replace("1400", '"1,400"').replace("300", "300.0"), {}),
        (CLEAN.replace("1400", "0.7").replace("300", "0.15"), {"rows": 2_000}),
        (CLEAN.replace("1400", "70").replace("300", "15"), {"rows": 2_000}),
        (
            SHARES.replace("share", "share,rows").replace("70", "70%,").replace("15", "15 %,2000"),
            {},
        ),
        (SHARES.replace("70", '"70,0"'), {"rows": 2_000}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_bins(table, text, settings):
    assert totals(*numeric(table(text, **settings), mark=settings.get("decimal"))) == EXPECTED


def test_rounded_shares_are_scaled_to_the_rows(table):
    read = table(file_of({"a": "33%", "b": "33%", "c": "33%"}), rows=1_000)
    assert [entry.rows for entry in read["x"]] == [334, 333, 333]


def test_only_the_contents_make_the_digest(table):
    heading, *lines = CLEAN.splitlines()
    assert digest_of(table("\r\n".join([heading, *lines[::-1]]))) == digest_of(table(CLEAN))
    assert digest_of(table(CLEAN.replace("1400", "1401"))) != digest_of(table(CLEAN))


def test_a_workbook_is_read_and_its_mistakes_have_its_own_rows(tmp_path):
    book, path = Workbook(), tmp_path / "bins.xlsx"
    lines = [["x", "(-inf, 20.5]", 0.15], [], [None, "(20.5, 60]", 0.7], [None, "(60, inf)", 0.15]]
    for row in [["Model document"], [], ["Feature", "Bin", "Share"], *lines]:
        book.active.append(row)
    book.save(path)
    settings = BaselineRows(bins="bins.xlsx", rows=2_000)
    assert totals(*numeric(read_table(path, settings))) == EXPECTED
    book.active["C6"] = -0.7
    book.save(path)
    with pytest.raises(PsiError, match=r"bins\.xlsx, line 6: -0\.7 is negative"):
        read_table(path, settings)


@pytest.mark.parametrize(
    ("bins", "labels"),
    [
        (["00.[-inf ~ 20)", "01.[20 ~ inf)", "02.nan"], ["< 20", "≥ 20", "missing"]),
        (["(-inf, 20.00)", "[20.00, inf)", "Missing"], ["< 20", "≥ 20", "missing"]),
        (["[-Inf,20)%,%missing", "[20, Inf)", "-9"], ["< 20 or missing", "≥ 20", "-9 (special)"]),
        (["0", "(0, 2)", "[2, 2]", "]2; +∞["], ["0", "> 0 to < 2", "2", "> 2"]),
        (["-999", "[0, 20)", "[20, 1e3]"], ["-999", "0 to < 20", "20 to ≤ 1000"]),
        (["1%,%3", "2"], ["1 or 3", "2"]),
    ],
)
def test_numeric_bins_as_tools_print_them(table, bins, labels):
    assert totals(*numeric(table(file_of(bins)))) == dict.fromkeys(labels, 100)


def test_one_bin_for_all_special_values_and_rows_beyond_the_outer_bins(table):
    read = table(file_of({"[0, 20)": 100, "[20, 100]": 100, "Special": 50, "": 250}))
    bins, _ = numeric(read, special_values=(-2.0, -1.0))
    cells = count_values(np.array([-5, -2, -1, 0, 100, 101, 102, math.nan]), bins.cuts)
    assert totals(bins, cells) == {
        **{"< 0": 1, "0 to < 20": 1, "20 to ≤ 100": 1, "> 100": 2},
        **{"-2 (special) or -1 (special)": 2, "missing": 1},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (file_of(["[0, 20)", "[30, 40)"]), r"line 3: there is a gap between \[0, 20\) on line 2"),
        (file_of(["[0, 20)", "(20, 40)"]), "line 3: there is a gap"),
        (file_of(["[0, 20]", "[20, 40)"]), r"line 3: \[20, 40\) overlaps \[0, 20\] on line 2"),
        (file_of(["[0, 20)", "[0,20)"]), "line 3: .* repeats line 2"),
        (file_of(["missing", "[0, 20)", "NaN"]), "line 4: NaN repeats line 2"),
        (file_of(["[0.00, 0.00)"]), "line 2: .* holds no number"),
        (file_of(["[0, 20)", "20-60"]), "line 3: x is numeric, but '20-60' is not an interval"),
        (file_of(["[0, 1,000)"]), "line 2: .* 1,000 may have decimals or thousands"),
        (file_of(["[0,5,1)"]), "line 2: .* two ways"),
        (file_of(["[0, 20)", "Special"]), "line 3: say which values these are"),
        (file_of({"[0, 20)": 5, "[20, 30)": 5, "": 7}), "line 4: it names no bin"),
        (file_of({"[0, 20)": 0}), "line 2: the counts of x add up to 0"),
        (file_of({"[0, 20)": ""}), "line 2: '' is neither a count nor a share"),
        (file_of({"[0, 20)": 0.5}), "line 2: 0.5 is not a count. Shares need `rows`"),
        ("Title\n\n" + CLEAN.replace("\n", "\n\n").replace("1400", "-4"), "line 7: -4 is negative"),
        ("feature,bin,count\nx,(0, 1],5", "line 2: it has too many cells"),
        ("feature,bin,share,rows\nx,1,0.3,50\nx,2,0.6,50", "line 2: the shares of x add up to 90%"),
        ("feature,bin,share,rows\nx,1,0.4,50\nx,2,0.6,60", "line 3: rows is 60 here, but 50"),
        ("feature,bin,count,rows\nx,1,20,50\nx,2,20,50", "line 2: .* add up to 40, but rows is 50"),
        ("feature,count\nx,1", "line 1: it must name the columns feature, bin, and count or share"),
        ("feature,bin,count\n", "line 1: there are no bins"),
        ("", "has none of the columns feature, bin"),
    ],
)
def test_a_mistake_is_named_with_its_line(table, text, message):
    with pytest.raises(PsiError, match=message):
        numeric(table(text))


def test_whole_numbers_leave_no_gap_and_give_the_cut_offs_above_an_edge(table):
    read = table(file_of({"[0, 20]": 300, "(20, 60]": 400, "[61, 100]": 300}))
    bins, cells = numeric(read, decimals=0, cutoffs=((21.0, None), (61.0, None), (21.0, 61.0)))
    assert [bins.rows_between(cells, *band) for band in bins.cutoffs] == [700, 300, 400]


@pytest.mark.parametrize(
    ("bins", "decimals", "cutoff"),
    [
        (["(0, 20]", "(20, 60]"], 0, 20.0),
        (["(0, 20]", "(20, 60]"], None, 21.0),
        (["[0, 20)", "[20, 60)%,%missing"], 0, 20.0),
    ],
)
def test_a_cut_off_inside_a_bin_is_refused(table, bins, decimals, cutoff):
    with pytest.raises(InexactCutoff, match="does not say how many rows were at or above 2"):
        numeric(table(file_of(bins)), decimals, cutoffs=((cutoff, None),))


@pytest.mark.parametrize(
    ("bins", "values", "note"),
    [
        ({"[0, 2)": 950, "[2, inf)": 50}, {0: 300, 1: 650, 3: 50}, ZEROS_UNKNOWN),
        ({"[0, 1)": 950, "[1, inf)": 50}, {0: 950, 1: 50}, None),
        ({"[0, 90)": 995, "[90, inf)": 5}, {0: 10, 40: 985, 95: 5}, None),
        ({"[0, 90)": 1_000, "[90, inf)": 0}, {0.2: 500, 0.7: 500}, ALL_IN_ONE_BIN),
    ],
)
def test_bins_that_could_not_show_a_change_are_inconclusive(table, bins, values, note):
    bins, before = numeric(table(file_of(bins)))
    after = count_values(np.repeat(list(values), list(values.values())), bins.cuts)
    verdict = judge(bins, before, after, Rules())
    assert (verdict.psi, verdict.status, verdict.note) == (
        0,
        "inconclusive" if note else "stable",
        note,
    )


@pytest.mark.parametrize(
    ("holds", "text", "label"),
    [
        (ColumnType.TEXT, "['a' \"it's\"\n 'c, d']", "a or c, d or it's"),
        (ColumnType.TEXT, "[Pensioner, State servant]", "Pensioner or State servant"),
        (ColumnType.TEXT, "['a', 'b']\nCategories (3, object): ['a', 'b', 'c']", "a or b"),
        (ColumnType.TEXT, "a%,%b%,%missing", "a or b or missing"),
        (ColumnType.TEXT, "a, b", "a, b"),
        (ColumnType.TEXT, "NA", "NA"),
        (ColumnType.TEXT, "Special", "Special"),
        (ColumnType.TEXT, '"missing"', '"missing"'),
        (ColumnType.TEXT, "[20, 60]", "[20, 60]"),
        (ColumnType.TEXT, "[a, b, c, d, e, f, g]", "a or b or c or d or e or 2 more"),
        (ColumnType.DOUBLE, "[1. 2.5]", "1 or 2.5"),
        (ColumnType.BOOLEAN, "TRUE", "true"),
    ],
)
def test_levels_as_tools_print_them(table, holds, text, label):
    _, counts = listed_bins(table(file_of([text]))["x"], holds)
    assert (list(counts.names.values()), counts.rows) == ([label], 100)


@pytest.mark.parametrize(
    ("bins", "message"),
    [
        (["a%,%b", "['b' 'c']"], "line 3: b is on line 2 too"),
        (["['a']", "Special"], "line 3: write the special levels"),
        (["['a' 'b' ... 'z']"], "line 2: .* cut short"),
    ],
)
def test_a_mistake_in_the_levels_is_named_with_its_line(table, bins, message):
    with pytest.raises(PsiError, match=message):
        listed_bins(table(file_of(bins))["x"], ColumnType.TEXT)
