"""A sandbox cloud whose servers really boot: each is a throw-away root that runs cloud-init."""

import base64
import json
import os
import subprocess
import tempfile
import unittest
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from testkit.loopback import DIRECT, require_no_network
from testkit.program import Calor, log_in
from testkit.waiting import until

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
CALOR = Path(os.environ["CALOR"])
IMAGE = os.environ["GUEST_IMAGE"]
CLOUD = "http://127.0.0.1:5000"
PATIENCE_SECONDS = 1800

require_no_network("checks/run")


class Guest:
    """A server's disk. Only the files that differ from the image can be read."""

    def __init__(self, disk: Path) -> None:
        self.disk = disk

    def path(self, path: str) -> Path:
        return self.disk / "files" / path.lstrip("/")

    def read(self, path: str) -> str:
        return self.path(path).read_text() if self.path(path).exists() else ""

    def write(self, path: str, text: str) -> None:
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)

    def command(self, *command: str) -> list[str]:
        return [str(HERE / "enter"), IMAGE, str(self.disk), *command]

    def started(self) -> list[str]:
        """The names of the deployments that its agent has started, in order."""
        log = self.read("/var/log/calor-agent.service.log").splitlines()
        return [line.split("`")[1] for line in log if line.startswith("calor-agent: started")]


class Check(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.guests: dict[str, Guest] = {}
        self.booted: set[str] = set()
        self.program = Calor(CALOR, self.folder)
        self.program.environment["OS_CLOUD"] = "sandbox"
        self.enterContext(self.program.sandbox("--listen", CLOUD.removeprefix("http://")))
        # Nova shows user data only to an administrator.
        self.token, _ = log_in(CLOUD, "admin")

    def start_up(self, *arguments: object) -> subprocess.Popen[bytes]:
        options = ["-y", "--timeout=29", "--listen=127.0.0.1:8780"]
        return self.enterContext(self.program.started("up", "up", "check", *options, *arguments))

    def up(self, *arguments: object, status: int = 0) -> str:
        """Runs `calor up` while its servers boot, and gives what it printed."""
        process = self.start_up(*arguments)
        self.wait_for(lambda: process.poll() is not None)
        printed = self.program.log("up").read_text()
        self.assertEqual(process.returncode, status, printed)
        return printed

    def calor(self, *arguments: str) -> Any:
        return self.program.json(*arguments, "--show-secrets")

    def wait_for(self, is_ready: Callable[[], object]) -> None:
        def look() -> object:
            self.boot_new_servers()
            return is_ready()

        until("the guests", look, 0.3, PATIENCE_SECONDS)

    def boot_new_servers(self) -> None:
        for server in self.servers():
            user_data = server.get("OS-EXT-SRV-ATTR:user_data")
            if user_data and server["status"] == "ACTIVE" and server["id"] not in self.booted:
                self.booted.add(server["id"])
                self.guests[server["name"]] = guest = Guest(self.folder / server["id"])
                self.boot(guest, base64.b64decode(user_data).decode())

    def boot(self, guest: Guest, user_data: str) -> None:
        guest.write("/var/lib/cloud/seed/nocloud/meta-data", f"instance-id: {guest.disk.name}\n")
        guest.write("/var/lib/cloud/seed/nocloud/user-data", user_data)
        with (self.folder / f"{guest.disk.name}.log").open("w") as log:
            process = subprocess.Popen(guest.command("boot"), stdout=log, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def servers(self) -> Any:
        headers = {"X-Auth-Token": self.token, "OpenStack-API-Version": "compute 2.60"}
        request = urllib.request.Request(f"{CLOUD}/compute/v2.1/servers/detail?all_tenants=1", headers=headers)
        with DIRECT.open(request) as answer:
            return json.load(answer)["servers"]
