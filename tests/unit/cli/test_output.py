import sys

import pytest

from psi_jobs.cli.output import Figures, print_table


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
