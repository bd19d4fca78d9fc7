"""A database for the real `bd`, private to this process.

`bd` wants a Dolt server, which neither Debian nor conda-forge ships. Dolt is MySQL with a history, so this is MariaDB
behind a relay that makes the calls that write history do nothing.
"""

import getpass
import os
import re
import select
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.toolchains import TOOLS

CLIENT = TOOLS / "beads/bin/bd"
SERVER = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
_HISTORY = re.compile(rb"CALL DOLT_(ADD|COMMIT)\(")
_FRESH = """DROP DATABASE IF EXISTS {0}; CREATE DATABASE {0}; USE {0};
CREATE TABLE dolt_ignore (pattern VARCHAR(255) PRIMARY KEY, ignored BOOL);
CREATE TABLE dolt_status (table_name TEXT, staged BOOL, status TEXT);"""


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(ConnectionError), socket.socket(socket.AF_UNIX) as database:
            database.connect(self.server.database)
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([self.request, database], [], [])[0][0]).recv(1 << 20):
                if source is database:
                    self.request.sendall(data)
                else:  # a packet states its length, so that must stay
                    database.sendall(_HISTORY.sub(lambda call: b"DO CONCAT(".rjust(len(call[0])), data))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, database):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.database, self.port = database, str(self.server_address[1])
        # With a port given, `bd` looks for no other server. It sends telemetry only to an address set here.
        self.env = {
            "BEADS_DOLT_SERVER_HOST": "127.0.0.1",
            "BEADS_DOLT_SERVER_PORT": self.port,
            "BEADS_DOLT_AUTO_START": "0",
            "BD_OTEL_METRICS_URL": "",
            "BD_OTEL_LOGS_URL": "",
        }

    def sql(self, text):
        return subprocess.run(["mariadb", "--no-defaults", "-S", self.database, "-e", text], capture_output=True)

    def init(self, root, prefix="shop"):
        """`bd init`, with the issues of the export if there is one."""
        self.sql(_FRESH.format(prefix)).check_returncode()
        command = [CLIENT, "init", "-q", "-p", prefix, "--server-port", self.port, "--skip-agents", "--skip-hooks"]
        command += ["--from-jsonl"] if (root / ".beads/issues.jsonl").exists() else []
        subprocess.run(command, cwd=root, env=os.environ | self.env, input=b"", check=True)


@contextmanager
def running():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        address = str(Path(folder, "socket"))
        options = [f"--datadir={folder}", f"--socket={address}", f"--user={getpass.getuser()}", "--skip-networking"]
        options += ["--skip-grant-tables", "--character-set-server=utf8mb4", "--innodb-log-file-size=16M"]
        options += ["--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        options += [f"--log-error={folder}/log"]
        with subprocess.Popen([SERVER, "--no-defaults", *options]) as process, Server(address) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                while server.sql("DO 0").returncode:
                    assert process.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.1)
                yield server
            finally:
                server.shutdown()
                process.kill()
