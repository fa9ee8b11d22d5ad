"""A real PostgreSQL of the tests' own, on loopback, and a proxy that can cut the way to it."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psycopg

PASSWORD = "s3cret-hunter2"


def programs():
    """The folder with the server's programs. Debian keeps them off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Cluster:
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="graphmem-postgres-")), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync")
        self.start()

    def url(self, port=None):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{port or self.port}/postgres"

    def sql(self, statement, *parameters):
        with psycopg.connect(self.url(), autocommit=True) as db:
            cursor = db.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        # -F turns fsync off. What the server has committed still survives `crash`, which spares the system's cache.
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {self.port} -k ''")

    def crash(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def remove(self):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)


class Proxy:
    """After `cut_at`, it drops the connection that next sends those bytes: before the server has them, or after."""

    def __init__(self, port):
        self._target, self._listening = port, socket.create_server(("127.0.0.1", 0))
        self.port, self.is_down, self._cut = self._listening.getsockname()[1], False, None
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_at(self, marker, delivered, stay_down=False):
        self._cut = marker, delivered, stay_down

    def close(self):
        with suppress(OSError):
            self._listening.shutdown(socket.SHUT_RDWR)
        self._listening.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listening.accept()[0]
                if self.is_down:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and not self.is_down:
                if self._cut and self._cut[0] in data:
                    (_, delivered, self.is_down), self._cut = self._cut, None
                    source.shutdown(socket.SHUT_RDWR)
                    sink.sendall(data * delivered)
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
