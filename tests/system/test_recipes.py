"""Follow docs/extending.md to the letter, in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.bank import CRITICAL, Bank, Done, day

ROOT = Path(__file__).parents[2]
# The line after which each of the page's one-line additions goes.
ANCHORS = {
    "psi_jobs/checks/__init__.py": '    "cutoffs",\n',
    "psi_jobs/warehouse/engines/__init__.py": "ENGINE_CLASSES = {\n",
    "psi_jobs/channels/__init__.py": '    "email.EmailChannel",\n',
    "psi_jobs/config/project.py": "    email: Email | None = None\n",
}


@pytest.fixture
def follow(tmp_path_factory):
    """Apply one recipe. Return the files that it changed, and a way to run the changed command."""
    top = tmp_path_factory.mktemp("copy")
    shutil.copytree(ROOT / "psi_jobs", top / "psi_jobs")
    shutil.copytree(ROOT / "templates", top / "psi_jobs" / "templates")

    def command(bank, *arguments, exits=0):
        bank.write()
        words = [sys.executable, "-m", "psi_jobs", *map(str, arguments), "--config", bank.config]
        environment = os.environ | {"PYTHONPATH": str(top)}
        done = subprocess.run(words, cwd=top, env=environment, capture_output=True, text=True)
        assert done.returncode == exits, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def apply(heading):
        section = (ROOT / "docs/extending.md").read_text().split(f"\n## {heading}\n")[1]
        steps = r"`(psi_jobs/[\w/]+\.py)`[^`]*:\n\n```\w+\n(.*?)```"
        changes = dict(re.findall(steps, section.split("\n## ")[0], re.DOTALL))
        for name, code in changes.items():
            if name in ANCHORS:
                assert code.count("\n") == 1
                code = (top / name).read_text().replace(ANCHORS[name], ANCHORS[name] + code)
            else:
                assert not (top / name).exists()
            (top / name).write_text(code)
        return list(changes), command

    return apply


def test_a_check_is_one_module_and_one_line(follow, empty):
    changed, psi_jobs = follow("A check")
    assert len(changed) == 2

    def missing(share):
        return lambda values: np.where(np.arange(len(values)) % 100 < 100 * share, np.nan, values)

    empty.load(range(-6, 1), amount=missing(0.48))
    for number, share in enumerate((0.52, 0.48, 0.48), 1):
        empty.load(number, amount=missing(share))
    done = psi_jobs(empty, "run", "--json", "--date", day(1))
    assert done.problems == {("mostly_missing", "amount")}
    (mail,) = empty.postbox.take()
    for expected in ("MOSTLY MISSING", "52% of rows have no value.", "Check the feed"):
        assert expected in mail.text
    psi_jobs(empty, "run", "--date", day(3))
    assert empty.history("SELECT state FROM psi_alerts") == [("resolved",)]
    psi_jobs(empty, "report", "--month", "2026-02")
    assert "mostly missing" in (empty.folder / "reports/psi-pack-2026-02.html").read_text()


def test_an_engine_is_one_module_and_one_line(follow, tmp_path, postgres):
    changed, psi_jobs = follow("An engine")
    assert len(changed) == 2
    bank = Bank(tmp_path, postgres)
    bank.load([0, 1])
    expected = bank.run().results
    bank.settings["warehouse"] = postgres.url.replace("postgresql:", "lookalike:")
    bank.start_another_history("other")
    done = psi_jobs(bank, "--verbose", "run", "--json", "--date", day(1))
    assert done.results == expected
    assert ("count(CASE" in done.err, re.search("width_bucket|LATERAL", done.err)) == (True, None)


def test_a_channel_is_one_module_one_line_and_its_setting(follow, bank):
    changed, psi_jobs = follow("A channel")
    assert len(changed) == 3
    bank.settings["drop_folder"] = "inbox"
    bank.load([1, 2], **CRITICAL)
    # Its folder is absent, which holds up no email.
    done = psi_jobs(bank, "run", "--json", "--date", day(1), exits=1)
    assert done.message("mail").startswith("The drop folder refused inbox: No such file")
    assert bank.subjects() == ["Critical: 1 new"]
    (waiting,) = json.loads(psi_jobs(bank, "status", "--json", exits=1).out)["undelivered"]
    assert waiting["recipient"] == "inbox"

    inbox = bank.folder / "inbox"
    inbox.mkdir()
    psi_jobs(bank, "run", "--date", day(2))
    assert bank.subjects() == []
    psi_jobs(bank, "check", "--send-test")
    bank.settings["history"] = "sqlite:///no/such/folder/history.db"
    psi_jobs(bank, "run", "--date", day(3), exits=1)
    assert sorted(file.read_text().partition("\n")[0] for file in inbox.iterdir()) == [
        f"[PSI] Critical: txn, 1 new ({day(1)})",
        f"[PSI] Not checked: 1 new, checked nothing ({day(3)})",
        "[PSI] Test message",
    ]
