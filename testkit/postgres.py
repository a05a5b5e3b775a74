"""A PostgreSQL server of one's own. The check of replicas uses it too, so it needs only the standard library."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self


class Postgres:
    """It has its default durability, and runs inside a `with`. With no port, it answers only on a Unix socket."""

    def __init__(self, port: int | None = None) -> None:
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        # The server refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        self.port = port

    def __enter__(self) -> Self:
        self.folder = tempfile.mkdtemp()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--pgdata=data", "--username=calor", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if Path(self.folder, "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def url(self) -> str:
        if self.port:
            return f"postgres://calor@127.0.0.1:{self.port}/postgres"
        return f"postgres://calor@localhost:5432/postgres?host={self.folder}"

    def start(self) -> None:
        network = f"-p {self.port} -h 127.0.0.1" if self.port else "-p 5432 -c listen_addresses="
        self.run("pg_ctl", "start", "--pgdata=data", "--log=log", f"--options={network} -k {self.folder}")

    def stop(self, mode: str) -> None:
        self.run("pg_ctl", "stop", "--pgdata=data", f"--mode={mode}")

    def column(self, sql: str) -> list[str]:
        return self.run("psql", "-XAtq", self.url, "-c", sql).split()

    def run(self, program: str, *arguments: str) -> str:
        command = [str(self.programs / program), *arguments]
        return subprocess.check_output(command, user=self.user, cwd=self.folder, text=True)
