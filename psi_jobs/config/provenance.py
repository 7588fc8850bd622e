"""Which version of the configuration file this is, and who wrote it."""

import subprocess
from hashlib import sha256
from pathlib import Path
from typing import Any

GIT_SECONDS = 10


def provenance(file: Path) -> dict[str, Any]:
    """Return the file's name and digest and, if it is in git, its last commit and author."""
    file = file.resolve()
    found: dict[str, Any] = {"name": file.name, "sha256": sha256(file.read_bytes()).hexdigest()}
    if last := _git(file, "log", "-1", "--format=%H %an <%ae>"):
        found["commit"], found["author"] = last.split(" ", 1)
        found["is_committed"] = not _git(file, "status", "--porcelain")
    return found


def _git(file: Path, *arguments: str) -> str:
    """Return what git prints, which is nothing if it is absent or the file is in no repository."""
    command = ["git", "--no-optional-locks", *arguments, "--", file.name]
    try:
        done = subprocess.run(command, cwd=file.parent, capture_output=True, timeout=GIT_SECONDS)
    except OSError, subprocess.TimeoutExpired:
        return ""
    return done.stdout.decode(errors="replace").strip()
