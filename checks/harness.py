"""Stacks on a sandbox whose servers boot."""

import json
import os
import subprocess
import tempfile
import unittest
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from testkit.loopback import DIRECT, free_port, require_no_network
from testkit.program import Calor, log_in
from testkit.waiting import until

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
CALOR = Path(os.environ["CALOR"])
IMAGE = os.environ["GUEST_IMAGE"]
# Where guests find the sandbox's APIs.
CLOUD = "http://198.19.255.254:5000"
PATIENCE_SECONDS = 600

require_no_network("checks/run")


class Guest:
    def __init__(self, program: Calor, stack: str, address: str) -> None:
        self.program, self.stack, self.address = program, stack, address

    def attempt(self, script: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        words = ["shell", self.stack, self.address, "--", "sh", "-ec", script, "sh", *arguments]
        return self.program.run(*words, timeout=PATIENCE_SECONDS)

    def run(self, script: str, *arguments: str) -> str:
        done = self.attempt(script, *arguments)
        if done.returncode:
            raise AssertionError(f"`{script}` failed in {self.address}: {done.stdout}{done.stderr}")
        return done.stdout

    def can(self, script: str, *arguments: str) -> bool:
        """Whether the script succeeds. That it could not be run at all is no answer."""
        return self.run('if sh -ec "$@" >/dev/null 2>&1; then echo yes; fi', script, "sh", *arguments) == "yes\n"

    def read(self, path: str) -> str:
        """Nothing if the file is missing."""
        return self.run('[ ! -e "$1" ] || cat "$1"', path)

    def write(self, path: str, text: str) -> None:
        self.run('mkdir -p "${1%/*}"; printf %s "$2" >"$1"', path, text)

    def await_user_data(self) -> None:
        script = "until [ -e /run/cloud-init/result.json ]; do sleep 0.1; done"
        until(f"cloud-init in {self.address}", lambda: self.attempt(script).returncode == 0, 0.3, PATIENCE_SECONDS)

    def started(self) -> list[str]:
        """The names of the deployments that its agent has started, in order."""
        log = self.run("journalctl --output cat --unit calor-agent").splitlines()
        return [line.split("`")[1] for line in log if line.startswith("calor-agent: started")]


class Check(unittest.TestCase):
    """Each test has a state of its own, in which the image is `cirros`. Its stack is `check`."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.guests_folder = self.folder / "state/sandbox/guests"
        self.program = Calor(CALOR, self.folder)
        self.program.output("sandbox", "image", "add", "cirros", self.image())
        self.addCleanup(self.clear_up)

    def image(self) -> str:
        return IMAGE

    def clear_up(self) -> None:
        for stack in self.program.json("list"):
            self.program.output("down", stack["name"], "-y", "--guests=simulated")
        self.program.output("sandbox", "image", "remove", "cirros")

    def start_up(self, *arguments: object, stack: str = "check") -> subprocess.Popen[bytes]:
        options = ["-y", "--sandbox", "--guests=boot", f"--timeout={PATIENCE_SECONDS / 60}"]
        return self.enterContext(self.program.started(stack, "up", stack, *options, *arguments))

    def up(self, *arguments: object, status: int = 0, stack: str = "check") -> str:
        """Gives what it printed."""
        returned = self.start_up(*arguments, stack=stack).wait()
        printed = self.program.log(stack).read_text()
        self.assertEqual(returned, status, printed)
        return printed

    def calor(self, *arguments: str) -> Any:
        return self.program.json(*arguments, "--show-secrets")

    def guest(self, address: str, stack: str = "check") -> Guest:
        return Guest(self.program, stack, address)

    def nova(self) -> "Nova":
        return Nova(self.enterContext(self.program.sandbox("--embedded")))

    def wait_for(self, is_ready: Callable[[], object]) -> None:
        until("the guests", is_ready, 0.2, PATIENCE_SECONDS)

    @contextmanager
    def forwarded(self, address: str, port: int, stack: str = "check") -> Iterator[str]:
        """Gives the URL that leads there."""
        local = free_port()
        with self.program.started("forward", "forward", stack, address, f"{local}:{port}") as process:
            self.program.await_start("forward", process, self.program.log("forward").read_text)
            yield f"http://127.0.0.1:{local}"


class Nova:
    """The sandbox's compute API, as another client sees it."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.token, _ = log_in(self.url, "sandbox")

    def call(self, path: str, body: object = None) -> Any:
        headers = {"X-Auth-Token": self.token, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with DIRECT.open(urllib.request.Request(f"{self.url}/compute/v2.1/{path}", data, headers)) as answer:
            return json.loads(answer.read() or "null")

    def server(self, name: str) -> Any:
        return next(server for server in self.call("servers/detail")["servers"] if server["name"] == name)

    def act(self, name: str, action: str, arguments: object = None) -> Any:
        """Gives the answer, once the server has no task."""
        answer = self.call(f"servers/{self.server(name)['id']}/action", {action: arguments})
        until(action, lambda: not self.server(name)["OS-EXT-STS:task_state"], 0.05, PATIENCE_SECONDS)
        return answer
