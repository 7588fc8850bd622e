"""Throwaway database servers on loopback, for the tests and the benchmark."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from trino.dbapi import connect
from trino.exceptions import TrinoQueryError

from psi_jobs.demo.mailbox import free_port

LOCAL_PROGRAMS = Path(__file__).parents[2] / ".servers" / "bin"


class NotInstalled(Exception):
    pass


def program(name):
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), LOCAL_PROGRAMS]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    if found := shutil.which(name, path=path):
        return found
    raise NotInstalled(f"{name} is not installed; .ci/run shows how to get it")


def package_folder(name):
    if found := find_spec(name):
        return Path(found.origin).parent
    raise NotInstalled(f"{name} is not installed; `make heavy-engines` installs it")


def wait_until(ready, what, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := ready():
                return found
        time.sleep(0.2)
    raise TimeoutError(f"gave up waiting for {what}")


def is_listening(port):
    socket.create_connection(("127.0.0.1", port), 1).close()
    return True


def get_json(url, body=None, token=None):
    headers = {"Content-Type": "application/json", "X-Trino-User": "psi"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


@contextmanager
def running(command, log, stop=signal.SIGKILL, **options):
    """A process in a group of its own, which ends with the block."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, stop)
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def postgres(replica_of=None):
    """Its port. The user `postgres` needs no password; every other user does."""
    initdb, server, ready = program("initdb"), program("postgres"), program("pg_isready")
    with tempfile.TemporaryDirectory(prefix="psi-postgres-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        data, port = Path(folder, "data"), free_port()
        setup = [initdb, "-D", data, "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"]
        if replica_of:
            primary = ["-h", "127.0.0.1", "-p", str(replica_of), "-U", "postgres"]
            setup = [program("pg_basebackup"), *primary, "-D", data, "-R", "-N", "-c", "fast"]
        subprocess.run(setup, check=True, capture_output=True, **options)
        (data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            "host replication postgres 127.0.0.1/32 trust\n"
        )
        command = [server, "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        # A session zone far from UTC shows up any query that leans on it.
        command += ["-c", "timezone=Pacific/Auckland", "-c", "max_standby_streaming_delay=0"]
        with running(command, Path(folder, "log"), signal.SIGQUIT, **options):
            probe = [ready, "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
            wait_until(lambda: subprocess.run(probe).returncode == 0, "PostgreSQL")
            yield port


@contextmanager
def mariadb():
    """Its port. The default collation ignores case and trailing spaces."""
    install, server = program("mariadb-install-db"), program("mariadbd")
    with tempfile.TemporaryDirectory(prefix="psi-mariadb-") as folder:
        # A server that starts deletes the temporary tables in its tmpdir, whoever made them.
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        login = ["--auth-root-authentication-method=normal", "--skip-name-resolve"]
        subprocess.run([install, *common, *login], check=True, capture_output=True)
        port = free_port()
        command = [server, *common, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [
            f"--socket={folder}/socket",
            "--skip-name-resolve",
            "--default-time-zone=+09:00",
        ]
        command += ["--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci"]
        with running(command, Path(folder, "log")):
            wait_until(lambda: is_listening(port), "MariaDB")
            yield port


@contextmanager
def trino(postgres_port, separate_worker=False):
    """Its port. It has a `memory` catalog, and reads PostgreSQL as `pg` to fill that quickly."""
    prefix = Path(program("trino-server")).resolve().parent.parent
    home, port = prefix / "opt" / "trino-server", free_port()
    with tempfile.TemporaryDirectory(prefix="psi-trino-") as top, ExitStack() as nodes:
        for plugin in ("memory", "postgresql"):
            shutil.copytree(home / "plugin" / plugin, Path(top, "plugin", plugin))
        for role in ("coordinator", "worker")[: 1 + separate_worker]:
            folder, is_coordinator = Path(top, role), role == "coordinator"
            (folder / "etc" / "catalog").mkdir(parents=True)
            settings = {
                "coordinator": is_coordinator,
                "http-server.http.port": port if is_coordinator else free_port(),
                "http-server.log.enabled": False,
                "discovery.uri": f"http://127.0.0.1:{port}",
                "node.environment": "test",
                "node.bind-ip": "127.0.0.1",
                "node.internal-address": "127.0.0.1",
                "plugin.dir": f"{top}/plugin",
            } | (
                {"node-scheduler.include-coordinator": not separate_worker}
                if is_coordinator
                else {}
            )
            lines = (
                f"{k}={str(v).lower() if isinstance(v, bool) else v}\n" for k, v in settings.items()
            )
            (folder / "etc/config.properties").write_text("".join(lines))
            (folder / "etc/catalog/memory.properties").write_text(
                "connector.name=memory\nmemory.max-data-per-node=2GB\n"
            )
            (folder / "etc/catalog/pg.properties").write_text(
                "connector.name=postgresql\nconnection-user=postgres\n"
                f"connection-url=jdbc:postgresql://127.0.0.1:{postgres_port}/postgres\n"
            )
            java = [prefix / "bin" / "java", "-Xmx5G", "-Djdk.attach.allowAttachSelf=true"]
            java += ["-Duser.timezone=Asia/Tokyo", "-Dconfig=etc/config.properties"]
            java += ["-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
            nodes.enter_context(running(java, folder / "log", cwd=folder))
        address = f"http://127.0.0.1:{port}/v1"
        wait_until(lambda: not get_json(f"{address}/info")["starting"], "Trino", 300)
        wait_until(lambda: _trino_nodes(port) == 1 + separate_worker, "Trino's nodes", 300)
        yield port


def _trino_nodes(port):
    with connect("127.0.0.1", port, "psi") as connection, suppress(TrinoQueryError):
        # A node announces its catalogs a little after it says that it has started.
        name, cursor = f"ready_{time.time_ns()}", connection.cursor()
        cursor.execute(f"CREATE TABLE pg.public.{name} AS SELECT 1 x")
        cursor.execute(f"CREATE TABLE memory.default.{name} AS SELECT x FROM pg.public.{name}")
        active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
        return connection.cursor().execute(active).fetchone()[0]


def spark_environment():
    """Spark takes the Java that `make servers` installed, or else the machine's."""
    java = Path(program("java")).resolve().parent.parent
    return os.environ | {
        "JAVA_HOME": str(java),
        "SPARK_HOME": str(package_folder("pyspark")),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }


@contextmanager
def spark(**settings):
    """The port of its Thrift server."""
    environment, port = spark_environment(), free_port()
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.memory": "4g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.session.timeZone": "Asia/Tokyo",
    } | settings
    command = [Path(environment["SPARK_HOME"], "bin", "spark-submit"), "--master", "local[2]"]
    command += [part for pair in settings.items() for part in ("--conf", "=".join(pair))]
    command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"]
    command += ["spark-internal", "--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"]
    command += ["--hiveconf", f"hive.server2.thrift.port={port}"]
    with (
        tempfile.TemporaryDirectory(prefix="psi-spark-") as folder,
        running(command, Path(folder, "log"), cwd=folder, env=environment),
    ):
        wait_until(lambda: is_listening(port), "Spark", 300)
        yield port


@contextmanager
def clickhouse():
    """Its HTTP port."""
    package_folder("chdb")
    port, program = free_port(), Path(__file__).with_name("clickhouse_http.py")
    with (
        tempfile.TemporaryDirectory(prefix="psi-clickhouse-") as folder,
        running(
            [sys.executable, "-P", program, folder, str(port)],
            Path(folder, "log"),
            env=os.environ | {"TZ": "America/Denver"},
        ),
    ):
        wait_until(lambda: is_listening(port), "ClickHouse")
        yield port
