"""Runs calor with a state of its own: as a command, as a service and as a sandbox cloud."""

import json
import os
import re
import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from testkit.loopback import DIRECT
from testkit.waiting import until


class Calor:
    """All that it writes is in the folder."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder, self.clouds = program, folder, folder / "clouds.yaml"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CALOR_", "OS_"))}
        self.environment = inherited | {
            "CALOR_STATE": str(folder / "state"),
            "CALOR_KEY_FILE": str(folder / "key"),
            "OS_CLIENT_CONFIG_FILE": os.environ.get("OS_CLIENT_CONFIG_FILE", str(self.clouds)),
        }

    def run(self, *arguments: object, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
        """At the timeout, it gets SIGKILL."""
        command = [str(self.program), *map(str, arguments)]
        settings: dict[str, Any] = {"env": self.environment, "stdin": subprocess.DEVNULL, "timeout": timeout}
        return subprocess.run(command, capture_output=True, text=True, check=False, **settings)

    def output(self, *arguments: object) -> str:
        """Of a command that must succeed."""
        done = self.run(*arguments)
        if done.returncode:
            raise RuntimeError(f"`calor {arguments[0]}` failed: {done.stderr[-2000:]}")
        return done.stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.output(*arguments, "--format=json"))

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    @contextmanager
    def started(self, log_name: str, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
        """It is killed at the end of the `with`."""
        command = [str(self.program), *map(str, arguments)]
        with (
            self.log(log_name).open("w") as log,
            subprocess.Popen(command, env=self.environment, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def serving(self, port: int, *options: str) -> Iterator[subprocess.Popen[bytes]]:
        def is_ready() -> bool:
            with suppress(OSError), DIRECT.open(f"http://127.0.0.1:{port}/readyz"):
                return True
            return False

        with self.started("serve", "serve", f"--listen=127.0.0.1:{port}", *options) as process:
            self.await_start("serve", process, is_ready)
            yield process

    @contextmanager
    def sandbox(self, *options: str) -> Iterator[str]:
        """Gives its URL. From then on, commands know it as the clouds `sandbox` and `sandbox-admin`."""

        def url() -> str:
            found = re.search(r"(http://[^/]+)/", self.clouds.read_text() if self.clouds.exists() else "")
            return found[1] if found else ""

        with self.started("sandbox", "sandbox", f"--clouds-file={self.clouds}", *options) as process:
            self.await_start("sandbox", process, url)
            self.environment["OS_CLIENT_CONFIG_FILE"] = str(self.clouds)
            yield url()

    def await_start(self, name: str, process: subprocess.Popen[bytes], is_ready: Callable[[], object]) -> None:
        until(f"`calor {name}` to start", lambda: is_ready() or process.poll() is not None, 0.02)
        if process.poll() is not None:
            raise RuntimeError(f"`calor {name}` stopped: {self.log(name).read_text()}")


def log_in(sandbox: str, name: str) -> tuple[str, dict[str, Any]]:
    """A token of the user in the project of the same name, and what Keystone says of it."""
    named = {"name": name, "domain": {"name": "Default"}}
    identity = {"methods": ["password"], "password": {"user": {**named, "password": "sandbox"}}}
    body = json.dumps({"auth": {"identity": identity, "scope": {"project": named}}}).encode()
    request = urllib.request.Request(f"{sandbox}/identity/v3/auth/tokens", body, {"Content-Type": "application/json"})
    with DIRECT.open(request) as answer:
        return answer.headers["X-Subject-Token"], json.load(answer)["token"]
