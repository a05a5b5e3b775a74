"""The rack example, with the real cloud-init, pyghmi and ipmitool."""

import json

from harness import CLOUD, EXAMPLES, HERE, Check


class Rack(Check):
    def test_ipmi_drives_one_node(self) -> None:
        login = {"auth_url": f"{CLOUD}/identity/v3", "user_domain_name": "Default", "project_domain_name": "Default"}
        login |= dict.fromkeys(["username", "password", "project_name"], "sandbox")
        self.up("-t", EXAMPLES / "rack/rack.yaml", f"--parameter=cloud={json.dumps({'auth': login})}")
        self.up("-t", HERE / "templates/server.yaml", stack="operator")
        self.guest("server", "operator").await_user_data()
        self.outputs = self.calor("output", "check")
        nova = self.nova()

        self.ipmi("power", "off")
        self.wait_for(lambda: "is off" in self.ipmi("power", "status"))
        self.assertEqual([nova.server(f"check-node-{n}")["status"] for n in [0, 1]], ["ACTIVE", "SHUTOFF"])
        self.assertIn("not running", self.guest("nodes.1").attempt("true").stderr)
        self.ipmi("chassis", "bootdev", "pxe")
        self.assertIn("Force PXE", self.ipmi("chassis", "bootparam", "get", "5"))
        self.ipmi("power", "on")
        self.wait_for(lambda: "is on" in self.ipmi("power", "status"))
        self.assertEqual(nova.server("check-node-1")["metadata"]["libvirt:pxe-first"], "1")
        self.guest("nodes.1").await_user_data()

    def ipmi(self, *words: str) -> str:
        session = ["-I", "lanplus", "-C", "3", "-N", "5", "-H", self.outputs["bmc_address"], "-p", "6231"]
        session += ["-U", "admin", "-P", self.outputs["password"]]
        return self.guest("server", "operator").run('ipmitool "$@"', *session, *words)
