"""A throwaway PostgreSQL on loopback, alone or behind PgBouncer."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.servers import eventually, free_port, is_listening, program

# PostgreSQL refuses to run as root.
OWNER = "postgres" if os.geteuid() == 0 else None


def programs():
    """The folder of initdb and pg_ctl, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "These tests need PostgreSQL's server programs (on Debian and Ubuntu, postgresql)."
    return Path(found).resolve().parent


class Postgres:
    """Runs from the start of a `with` block, and is deleted at its end. A restart keeps the port."""

    def __enter__(self):
        self.port, self.password = free_port(), secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="whytree-postgres-"))
        (self._folder / "password").write_text(self.password)
        if OWNER:
            shutil.chown(self._folder, OWNER)
        self._run("initdb", "-U", "whytree", "--pwfile=password", "--auth=md5", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        if not self._is_running():
            self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """Without a checkpoint or a goodbye, as in a crash."""
        if self._is_running():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(4)}"
        server = f"postgresql://whytree:{self.password}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _is_running(self):
        return (self._folder / "data" / "postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [programs() / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=OWNER, check=True, stdout=subprocess.DEVNULL)


class Pooled(Postgres):
    """In transaction mode. Its sessions take turns, so a transaction seldom gets that of the last."""

    def __enter__(self):
        super().__enter__()
        self._own_port = free_port()
        (self._folder / "users").write_text(f'"whytree" "{self.password}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self._own_port}\nunix_socket_dir =\n"
            "auth_type = md5\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
            "max_client_conn = 500\nserver_idle_timeout = 5\n"
        )
        command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        self._pooler = subprocess.Popen(command, cwd=self._folder, user=OWNER)
        eventually(lambda: is_listening(self._own_port))
        return self

    def __exit__(self, *_):
        self._pooler.kill()
        self._pooler.wait()
        super().__exit__()

    def new_database(self):
        return super().new_database().replace(f":{self.port}/", f":{self._own_port}/")
