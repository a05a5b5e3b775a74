"""The Puppet example, with the real cloud-init, agent and Puppet."""

import shutil

from harness import EXAMPLES, Check

STEPS = ["setup1-puppet", "setup2-hiera", "step1-names", "step2-identity", "step3-trust"]


class Cluster(Check):
    def test_it_survives_a_crash_and_a_bad_manifest_and_grows(self) -> None:
        example = shutil.copytree(EXAMPLES / "puppet-cluster", self.folder / "example")
        source = ["-t", example / "cluster.yaml", "--parameter=count=2"]
        trust = example / "manifests/trust.pp"
        manifest = trust.read_text()
        trust.write_text("fail('not ready for trust')\n")

        calor = self.start_up(*source)
        self.wait_for(lambda: calor.poll() or "to run `step1-names`" in self.program.log("check").read_text())
        guests = [self.guest(f"nodes.{index}") for index in range(2)]
        calor.kill()
        calor.wait()
        self.assertIn("not ready for trust", self.up(*source, status=1))
        self.assertEqual([guest.started() for guest in guests], [STEPS] * 2)

        trust.write_text(manifest)
        self.up(*source)
        fixed = [*STEPS, "step3-trust"]
        self.assertEqual([guest.started() for guest in guests], [fixed] * 2)

        self.up("--parameter=count=3")
        guests.append(self.guest("nodes.2"))
        grown = [*fixed, "step1-names", "step3-trust"]
        self.assertEqual([guest.started() for guest in guests], [grown, grown, STEPS])
        keys = sorted(guest.read("/root/.ssh/id_ed25519.pub") for guest in guests)
        self.assertEqual(sorted(self.calor("output", "check", "public_keys").values()), keys)
        for guest in guests:
            self.assertEqual(sorted(guest.read("/root/.ssh/authorized_keys2").splitlines(keepends=True)), keys)
            self.assertEqual(guest.read("/etc/hosts").count(" node-"), 3)
