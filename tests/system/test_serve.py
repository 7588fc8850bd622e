"""`psi-jobs serve`, as a real process."""

import getpass
import signal
import socket
import sys

import httpx
import pytest

from tests.support.bank import CRITICAL
from tests.support.browser import press, served


@pytest.fixture
def site(bank):
    bank.night(1, **CRITICAL)
    with served([sys.executable, "-m", "psi_jobs"], bank.config) as started:
        yield started


def test_whoever_has_the_link_writes_under_the_login_that_started_it(site, bank, new_page):
    page = new_page()
    page.goto(site.link)
    assert page.url == f"{site.address}/"
    page.goto(f"{site.address}/alerts/1")
    page.get_by_label("Note").fill("Asked the data team")
    assert press(page, "Record decision") == 200
    decisions = bank.history("SELECT actor, note FROM psi_decisions")
    assert decisions == [(getpass.getuser(), "Asked the data team")]

    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(60) == 0
    link, notice = site.log.read_text().splitlines()
    assert link == site.link
    assert notice.startswith("Whoever opens this link")


def test_others_only_read_and_only_by_its_own_name(site, bank):
    alert, form = f"{site.address}/alerts/1", {"note": "Mine"}
    with httpx.Client(timeout=60) as visitor:
        assert "amount" in visitor.get(alert).text
        assert visitor.get(alert.replace("127.0.0.1", "localhost")).status_code == 200
        assert visitor.get(alert, headers={"Host": "other.example"}).status_code == 400
        for wrong in (site.link[:-1], f"{site.address}/?key=", f"{site.address}/?key=é"):
            assert visitor.get(wrong).status_code == 403
        refused = visitor.post(alert, data=form)
        assert (refused.status_code, "first open the link" in refused.text) == (403, True)

        visitor.get(site.link)
        other_port = {"Origin": "http://127.0.0.1:1"}
        assert visitor.post(alert, data=form, headers=other_port).status_code == 403
        assert bank.history("SELECT note FROM psi_decisions") == []
        assert visitor.post(alert, data=form).status_code == 303


def test_it_says_why_it_cannot_start(bank):
    assert "no history yet" in bank.cli("serve", "--port", 0, exits=2).err
    assert not (bank.folder / "history.db").exists()
    bank.night(1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = bank.cli("serve", "--port", port, exits=2)
    assert f"Port {port} cannot be used: Address already in use" in refused.err
