"""A real PostgreSQL on loopback, in a temporary folder."""

import itertools
import os
import socket
import stat
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

import psycopg

from tests.support.programs import conda_programs

_PACKAGE = "postgresql 18.*"
PASSWORD = "made-up/pass word"
_PASSWORD_IN_URL = "made-up%2Fpass%20word"


class PostgresServer:
    def __enter__(self):
        self._programs = conda_programs(_PACKAGE)
        self._folder = tempfile.TemporaryDirectory(prefix="sayso-postgres-")
        self._data = Path(self._folder.name) / "data"
        self._numbers = itertools.count()
        self._account = {}
        password_file = Path(self._folder.name) / "password"
        password_file.write_text(PASSWORD)
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # PostgreSQL refuses to run as root
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self._folder.name, password_file):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            if not all(folder.stat().st_mode & stat.S_IXOTH for folder in self._programs.parents):
                # The checkout is private, as root's home is, and installed programs cannot move.
                with patch("tests.support.programs.CACHE", self._data.with_name("programs")):
                    self._programs = conda_programs(_PACKAGE)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        setup = ["--username=owner", "--auth=scram-sha-256", f"--pwfile={password_file}", "--encoding=UTF8"]
        self._run("initdb", *setup, "--locale=C", "--no-sync")
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write("unix_socket_directories = ''\nfsync = off\n")
        self._run("pg_ctl", "start", "--wait", f"--log={self._data / 'log'}")
        return self

    def __exit__(self, *exception):
        self._run("pg_ctl", "stop", "--mode=immediate")
        self._folder.cleanup()

    def new_database(self):
        """The URL of an empty database, with its password."""
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        return self.url(name)

    def url(self, database):
        return f"postgresql://owner:{_PASSWORD_IN_URL}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._data, *arguments]
        # A file, because on Windows the server would hold a pipe open.
        with tempfile.TemporaryFile() as output:
            ended = subprocess.run(
                command, stdout=output, stderr=output, cwd=self._folder.name, **self._account
            )
            output.seek(0)
            assert ended.returncode == 0, output.read().decode(errors="replace")
