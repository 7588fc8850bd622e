"""Real Chromium, and the steps that a reader takes in it."""

import re
import signal
from contextlib import contextmanager
from types import SimpleNamespace

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program, running, wait_until

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 60_000


@contextmanager
def chromium():
    executable = program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=QUIET) as browser,
    ):
        yield browser


@contextmanager
def served(command, config):
    """`psi-jobs serve` on a free port: its link, its address, its output and its process."""
    log = config.parent / "serve.log"
    arguments = [*command, "serve", "--port", "0", "--config", config]
    with running(arguments, log, signal.SIGINT) as process:
        link = wait_until(lambda: re.search(r"(http://\S+)/\?\S+\n", log.read_text()), "its link")
        yield SimpleNamespace(link=link[0].strip(), address=link[1], log=log, process=process)


def log_in(page, username, password):
    """Fill in the login form that the page shows: the simple auth manager's, or FAB's."""
    page.locator("input[name=username]").fill(username)
    page.locator("input[name=password]").fill(password)
    page.locator("[type=submit]").click()


def press(page, button):
    """Send a form, and give the status of the page that follows."""
    with page.expect_navigation() as navigation:
        page.get_by_role("button", name=button, exact=True).click()
    return navigation.value.status


def text_of(page):
    return page.locator("body").inner_text()
