"""An SMTP server on loopback that saves what it is sent."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller


class _Saver:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        number = len(list(self.folder.iterdir())) + 1
        (self.folder / f"{number:03}.eml").write_bytes(envelope.content)
        return "250 Saved"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def mailbox(folder: Path) -> Iterator[int]:
    """Run the server until the block ends, and give its port."""
    folder.mkdir(exist_ok=True)
    server = Controller(_Saver(folder), "127.0.0.1", free_port(), server_hostname="localhost")
    server.start()
    try:
        yield server.port
    finally:
        server.stop()
