"""Time whole processes, on projects that start from the same history each time."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import yaml

ROOT = Path(__file__).parent.parent
PSI_JOBS = Path(sys.executable).with_name("psi-jobs")
BASELINE = {"start": "2026-01-01", "end": "2026-01-31"}
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}
# A process forked from the benchmark would be charged with the benchmark's own memory.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def day(number: int) -> date:
    """Day 1 is the first after the baseline."""
    return date(2026, 1, 31) + timedelta(days=number)


def output_of(*command: Any, **environment: str) -> str:
    environment = os.environ | NO_TELEMETRY | environment
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{command[-8:]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def cost_of(
    command: Sequence[Any], repeats: int = 3, before: Callable[[], Any] = str, **environment: str
) -> Cost:
    """The median time, and the highest peak of memory."""
    costs = []
    for _ in range(repeats):
        before()
        shown = output_of(sys.executable, "-S", "-c", LAUNCHER, *command, **environment)
        costs.append([float(number) for number in shown.split()])
    return Cost(median(seconds for seconds, _ in costs), max(peak for _, peak in costs) / 1024)


def peer_command(*arguments: Any) -> list[Any]:
    return [ROOT / ".venv-peers/bin/python", ROOT / "benchmarks/peers.py", *arguments]


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(title: str, *cells: str) -> None:
    print(f"\n### {title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 0}f} s"


class Project(NamedTuple):
    folder: Path

    @classmethod
    def create(
        cls, work: Path, smtp: int, url: str, *models: dict[str, Any], history: str | None = None
    ) -> Project:
        folder = Path(tempfile.mkdtemp(dir=work))
        server = {"host": "127.0.0.1", "port": smtp, "security": "none"}
        common = {"time_column": "day", "baseline": BASELINE}
        settings = {
            "warehouse": url,
            "history": history or "sqlite:///history.db",
            "email": {"from": "psi@bank.example", "to": ["risk@bank.example"], "smtp": server},
            "models": [{"name": f"m{at}"} | common | model for at, model in enumerate(models)],
        }
        (folder / "psi.yml").write_text(yaml.safe_dump(settings))
        return cls(folder)

    @property
    def config(self) -> Path:
        return self.folder / "psi.yml"

    def call(self, *arguments: Any) -> Cost:
        """Once, keeping what it stores."""
        return cost_of([PSI_JOBS, *arguments, "--config", self.config], repeats=1)

    def time(self, *arguments: Any, repeats: int = 3) -> Cost:
        """Each time from history as it is now, which is how it is left."""
        history, saved = self.folder / "history.db", self.folder / "saved.db"
        existed = history.exists() and shutil.copy(history, saved)

        def restore() -> None:
            history.unlink(missing_ok=True)
            # A report of a night that history lacks would be reported as a loss.
            shutil.rmtree(self.folder / "reports", ignore_errors=True)
            if existed:
                shutil.copy(saved, history)
                os.sync()  # or the first commit would wait for the whole copy to reach the disk

        cost = cost_of([PSI_JOBS, *arguments, "--config", self.config], repeats, restore)
        restore()
        return cost

    def night(self, number: int = 1, repeats: int = 3) -> Cost:
        return self.time("run", "--date", day(number), repeats=repeats)

    def freeze(self) -> Cost:
        return self.call("baseline", "refit", "m0", "--reason", "benchmark")
