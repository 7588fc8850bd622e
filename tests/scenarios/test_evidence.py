"""The pack, verify, replay and explain."""

import re

import pytest

from tests.support.bank import CRITICAL, WARNING, day, shifted


@pytest.fixture
def month(bank):
    """February, with a breach, an acknowledgement and a missing day; then two days of March."""
    bank.model["segments"] = ["country"]
    for number in range(1, 31):
        if number != 20:
            bank.load(number, **(CRITICAL if 10 <= number <= 12 else {}))
    for number in (1, 10):
        bank.run(number)
    bank.cli("acknowledge", 1, "--until", day(15), "--reason", "Feed <fixed> soon", "--by", "ana")
    bank.model["thresholds"] = {"warning": 0.12}
    for number in (11, 14, 25, 30):
        bank.run(number)
    bank.postbox.take()
    return bank


def text_of(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def test_the_pack_is_built_without_the_warehouse(month):
    month.model["window_days"] = 28
    month.start_another_history("direct")
    direct = month.run(28).results["amount"]["psi"]
    del month.model["window_days"], month.settings["history"]
    month.warehouse.path.unlink()
    month.settings["warehouse"] = "postgresql://psi:${NOT_SET_FOR_AUDITORS}@dwh/aml"
    path = month.folder / "out" / "pack.html"
    assert month.cli("report", "--month", "2026-02", "--output", path).status == 0
    html = path.read_text()
    for expected in (
        "Worst night critical On summed counts stable Last month's worst not measured",
        "27 of 28",
        f"Not measured in full: {day(20)}",
        f"C C C × {direct:.9f}"[:-6],
        "its worst night",
        "Feed &lt;fixed&gt; soon",
        "warning from 0.1 to 0.12",
        "resolved",
        "Sign-off",
        "no claim of compliance",
    ):
        assert expected in text_of(html)
    assert "<svg" in html
    assert not re.search(r"(src|href)=\"(?!#)|url\(|<script", html)
    month.cli("report", "--month", "2026-03", "--output", path)
    assert "incomplete On summed counts stable Last month's worst critical" in text_of(
        path.read_text()
    )
    assert month.cli("report", "--start", day(10), "--end", day(12), "--output", path).status == 0
    assert "critical On summed counts critical Period before's worst stable" in text_of(
        path.read_text()
    )
    assert (
        month.cli("report", "--start", day(-200), "--end", day(200), "--output", path).status == 0
    )


def test_the_pack_is_mailed_once_to_each_models_readers(month):
    month.add_model("cards", email={"to": ["cards@bank.example"]})
    for _ in range(2):
        assert month.cli("report", "--month", "2026-02", "--send").status == 0
    packs = {mail.to[0]: mail.attachment.decode() for mail in month.postbox.mail}
    assert [mail.subject for mail in month.postbox.take()] == [
        "[PSI] Monitoring pack: February 2026"
    ] * 2
    assert "txn" not in packs["cards@bank.example"]
    assert "0 of 28" in packs["cards@bank.example"]


def test_a_pack_of_one_model_does_not_stop_the_whole_pack(running_bank):
    running_bank.add_model("cards")
    for only in (["--model", "txn"], ["--model", "txn"], []):
        assert running_bank.cli("report", "--month", "2026-02", "--send", *only).status == 0
    assert [b"cards" in mail.attachment for mail in running_bank.postbox.take()] == [False, True]


def test_a_pack_across_a_change_of_baseline(running_bank):
    running_bank.model["bins"] = 5
    running_bank.night(2)
    running_bank.cli("report", "--month", "2026-02")
    text = text_of((running_bank.folder / "reports" / "psi-pack-2026-02.html").read_text())
    assert f"2,000 rows from {day(1)}, against baseline version 1" in text
    assert f"2,000 rows from {day(2)}, against baseline version 2" in text


@pytest.mark.parametrize(
    ("tampering", "expected"),
    [
        (
            "UPDATE psi_results SET psi = 0.01 WHERE feature = 'amount' AND measurement_id = 2",
            "amount: psi is 0.01",
        ),
        (
            "UPDATE psi_results SET status = 'stable' WHERE status = 'critical'",
            "amount: status is stable, recomputed critical",
        ),
        (
            "UPDATE psi_results SET critical_threshold = 9 WHERE measurement_id = 2",
            "recomputed warning",
        ),
        ("UPDATE psi_results SET bin_counts = '[]' WHERE measurement_id = 2", "bins differ"),
        (
            "UPDATE psi_results SET status = 'error', psi = NULL, note = 'x' WHERE psi > 0.25",
            "status is error",
        ),
        ("DELETE FROM psi_results WHERE status = 'critical'", "2 results are stored, of 3"),
        (
            "UPDATE psi_days SET counts = replace(counts, '[0,', '[1,') WHERE day = '2026-02-02'",
            "were altered",
        ),
        ("UPDATE psi_days SET counts = 'x' WHERE day = '2026-02-02'", "cannot be read"),
        ("DELETE FROM psi_days WHERE day = '2026-02-02'", "are gone"),
    ],
)
def test_verify_names_each_row_that_differs(running_bank, tampering, expected):
    running_bank.night(2, **CRITICAL)
    running_bank.warehouse.path.unlink()
    running_bank.run(3, exits=1)
    assert running_bank.cli("verify").status == 0
    running_bank.history(tampering)
    done = running_bank.cli("verify", exits=1)
    assert done.status == 1
    assert any(
        line.startswith(f"txn, {day(2)}: ") and expected in line for line in done.out.splitlines()
    )
    assert str(day(1)) not in done.out


def test_verify_can_recount_from_the_warehouse(month):
    assert month.cli("verify", "--recount").status == 0
    month.sql(f"UPDATE {{table}} SET score = 1 WHERE day = '{day(4)}'")
    month.load(5, rows=1)
    stored = month.row_counts()
    assert month.cli("verify").status == 0
    assert month.cli("verify", "--recount", exits=1).out.splitlines()[:2] == [
        f"txn, {day(4)}: the warehouse now gives other counts for score",
        f"txn, {day(5)}: 2,000 rows were counted, and the warehouse now has 2,001",
    ]
    assert month.row_counts() == stored


def test_replay_matches_what_really_happens_and_changes_nothing(bank):
    changes = {3: {"amount": shifted(0.26)}, 9: WARNING, 10: WARNING, 11: CRITICAL}

    def live_through():
        for number in range(1, 23):
            bank.run(number)
        return [mail.subject[-11:-1] for mail in bank.postbox.take()]

    for number in range(1, 23):
        bank.load(number, **changes.get(number, {}))
    as_stored, before = live_through(), (bank.folder / "history.db").read_bytes()
    shown = bank.cli("replay", "--warning", 0.04, "--critical", 0.12).out
    assert (bank.folder / "history.db").read_bytes() == before
    bank.start_another_history("other")
    bank.model["thresholds"] = {"warning": 0.04, "critical": 0.12}
    really = live_through()
    assert (
        re.findall(r"^(\S+) +(?:something|this is|it is)", shown, re.MULTILINE)
        == really
        != as_stored
    )
    assert re.search(rf"Nights with an email +{len(as_stored)} +{len(really)}", shown)
    assert re.findall(
        r"^([\d-]+) +(new|escalated|recurring|resolved) ", shown, re.MULTILINE
    ) == bank.history("SELECT night, kind FROM psi_events ORDER BY id")
    assert bank.cli("replay", exits=2).status == 2


def test_explain_prints_the_working(running_bank):
    running_bank.load(2, **WARNING)
    result = running_bank.run(2).results["amount"]
    shown = running_bank.cli("explain", "txn", "AMOUNT").out
    for row in result["bins"]:
        numbers = [
            f"{row[key]:.6f}"
            for key in ("baseline_share", "current_share", "log_ratio", "contribution")
        ]
        assert (
            f"{row['label']} {row['baseline_count']:,} {row['current_count']} {' '.join(numbers)}"
            in " ".join(shown.split())
        )
    assert (
        f"Noise bound {result['noise_bound']:.6f} = (1/28000 + 1/2000) × χ²(1 − 0.001, 9)" in shown
    )
    assert "Status: stable" in running_bank.cli("explain", "txn", "amount", "--date", day(1)).out
    assert "Did you mean 'amount'" in running_bank.cli("explain", "txn", "amont", exits=2).err


def test_explain_shows_other_bins_and_stores_nothing(bank):
    bank.model["segments"] = ["country"]
    bank.load(1, **WARNING)
    done, stored = bank.run(), bank.row_counts()
    for segment, result in (
        ("", done.results["amount"]),
        ("country=US", done.segments("amount")["country=US"]),
    ):
        shown = bank.cli("explain", "txn", "amount", "--sensitivity", "--segment", segment).out
        rows = {
            (line.split()[0], line.split()[1]): line
            for line in shown[shown.index("Strategy") :].splitlines()[1:]
        }
        assert set(rows) == {
            ("quantile", "5"),
            *((s, b) for s in ("equal_frequency", "equal_width") for b in ("5", "10", "20", "50")),
        }
        assert f"{result['psi']:.12f}"[:6] in rows["equal_frequency", "10"]
    assert bank.row_counts() == stored
