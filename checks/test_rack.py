"""The rack example, with the real cloud-init, pyghmi and ipmitool."""

import json
import subprocess
from typing import Any

from harness import CLOUD, EXAMPLES, Check, Guest


class Rack(Check):
    def test_ipmi_drives_one_node(self) -> None:
        login = {"auth_url": f"{CLOUD}/identity/v3", "user_domain_name": "Default", "project_domain_name": "Default"}
        login |= dict.fromkeys(["username", "password", "project_name"], "sandbox")
        self.up("-t", EXAMPLES / "rack/rack.yaml", f"--parameter=cloud={json.dumps({'auth': login})}")
        bmc = self.guests["check-bmc"]
        self.wait_for(lambda: any(word in bmc.read("/var/log/rack-bmc.service.log") for word in ["ready", "Error"]))
        self.password = self.calor("output", "check", "password")

        self.ipmi("power", "off")
        self.wait_for(lambda: "is off" in self.ipmi("power", "status"))
        self.assertEqual([self.node(0)["status"], self.node(1)["status"]], ["ACTIVE", "SHUTOFF"])
        self.ipmi("chassis", "bootdev", "pxe")
        self.assertIn("Force PXE", self.ipmi("chassis", "bootparam", "get", "5"))
        self.ipmi("power", "on")
        self.wait_for(lambda: "is on" in self.ipmi("power", "status"))
        self.assertEqual(self.node(1)["status"], "ACTIVE")
        self.assertEqual(self.node(1)["metadata"]["libvirt:pxe-first"], "1")

    def ipmi(self, *words: str) -> str:
        session = ["-I", "lanplus", "-C", "3", "-N", "5", "-H", "127.0.0.1", "-p", "6231", "-U", "admin"]
        command = Guest(self.folder / "operator").command("ipmitool", *session, "-P", self.password, *words)
        return subprocess.check_output(command, text=True)

    def node(self, index: int) -> Any:
        return next(server for server in self.servers() if server["name"] == f"check-node-{index}")
