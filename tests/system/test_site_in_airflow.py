"""The review site in a real Airflow's API server, as its readers reach it in real Chromium."""

import hashlib
import html
import json
import re
import secrets
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from psi_jobs.config.load import load_project
from psi_jobs.demo.mailbox import free_port
from psi_jobs.domain.periods import Period
from psi_jobs.jobs.review.pack import write_pack
from psi_jobs.site.app import create_app
from tests.conftest import skip_if_not_installed
from tests.support.airflows import NEWEST, OLDEST, WITH_PROVIDERS, Airflow
from tests.support.bank import CRITICAL, Bank, day
from tests.support.browser import log_in, press, text_of
from tests.support.databases import DuckDb
from tests.support.postbox import Postbox
from tests.support.web import WebServer

PASSWORD = secrets.token_hex(8)
ROLES = {"ana": "User", "ben": "User", "vic": "Viewer"}
AIRFLOWS = {
    "newest": (NEWEST, ""),
    "fab-under-a-path": (WITH_PROVIDERS, "/tools/airflow"),
    "oldest-under-a-path": (OLDEST, "/airflow"),
}


@pytest.fixture(scope="module", params=AIRFLOWS)
def site(request, tmp_path_factory):
    """One alert, its email, and an issued pack. History is a connection in Airflow's database."""
    version, path = AIRFLOWS[request.param]
    with skip_if_not_installed():
        airflow = Airflow(version, tmp_path_factory.mktemp("airflow"))
    folder, url = tmp_path_factory.mktemp("bank"), f"http://127.0.0.1:{free_port()}{path}"
    bank, postbox = Bank(folder, DuckDb(folder)), Postbox().start()
    bank.mail_through(postbox)
    bank.settings["airflow_url"] = url
    bank.load(range(-13, 1))
    mail = bank.only_mail(1, **CRITICAL)
    postbox.stop()
    month = Period(day(1), day(28))
    write_pack(load_project(bank.config), [], month, None, False, issue=True, actor="psi_monthly")

    airflow.add_users(ROLES | {"out": "Public"} if version == WITH_PROVIDERS else ROLES, PASSWORD)
    history = json.dumps({"conn_type": "sqlite", "host": str(folder / "history.db")})
    airflow.command("connections", "add", "psi_history", "--conn-json", history)
    # The API server has no way to the warehouse.
    bank.config.write_text(
        re.sub(r"warehouse: .*", "warehouse: ${UNSET}", bank.config.read_text(), count=1)
        + "history: airflow:psi_history\n"
    )
    airflow.environment["PSI_JOBS_CONFIG"] = str(bank.config)
    links = [html.unescape(link) for link in re.findall(r'href="(http[^"]+)"', mail.html)]
    with airflow.api_server(url):
        yield SimpleNamespace(
            airflow=url,
            home=f"{url}/psi/",
            alert=next(link for link in links if "/alerts/" in link),
            bank=bank,
            has_fab=version == WITH_PROVIDERS,
        )


@pytest.fixture
def arrive(new_page):
    """Someone who has not logged in follows a link, logs in, and must then be where it led."""

    def arrived(login, link):
        page = new_page()
        page.goto(link)
        log_in(page, login, PASSWORD)
        page.wait_for_url(lambda url: url == link)
        return page

    return arrived


def notes(site):
    return site.bank.history("SELECT actor, note FROM psi_decisions ORDER BY id")


def test_from_the_email_to_a_decision_and_an_approved_pack(site, arrive):
    ana = arrive("ana", site.alert)
    ana.get_by_label("Acknowledge until").fill(str(day(10)))
    ana.get_by_label("Note").fill("The <b>feed</b> is in pence")
    ana.get_by_label("Ticket").fill("DATA-481")
    ana.get_by_label("data fault").check()
    assert press(ana, "Record decision") == 200
    assert "The <b>feed</b> is in pence" in text_of(ana)
    assert site.bank.history(
        "SELECT actor, until, note, ticket, diagnosis FROM psi_decisions WHERE ticket != ''"
    ) == [("ana", str(day(10)), "The <b>feed</b> is in pence", "DATA-481", "data_fault")]

    pack = f"{site.home}packs/1"
    ana.goto(pack)
    ana.get_by_label("Conclusion").fill("Fit for use once the feed is mended.")
    assert press(ana, "Sign as reviewer") == 200
    expect(ana.get_by_role("button", name="Approve")).to_have_count(0)
    ben = arrive("ben", pack)
    assert "Fit for use once the feed is mended." in text_of(ben)
    assert press(ben, "Approve") == 200
    digest = hashlib.sha256(ben.request.get(f"{pack}/file").body()).hexdigest()
    assert site.bank.history("SELECT role, actor, digest FROM psi_signatures ORDER BY id") == [
        ("reviewer", "ana", digest),
        ("approver", "ben", digest),
    ]


def test_a_viewer_reads_and_cannot_write(site, arrive):
    before = notes(site)
    vic = arrive("vic", f"{site.home}feature?model=txn&feature=amount")
    assert "amount" in vic.locator("h1").inner_text()
    for page in (site.alert, f"{site.home}packs/1"):
        assert vic.goto(page).status == 200
        expect(vic.locator("form[method=post]")).to_have_count(0)
        refused = vic.request.post(page, form={"note": "Mine", "conclusion": "Mine"})
        assert refused.status == 403
        assert "the right to trigger psi_acknowledge" in refused.text()
    assert notes(site) == before
    if site.has_fab:  # the simple auth manager has no role that cannot read
        assert "the right to read psi_nightly" in text_of(arrive("out", site.alert))


def test_the_menu_leads_to_the_site_and_its_downloads(site, arrive):
    airflow = arrive("vic", site.home)
    airflow.goto(f"{site.airflow}/")
    airflow.get_by_role("button", name="Browse").click()
    with airflow.context.expect_page() as opened:
        airflow.get_by_label("Model drift").first.click()
    page = opened.value
    page.wait_for_url(site.home)
    page.goto(f"{site.home}feature?model=txn&feature=amount")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()
    assert str(day(1)) in download.value.path().read_text()


def test_another_origin_can_neither_post_nor_frame(site, arrive):
    before, ana = notes(site), arrive("ana", site.alert)
    with WebServer() as other:
        ana.goto(f"http://{other.address}/")
        ana.set_content(
            f'<iframe src="{site.alert}"></iframe><form method="post" action="{site.alert}">'
            '<input name="note" value="Forged"><button>Send</button></form>'
        )
        assert ana.frames[1].url.startswith("chrome-error:")
        assert press(ana, "Send") == 403
    assert "this site's own pages" in text_of(ana)
    assert notes(site) == before


def test_a_form_outlives_an_expired_login(site, arrive):
    ana = arrive("ana", site.alert)
    ana.get_by_label("Note").fill("Typed before lunch")
    ana.context.clear_cookies()
    assert press(ana, "Record decision") == 401
    assert "your login has expired" in text_of(ana)
    other_tab = ana.context.new_page()
    other_tab.goto(site.home)
    log_in(other_tab, "ana", PASSWORD)
    other_tab.wait_for_url(site.home)
    ana.reload()
    assert notes(site)[-1] == ("ana", "Typed before lunch")


@pytest.mark.parametrize("headers", [{}, {"Cookie": "_token=stale"}])
def test_no_route_answers_without_a_login(site, headers):
    paths = create_app(None, lambda: None).openapi()["paths"]
    assert {"/", "/alerts/{number}", "/packs/{number}/file"} <= set(paths)
    for path, methods in paths.items():
        url = site.home + re.sub(r"{.*?}", "1", path[1:]) + "?model=txn&feature=amount"
        for method in methods:
            answer = httpx.request(method, url, headers=headers, timeout=60)
            assert answer.status_code == {"get": 303, "post": 401}[method], (method, path)
            assert "txn" not in answer.text
    for path in ("docs", "redoc", "openapi.json"):
        assert httpx.get(site.home + path, headers=headers).status_code == 404


def test_without_psi_yml_the_site_says_so_and_airflow_carries_on(site, arrive):
    aside = site.bank.config.rename(site.bank.folder / "aside")
    try:
        page = arrive("vic", site.home)
        assert page.reload().status == 503
        assert "psi.yml" in text_of(page)
        assert page.request.get(f"{site.airflow}/api/v2/dags").status == 200
    finally:
        aside.rename(site.bank.config)
