"""calor as the benchmarks run it, and a stack that is made through an API."""

import os
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from meter import Cost

from testkit.heat import Api
from testkit.loopback import free_port
from testkit.postgres import Postgres
from testkit.program import Calor


class MeasuredCalor(Calor):
    def cost(self, *arguments: object) -> Cost:
        log, peak = self.log("command"), self.folder / "peak"
        # A child's peak memory starts at that of the process that forked it, so a small one does.
        command = ["/usr/bin/time", "--format=%M", f"--output={peak}", str(self.program), *map(str, arguments)]
        with log.open("w") as output:
            started = time.monotonic()
            child = subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.monotonic() - started
        child.returncode = status
        if status:
            raise RuntimeError(log.read_text()[-2000:])
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024)

    @contextmanager
    def service(self, *options: str, port: int | None = None) -> Iterator[psutil.Process]:
        with self.serving(port or free_port(), *options) as process:
            yield psutil.Process(process.pid)


class Workload:
    """The stack in a folder. Each phase waits for its end."""

    def __init__(self, api: Api, folder: Path) -> None:
        files = {path.name: path.read_text() for path in folder.glob("*.yaml")}
        self.api, self.body = api, {"template": files.pop("stack.yaml"), "files": files}

    def create(self) -> None:
        self.stack = self.api.create(f"bench-{uuid.uuid4().hex[:8]}", **self.body)
        self.stack.wait("CREATE")

    def update(self) -> None:
        self.stack.update(**self.body)

    def delete(self) -> None:
        self.stack.delete()


@contextmanager
def postgresql() -> Iterator[str]:
    """A new server with its default durability. Gives its URL."""
    with Postgres(free_port()) as server:
        yield server.url
