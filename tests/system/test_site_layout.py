"""The review site on a phone and by keyboard, in real Chromium."""

import sys

import pytest

from tests.support.bank import CRITICAL, day, usual
from tests.support.browser import served, text_of

LONG = "a_name_with_no_space_in_it_that_is_wider_than_any_phone_could_show"
PAGES = (
    *("", f"model?model={LONG}", f"feature?model={LONG}&feature={LONG}"),
    *("alerts", "alerts/1", "packs", "packs/1", "packs/1/file", "absent"),
)


@pytest.fixture
def site(empty):
    def generate(random, rows):
        columns = usual(random, rows)
        return columns | {LONG: columns["amount"], "is_sar": columns["score"] > 80}

    empty.generate = generate
    empty.model |= {"name": LONG, "owner": LONG, "score": "score", "segments": ["country"]}
    empty.model |= {"cutoffs": {"score": [90]}, "outcome": {"column": "is_sar", "matures_days": 0}}
    empty.load(range(-6, 1))
    empty.night(1)
    empty.night(2, **CRITICAL)
    empty.cli("report", "--month", "2026-02", "--issue")
    with served([sys.executable, "-m", "psi_jobs"], empty.config) as running:
        yield running


def test_every_page_fits_a_phone_and_loads_nothing_else(site, new_page):
    page, requested = new_page(), []
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(site.link)
    page.on("request", lambda request: requested.append(request.url))
    for path in PAGES:
        page.goto(f"{site.address}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        fields = page.locator("input:not([type=hidden]), select, textarea")
        assert all(fields.evaluate_all("fields => fields.map(one => one.labels.length)")), path
    assert requested == [f"{site.address}/{path}" for path in PAGES]
    page.goto(f"{site.address}/model?model={LONG}&month=2026-02")
    last_night = page.locator(".heat td").last.bounding_box()
    assert last_night["x"] + last_night["width"] <= 375


def test_a_decision_can_be_made_by_keyboard(site, new_page, empty):
    page = new_page()
    page.goto(site.link)
    page.goto(f"{site.address}/alerts/1#decide")
    for key in ("Tab", "ArrowDown", "Tab", *"Pence", "Tab", *"T-1"):
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "Your decision is recorded" in text_of(page)
    stored = empty.history("SELECT night, diagnosis, note, ticket FROM psi_decisions")
    assert stored == [(str(day(2)), "data_fault", "Pence", "T-1")]
