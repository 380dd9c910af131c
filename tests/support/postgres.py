"""A temporary PostgreSQL server on loopback."""

import glob
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.ports import find_free_port

PASSWORD = "hunter2"  # the server ignores it; tests check that no log or message shows it


class PostgresServer:
    """A context manager that initializes a cluster, runs it, and deletes it on exit."""

    def __enter__(self):
        debian_paths = glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")
        pg_ctl_path = shutil.which("pg_ctl") or max(debian_paths, default=None)
        if not pg_ctl_path:
            pytest.skip("needs PostgreSQL's server programs")
        self._program_directory = Path(pg_ctl_path).parent
        self._data_directory = tempfile.mkdtemp()
        self._port = find_free_port()
        self._database_numbers = itertools.count()
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL cannot run as root
        if self._user:
            shutil.chown(self._data_directory, self._user)
        self._run_program(
            "initdb", "--no-sync", "--auth=trust", "--username=earmark", "--encoding=UTF8"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._data_directory)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._data_directory} -F"
        log_path = f"{self._data_directory}/log"
        self._run_program("pg_ctl", "start", "--wait", "--log", log_path, "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_database(self):
        """Create an empty database and return its URL."""
        import psycopg

        server_url = f"postgresql://earmark:{PASSWORD}@127.0.0.1:{self._port}"
        database_name = f"db{next(self._database_numbers)}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {database_name}")
        return f"{server_url}/{database_name}"

    def _run_program(self, program, *arguments):
        command = [self._program_directory / program, "-D", self._data_directory, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)
