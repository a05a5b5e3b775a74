"""A sandbox cloud whose servers really boot: each is a throw-away root that runs cloud-init."""

import base64
import json
import os
import subprocess
import tempfile
import time
import unittest
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loopback import DIRECT, log_in, require_no_network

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
        clouds = self.folder / "clouds.yaml"
        self.environment = {
            "CALOR_STATE": str(self.folder / "state"),
            "HOME": str(self.folder),
            "OS_CLIENT_CONFIG_FILE": str(clouds),
            "OS_CLOUD": "sandbox",
            "PATH": os.environ["PATH"],
        }
        address = CLOUD.removeprefix("http://")
        self.start([str(CALOR), "sandbox", "--listen", address, "--clouds-file", str(clouds)], "sandbox")
        self.wait_for(clouds.exists, boot=False)
        # Nova shows user data only to an administrator.
        self.token, _ = log_in(CLOUD, "admin")

    def start(self, command: list[str], log: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{log}.log").open("w") as file:
            process = subprocess.Popen(command, env=self.environment, stdout=file, stderr=file)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def start_up(self, *arguments: object) -> subprocess.Popen[bytes]:
        options = ["-y", "--timeout=29", "--listen=127.0.0.1:8780"]
        return self.start([str(CALOR), "up", "check", *options, *map(str, arguments)], "up")

    def up(self, *arguments: object, status: int = 0) -> str:
        """Runs `calor up` while its servers boot, and gives what it printed."""
        process = self.start_up(*arguments)
        self.wait_for(lambda: process.poll() is not None)
        printed = (self.folder / "up.log").read_text()
        self.assertEqual(process.returncode, status, printed)
        return printed

    def calor(self, *arguments: str) -> Any:
        command = [str(CALOR), *arguments, "--format=json", "--show-secrets"]
        return json.loads(subprocess.check_output(command, env=self.environment))

    def wait_for(self, is_ready: Callable[[], object], *, boot: bool = True) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_ready():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            for server in self.servers() if boot else []:
                user_data = server.get("OS-EXT-SRV-ATTR:user_data")
                if user_data and server["status"] == "ACTIVE" and server["id"] not in self.booted:
                    self.booted.add(server["id"])
                    self.guests[server["name"]] = guest = Guest(self.folder / server["id"])
                    self.boot(guest, base64.b64decode(user_data).decode())
            time.sleep(0.3)

    def boot(self, guest: Guest, user_data: str) -> None:
        guest.write("/var/lib/cloud/seed/nocloud/meta-data", f"instance-id: {guest.disk.name}\n")
        guest.write("/var/lib/cloud/seed/nocloud/user-data", user_data)
        self.start(guest.command("boot"), guest.disk.name)

    def servers(self) -> Any:
        headers = {"X-Auth-Token": self.token, "OpenStack-API-Version": "compute 2.60"}
        request = urllib.request.Request(f"{CLOUD}/compute/v2.1/servers/detail?all_tenants=1", headers=headers)
        with DIRECT.open(request) as answer:
            return json.load(answer)["servers"]
