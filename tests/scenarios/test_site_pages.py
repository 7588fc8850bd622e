"""What the review site shows."""

import math
import re
from datetime import date

import numpy as np
import pytest

from psi_jobs.config.load import load_project
from psi_jobs.history.opening import open_history
from psi_jobs.phrases import psi_text
from tests.support import released
from tests.support.bank import CRITICAL, day, usual
from tests.support.site import Site, words

AMOUNT = {"model": "txn", "feature": "amount"}
MARKUP = '=<b id="x">/../?a&b#'


@pytest.fixture
def due_on(monkeypatch):
    """These tests' nights are long past, so say which is the latest that is due."""

    def set_to(number):
        for module in ("charts", "model_page", "models_page"):
            monkeypatch.setattr(f"psi_jobs.site.{module}.due_night", lambda *_: day(number))

    return set_to


def state_of(bank, model="txn"):
    return next(r["state"] for r in Site(bank).table("/models.csv") if r["model"] == model)


def test_a_models_row_has_the_state_that_the_email_gives(running_bank, due_on):
    running_bank.model |= {"owner": "Financial Crime", "tier": 1}
    due_on(1)
    assert "txn Financial Crime 1 Stable None 1 Feb 2026 3 of 3 features" in Site(
        running_bank
    ).says("/")
    running_bank.night(2, **CRITICAL)
    assert "Critical 1 open 1 not acknowledged 2 Feb 2026" in Site(running_bank).says("/")
    running_bank.cli("acknowledge", 1, "--until", day(9), "--reason", "Known")
    assert state_of(running_bank) == "Acknowledged"


def test_a_model_that_was_not_checked_never_reads_as_stable(running_bank, due_on):
    due_on(2)
    assert state_of(running_bank) == "Overdue"
    assert "The night of 2 Feb 2026 is overdue for txn" in Site(running_bank).says("/")
    running_bank.run(2, exits=1)  # there are no rows
    assert state_of(running_bank) == "Not checked"
    running_bank.add_model("new")
    assert state_of(running_bank, "new") == "Not checked"
    assert "Not fully checked 2 models" in Site(running_bank).says("/")


def test_a_critical_model_that_is_overdue_says_both(running_bank, due_on):
    running_bank.night(2, **CRITICAL)
    due_on(5)
    said = Site(running_bank).says("/")
    assert "Critical 1 model" in said
    assert "2 Feb 2026, overdue" in said


def test_a_damaged_row_is_named_and_the_rest_is_shown(running_bank, due_on):
    running_bank.add_model("other")
    running_bank.night(2)
    due_on(2)
    running_bank.history(
        "UPDATE psi_results SET status = 'x' WHERE measurement_id IN "
        "(SELECT id FROM psi_measurements WHERE model = 'other')"
    )
    assert (state_of(running_bank), state_of(running_bank, "other")) == ("Stable", "Not checked")
    site = Site(running_bank)
    assert "This page is incomplete. A result of other cannot be read" in site.says("/")
    assert "cannot be read from history" in site.says("/model", 503, model="other")


def test_the_figures_are_those_of_history_and_of_explain(each_history, due_on):
    bank = each_history
    bank.model["segments"] = ["country"]
    ran = {1: None, 2: None, 4: None}
    for number in ran:
        # A segment that comes for one day moves every later result to another position.
        changes = {"country": lambda old: np.where(old == "NA", "AA", old)} if number == 2 else {}
        bank.load([3, 4] if number == 4 else number, **changes, **CRITICAL)
        bank.run(number)
    due_on(4)
    site = Site(bank)
    for segment in ("", "country=GB", "country=US", "country=AA"):
        stored = bank.history(
            "SELECT period_end, status, psi FROM psi_history WHERE feature = 'amount' "
            f"AND coalesce(segment, '') = '{segment}' ORDER BY period_end"
        )
        lines = site.table("/history.csv", segment=segment, **AMOUNT)
        shown = [
            (r["period_end"], r["status"], float(r["psi"]) if r["psi"] else None) for r in lines
        ]
        assert shown == [(str(end), status, psi) for end, status, psi in stored] != []
    for choice, option in (({"night": day(2)}, "--date"), ({"month": "2026-02"}, "--month")):
        explained = bank.cli("explain", "txn", "amount", option, *choice.values()).out
        bins = site.table("/bins.csv", **AMOUNT, **choice)
        psi = math.fsum(float(line["contribution"]) for line in bins)
        assert psi > 0.25
        assert psi_text(psi, 4) in explained
        segments = {r["segment"] for r in site.table("/segments.csv", **AMOUNT, **choice)}
        assert segments == {f"country={name}" for name in ("GB", "US", "NA", "AA")}
    assert len(site.table("/nights.csv", model="txn", month="2026-02")) == 4 * 3


def test_a_features_page_has_its_limits_its_gaps_and_its_baselines(running_bank, due_on):
    bank = running_bank
    bank.model["baseline"] = {"start": str(day(-6)), "end": str(day(0))}
    bank.night(2)
    due_on(4)
    lines = Site(bank).table("/history.csv", **AMOUNT)
    assert [line["baseline_version"] for line in lines] == ["1", "2"]
    assert 0 < float(lines[0]["usual_limit"]) != float(lines[1]["usual_limit"])
    said = Site(bank).says("/feature", model="txn", feature="AMOUNT")
    assert all(part in said for part in ("critical 0.25", "usual limit", "not measured", " v2 "))
    assert "version 2" in Site(bank).says("/model", model="txn")


def test_an_open_alert_heads_its_features_page_though_the_psi_is_stable(bank):
    bank.model["cutoffs"] = {"score": [99]}
    bank.night(1, score=lambda old: np.where(old > 95, 99.5, old))
    said = Site(bank).says("/feature", model="txn", feature="score")
    assert "is Stable with a PSI" in said
    assert "Alert 1 is open: cut-off" in said
    assert "Cases at score ≥ 99" in Site(bank).says("/alerts/1")


def test_every_link_leads_somewhere_and_users_text_stays_text(empty, due_on):
    def generate(random, rows):
        columns = usual(random, rows)
        return columns | {MARKUP: np.where(columns.pop("country") == "GB", MARKUP, "US")}

    empty.generate = generate
    empty.model |= {"name": MARKUP, "owner": MARKUP, "segments": [MARKUP], "score": "score"}
    empty.load(range(-6, 1))
    empty.night(1, **CRITICAL)
    due_on(1)
    site = Site(empty, login=MARKUP)
    site.post("/alerts/1", note=MARKUP, ticket=MARKUP)
    empty.cli("report", "--month", "2026-02", "--issue")
    site.post(
        "/packs/1", conclusion=MARKUP, digest=empty.history("SELECT digest FROM psi_packs")[0][0]
    )
    pages = site.every_page()
    assert {path.partition("?")[0] for path in pages} >= {
        *("/", "/model", "/feature", "/alerts", "/alerts/1", "/packs/1", "/packs/1/file"),
        *(f"/{name}.csv" for name in ("models", "nights", "history", "bins", "segments", "alerts")),
    }
    for path, text in pages.items():
        if ".csv" in path:
            cells = [cell for line in site.table(path) for cell in line.values()]
            assert not any(cell.startswith("=") for cell in cells), path
        else:
            assert "<b id=" not in text, path
            assert not re.search(r"<script|(src|href|action)=.(https?:)?//", text), path
    assert MARKUP in words(pages["/"])


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/model?model=txm", 404, "Did you mean 'txn'?"),
        ("/feature?model=txn&feature=amout", 404, "Did you mean 'amount'?"),
        ("/feature?model=txn&feature=amount&segment=a", 404, "no results for 'amount' in 'a'"),
        ("/feature?model=txn&feature=a%00", 400, "feature"),
        ("/feature?model=txn&feature=amount&night=31/2", 400, "'31/2' is not a date"),
        ("/feature?model=txn&feature=amount&night=0001-01-01", 400, "1900"),
        ("/feature?model=txn&feature=amount&night=2025-01-01", 200, "Nothing was measured then"),
        ("/feature?model=txn&feature=amount&month=2026-13", 400, "is not a month"),
        ("/feature?model=txn&feature=amount&days=99999999999&page=-4", 200, "Bins, 2026-02-01"),
        ("/model?model=txn&month=0001-01", 400, "1900"),
        ("/model?model=txn&month=2025-01", 200, "Nothing was measured in this time"),
        ("/model?model=txn&month=2026-02&find=zz", 200, "No feature's name contains “zz”"),
        ("/alerts/7", 404, "There is no alert 7"),
        ("/alerts/99999999999999999999", 400, "number"),
        ("/packs/7/file", 404, "There is no pack 7"),
        ("/docs", 404, "There is no page at this address"),
    ],
)
def test_a_wrong_address_is_explained(running_bank, path, status, said):
    assert said in Site(running_bank).says(path, status)


def test_a_long_table_has_pages_that_together_hold_everything(empty, due_on):
    empty.generate = lambda random, rows: {f"f{n}": random.random(rows) for n in range(60)}
    empty.load([0, 1], rows=300)
    empty.run(1)
    due_on(1)
    pages = [Site(empty).says("/model", model="txn", page=page) for page in (1, 2)]
    assert "51 to 60 of 60 features" in pages[1]
    assert all(sum(f" f{n} " in page for page in pages) == 1 for n in range(60))


def test_pages_need_neither_the_warehouse_nor_a_nights_locks_and_write_nothing(each_history):
    bank = each_history
    bank.night(1, **CRITICAL)
    bank.warehouse.path.unlink()
    bank.settings["warehouse"] = "${NOT_SET}"
    site, before = Site(bank), bank.everything_stored()
    with open_history(load_project(bank.config, offline=True)) as night:  # noqa: SIM117
        with night.mail_lock(), night.model_lock("txn"), night.transaction():
            assert len(site.every_page()) > 15
    assert bank.everything_stored() == before


def test_a_page_neither_creates_history_nor_upgrades_it(empty):
    empty.load(0)
    assert "No night has run" in Site(empty).says("/", 503)
    assert not (empty.folder / "history.db").exists()
    released.restore(empty)
    assert "No night has run" in Site(empty).says("/", 503)
    empty.cli("baseline", "list")
    assert "Alert 1" in words(Site(empty).every_page()["/alerts/1"])


def test_a_removed_model_keeps_its_pages(running_bank):
    running_bank.model["name"] = "renamed"
    running_bank.night(2)
    site = Site(running_bank)
    assert "No longer monitored: txn" in site.says("/")
    assert "Bins, 2026-02-01" in site.says("/feature", **AMOUNT)


@pytest.mark.parametrize("edit", [{"show_values": []}, {"show_values": [], "exclude": ["msisdn"]}])
def test_values_that_are_withheld_now_are_not_shown_from_earlier_nights(empty, edit):
    def generate(random, rows):
        numbers = random.integers(447_700_900_001, 447_700_900_004, rows)
        return {"score": random.random(rows), "msisdn": numbers.astype(str)}

    empty.generate = generate
    empty.model["show_values"] = ["msisdn"]
    empty.load(range(-6, 1))
    empty.night(1, msisdn=lambda old: np.full(len(old), "447700900001"))
    assert "4477009" in Site(empty).says("/alerts/1")
    empty.model |= edit
    for _ in ("before the next night", "after it"):
        assert [path for path, text in Site(empty).every_page().items() if "4477009" in text] == []
        empty.night(2)


def test_a_monthly_model_is_shown_by_the_month(empty):
    empty.model |= {"cadence": "monthly", "score": "score"}
    empty.load([0, 28, 59])
    for number in (28, 59):
        empty.run(number)
    site = Site(empty)
    assert "Features, month by month" in site.says("/model", model="txn")
    assert "Bins, 2026-02-01 to 2026-02-28" in site.says(
        "/feature", night=date(2026, 2, 9), **AMOUNT
    )
    assert "Bins, 2026-03-01 to 2026-03-31" in site.says(
        "/feature", night=date(2026, 3, 9), **AMOUNT
    )
    assert len(site.every_page()) > 15


def test_rows_that_cannot_show_a_change_do_not_count_as_checked(running_bank, due_on):
    copied = f"SELECT day + 1, * EXCLUDE (day) FROM {{table}} WHERE day = '{day(1)}'"
    running_bank.sql(f"INSERT INTO {{table}} {copied}")
    assert ("stale", None) in running_bank.run(2, exits=(0, 1)).problems
    due_on(2)
    assert "0 of 3 features" in Site(running_bank).says("/")
