"""Deciding and signing on the review site."""

import re
from hashlib import sha256

import pytest

from psi_jobs.config.load import load_project
from psi_jobs.history.opening import open_history
from tests.support.bank import CRITICAL, day
from tests.support.site import Site, words

ALERT, PACK = "/alerts/1", "/packs/1"
TYPED = {"until": str(day(9)), "note": "A <new> feed.", "ticket": "RISK-7", "diagnosis": "seasonal"}


@pytest.fixture
def alerted(each_history):
    each_history.night(1, **CRITICAL)
    return each_history


@pytest.fixture
def issued(running_bank):
    running_bank.cli("report", "--month", "2026-02", "--issue")
    return running_bank


def decided(bank):
    return bank.history("SELECT actor, note, ticket, diagnosis FROM psi_decisions ORDER BY id")


def has_kept(page, until=TYPED["until"]):
    kept = (
        f'value="{until}"',
        'value="RISK-7"',
        'value="seasonal" checked',
        "A &lt;new&gt; feed.</t",
    )
    return all(part in page for part in kept)


def hidden_fields(page):
    return dict(reversed(re.findall(r'<input type="hidden" name="(\w+)" value="(\w+)"', page)))


def test_a_decision_is_stored_under_the_login_and_shown(alerted):
    said = words(Site(alerted).post(ALERT, **TYPED))
    assert decided(alerted) == [("amara", "A <new> feed.", "RISK-7", "seasonal")]
    assert "Your decision is recorded" in said
    assert said.count("amara acknowledged it until 2026-02-09") == 1
    assert "Acknowledged until 9 Feb 2026 Seasonal · RISK-7" in Site(alerted).says("/alerts")


@pytest.mark.parametrize("until", ["next week", "2020-01-01", "2026-02-31"])
def test_a_mistake_is_explained_beside_its_field_and_nothing_typed_is_lost(bank, until):
    bank.night(1, **CRITICAL)
    page = Site(bank).post(ALERT, 422, **TYPED | {"until": until})
    assert re.search(r'(?s)id="form-until-about">(?:(?!</div>).)*class="mistake"', page)
    assert page.count('aria-invalid="true"') == 1
    assert has_kept(page, until)
    assert ('type="date"' in page) == (until == "2020-01-01")
    assert decided(bank) == []


def test_replacing_someone_elses_decision_says_so_first(alerted):
    Site(alerted, "ben").post(ALERT, diagnosis="data_fault")
    page = Site(alerted).post(ALERT, 409, **TYPED)
    assert "would replace someone else's decision" in words(page)
    assert has_kept(page)
    assert len(decided(alerted)) == 1
    Site(alerted).post(ALERT, **TYPED, **hidden_fields(page))
    assert [(actor, found) for actor, *_, found in decided(alerted)] == [
        ("ben", "data_fault"),
        ("amara", "seasonal"),
    ]


def test_one_decision_can_cover_an_incident(bank):
    bank.night(1, score=lambda values: values / 3, **CRITICAL)
    site = Site(bank)
    (others,) = re.findall(r'name="also" value="([^"]+)"', site.get(ALERT).text)
    assert "checked><span>Record the same" in site.post(ALERT, 422, also=others)
    site.post(ALERT, also=others, **TYPED)
    states = {key[1]: alert["state"] for key, alert in bank.alerts().items()}
    assert states == {"score": "acknowledged", "amount": "acknowledged"}


def test_a_form_sent_while_the_model_is_measured_comes_back_whole(alerted):
    site = Site(alerted)
    with open_history(load_project(alerted.config)) as night, night.model_lock("txn"):
        page = site.post(ALERT, 409, **TYPED)
    assert "being measured right now" in page
    assert has_kept(page)


def test_a_form_sent_while_history_is_away_gives_back_what_was_typed(bank):
    bank.night(1, **CRITICAL)
    bank.settings["history"] = "postgresql://nobody@127.0.0.1:1/absent"
    said = words(Site(bank).post(ALERT, 503, **TYPED))
    assert all(part in said for part in ("History cannot be read", "A <new> feed.", "RISK-7"))


def test_a_viewer_is_offered_no_form_and_cannot_send_one(issued):
    issued.night(2, **CRITICAL)
    viewer = Site(issued, "vera", may_write=False)
    for path in (ALERT, PACK):
        assert 'method="post"' not in viewer.get(path).text
        viewer.post(path, 403, conclusion="Fine", **TYPED)
    assert (decided(issued), issued.history("SELECT * FROM psi_signatures")) == ([], [])


def test_one_person_reviews_a_pack_and_another_approves_it(issued):
    amara, ben = Site(issued), Site(issued, "ben")
    form = hidden_fields(amara.get(PACK).text)
    assert sha256(amara.get(f"{PACK}/file", save=1).content).hexdigest() == form["digest"]
    assert "A review needs a conclusion" in amara.post(PACK, 422, **form)
    reviewed = amara.post(PACK, **form, conclusion="Fit for use.")
    assert "someone else must approve it" in reviewed
    approval = hidden_fields(ben.get(PACK).text)
    amara.post(PACK, 409, **approval)
    assert "Approved by ben" in words(ben.post(PACK, **approval))
    assert (
        ben.says("/packs").partition("February 2026 version 1 Approved")[2].count("amara ben") == 1
    )


def test_a_conclusion_for_a_superseded_pack_is_refused_and_given_back(issued):
    site = Site(issued)
    form = hidden_fields(site.get(PACK).text)
    assert "out of date" not in site.says(PACK)
    issued.night(2, **CRITICAL)
    assert "This version is out of date. Results of txn" in site.says(PACK)
    issued.cli("report", "--month", "2026-02", "--issue")
    said = words(site.post(PACK, 409, **form, conclusion="Fit for use."))
    assert "A later version of this pack has been issued" in said
    assert "Fit for use." in said
    assert "Restated since version 1" in site.says("/packs/2")
