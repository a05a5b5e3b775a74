"""calor's user data under the real cloud-init, and the agent's hooks with the real programs."""

import json

from harness import EXAMPLES, HERE, Check


class Guests(Check):
    def test_cloud_init_takes_each_format(self) -> None:
        self.up("-t", HERE / "templates/formats.yaml")
        raw, cfntools, software = guests = [self.guest(name) for name in ["raw", "cfntools", "software"]]
        for guest in guests:
            guest.await_user_data()
            self.assertEqual(json.loads(guest.read("/run/cloud-init/result.json"))["v1"]["errors"], [], guest.address)
            self.assertEqual(guest.read("/root/ran"), "café\n", guest.address)
        self.assertEqual(raw.read("/var/lib/heat-cfntools/cfn-init-data"), "")
        self.assertIn("said aloud", cfntools.read("/var/log/heat-provision.log"))
        self.assertEqual(software.read("/root/written"), "by cloud-config")
        for guest in [cfntools, software]:
            self.assertEqual(json.loads(guest.read("/var/lib/heat-cfntools/cfn-init-data"))["role"], "web")

    def test_ansible_and_os_apply_config(self) -> None:
        installer = self.folder / "installer.sh"
        templates = "/usr/libexec/os-apply-config/templates/etc"
        motd = f"mkdir -p {templates}; printf '{{{{motd.greeting}}}}, {{{{motd.name}}}}' >{templates}/motd"
        script = (EXAMPLES / "puppet-cluster/install-agent.sh").read_text()
        installer.write_text(script.replace("\n", f"\n{motd}\n", 1))
        self.up("-t", HERE / "templates/hooks.yaml", f"--parameter-file=installer={installer}")
        self.assertEqual(self.calor("output", "check", "sum"), "523")
        self.assertEqual(self.guest("server").read("/etc/motd"), "Hello, deployment")
