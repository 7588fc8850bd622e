"""Database servers on loopback that refuse a client without TLS."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import trustme

from psi_jobs.demo.mailbox import free_port
from tests.support import databases, servers

USER, PASSWORD = "psi", "hunter2"


class Certificates:
    """A private authority, what it issued to the server and the client, and a stranger."""

    def __init__(self, folder):
        authority = trustme.CA()
        server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert(USER)

        def saved(name, blob):
            blob.write_to_path(folder / name)
            (folder / name).chmod(0o600)
            return str(folder / name)

        self.ca = saved("ca.pem", authority.cert_pem)
        self.other_ca = saved("other-ca.pem", trustme.CA().cert_pem)
        self.server = saved("server.pem", server.private_key_and_cert_chain_pem)
        self.client = saved("client.pem", client.cert_chain_pems[0])
        self.client_key = saved("client.key", client.private_key_pem)


@contextmanager
def postgres(certificates):
    """USER needs TLS, a password and a client certificate."""
    with servers.postgres() as port:
        database = databases.Postgres(port)
        data = Path(database.execute("SHOW data_directory")[0][0])
        files = {"cert": certificates.server, "key": certificates.server, "ca": certificates.ca}
        for setting, file in files.items():
            copy = shutil.copy(file, data)
            shutil.chown(copy, data.owner())
            database.execute(f"ALTER SYSTEM SET ssl_{setting}_file = '{copy}'")
        database.execute("ALTER SYSTEM SET ssl = on")
        database.execute(f"CREATE USER {USER} SUPERUSER PASSWORD '{PASSWORD}'")
        (data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\n"
            f"hostssl all {USER} 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n"
        )
        database.execute("SELECT pg_reload_conf()")
        servers.wait_until(lambda: database.execute("SHOW ssl") == [("on",)], "TLS")
        yield database


@contextmanager
def mariadb(certificates):
    """USER needs TLS, a password and a client certificate."""
    install, server = servers.program("mariadb-install-db"), servers.program("mariadbd")
    with tempfile.TemporaryDirectory(prefix="psi-mariadb-") as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        common += ["--skip-name-resolve"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        setup = [install, *common, "--auth-root-authentication-method=normal"]
        subprocess.run(setup, check=True, capture_output=True)
        port = free_port()
        place = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        tls = [f"--ssl-{part}={certificates.server}" for part in ("cert", "key")]
        command = [server, *common, *place, *tls, f"--ssl-ca={certificates.ca}"]
        with servers.running(command, Path(folder, "log")):
            servers.wait_until(lambda: servers.is_listening(port), "MariaDB")
            database = databases.MariaDb(port)
            login = f"{USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"
            database.execute(f"GRANT SELECT ON test.* TO {login} REQUIRE X509")
            yield database


@contextmanager
def trino(certificates, postgres):
    """Its `tls_port` speaks only HTTPS."""
    tls_port = free_port()
    settings = {"enabled": "true", "port": tls_port, "keystore.path": certificates.server}
    options = " ".join(f"-Dhttp-server.https.{name}={value}" for name, value in settings.items())
    with patch.dict(os.environ, JAVA_TOOL_OPTIONS=options), servers.trino(postgres.port) as port:
        database = databases.Trino(port, postgres)
        database.tls_port = tls_port
        yield database
