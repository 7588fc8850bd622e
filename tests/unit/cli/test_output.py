import sys

import pytest

from psi_jobs.cli.output import Figures, print_table, psi_cell


@pytest.mark.parametrize("is_terminal", [False, True])
def test_figures_are_aligned_right_and_wide_characters_count_twice(
    capsys, monkeypatch, is_terminal
):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "dumb")
    print_table(("Name", Figures("Rows"), "Note"), [("金额额", 12_000, None), ("a\nb", 7, "[red]")])
    assert capsys.readouterr().out.splitlines() == [
        "Name      Rows  Note",
        "金额额  12,000",
        "a b          7  [red]",
    ]


@pytest.mark.parametrize(
    ("psi", "shown"),
    [(0.09999, "0.0999"), (0.1 - 1e-12, "0.0999"), (0.1, "0.1000"), (3e-9, "0.0000")],
)
def test_a_psi_never_reads_as_a_threshold_that_it_did_not_reach(psi, shown):
    assert psi_cell(psi) == shown
