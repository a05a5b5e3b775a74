"""Runs calor as a command, as a service and as a sandbox cloud, each on loopback with a state of its own."""

import http.client
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
from meter import Cost
from postgres import Postgres

START_SECONDS = 30


class Calor:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, Path(tempfile.mkdtemp(dir=folder))
        self.environment = os.environ | {
            "CALOR_STATE": str(self.folder / "state"),
            "CALOR_KEY_FILE": str(self.folder / "key"),
        }

    def run(self, *arguments: object) -> Cost:
        log, peak = self.folder / "log", self.folder / "peak"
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
    def serving(self, *arguments: str) -> Iterator[tuple[str, psutil.Process]]:
        address = f"127.0.0.1:{free_port()}"
        with self.daemon("serve", f"--listen={address}", *arguments) as process:
            self.wait_until(lambda: is_ready(address))
            yield f"http://{address}", process

    @contextmanager
    def sandbox(self, options: str) -> Iterator[None]:
        """While it runs, commands know it as the cloud `sandbox`."""
        clouds = self.folder / "clouds.yaml"
        with self.daemon("sandbox", f"--clouds-file={clouds}", f"--sandbox-options={options}"):
            self.wait_until(clouds.exists)
            self.environment["OS_CLIENT_CONFIG_FILE"] = str(clouds)
            yield

    @contextmanager
    def daemon(self, *arguments: str) -> Iterator[psutil.Process]:
        with (
            (self.folder / "daemon.log").open("w") as log,
            subprocess.Popen([self.program, *arguments], env=self.environment, stdout=log, stderr=log) as child,
        ):
            try:
                yield psutil.Process(child.pid)
            finally:
                child.terminate()

    def wait_until(self, has_started: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not has_started():
            if time.monotonic() > deadline:
                raise RuntimeError((self.folder / "daemon.log").read_text())
            time.sleep(0.02)


@contextmanager
def postgresql() -> Iterator[str]:
    """A new server with its default durability. Gives its URL."""
    with Postgres(free_port()) as server:
        yield server.url


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_ready(address: str) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False
