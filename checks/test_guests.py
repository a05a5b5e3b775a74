"""calor's user data under the real cloud-init, and the agent's hooks with the real programs."""

import json

from harness import EXAMPLES, HERE, Check, Guest


class Guests(Check):
    def boot(self, guest: Guest, user_data: str) -> None:
        guest.write("/usr/libexec/os-apply-config/templates/etc/motd", "{{motd.greeting}}, {{motd.name}}")
        super().boot(guest, user_data)

    def test_cloud_init_takes_each_format(self) -> None:
        self.up("-t", HERE / "templates/formats.yaml")
        self.wait_for(lambda: [guest.path("/run/booted").exists() for guest in self.guests.values()] == [True] * 3)
        for name, guest in self.guests.items():
            self.assertEqual(json.loads(guest.read("/var/lib/cloud/data/result.json"))["v1"]["errors"], [], name)
            self.assertEqual(guest.read("/root/ran"), "café\n", name)
        self.assertEqual(self.guests["raw"].read("/var/lib/heat-cfntools/cfn-init-data"), "")
        self.assertIn("said aloud", self.guests["cfntools"].read("/var/log/heat-provision.log"))
        self.assertEqual(self.guests["software"].read("/root/written"), "by cloud-config")
        for name in ["cfntools", "software"]:
            self.assertEqual(json.loads(self.guests[name].read("/var/lib/heat-cfntools/cfn-init-data"))["role"], "web")

    def test_ansible_and_os_apply_config(self) -> None:
        installer = EXAMPLES / "puppet-cluster/install-agent.sh"
        self.up("-t", HERE / "templates/hooks.yaml", f"--parameter-file=installer={installer}")
        self.assertEqual(self.calor("output", "check", "sum"), "523")
        self.assertEqual(self.guests["hooks"].read("/etc/motd"), "Hello, deployment")
