"""A virtual machine. Emulated, this takes minutes, so it runs only when it is named, with a disk as the image."""

from harness import EXAMPLES, HERE, Check


class Machine(Check):
    def test_it_takes_a_deployment_and_keeps_a_volume(self) -> None:
        installer = EXAMPLES / "puppet-cluster/install-agent.sh"
        self.up("-t", HERE / "templates/machine.yaml", f"--parameter-file=installer={installer}")
        outputs, guest, nova = self.calor("output", "check"), self.guest("server"), self.nova()
        self.assertRegex(outputs["kind"], "qemu|kvm")
        self.assertIn(outputs["address"], guest.run("ip addr"))
        self.assertEqual(guest.attempt("echo out; echo error >&2; exit 7").returncode, 7)
        self.assertIn("cloud-init", self.program.output("logs", "check", "server"))

        nova.act("check", "os-stop")
        nova.act("check", "os-start")
        guest.await_user_data()
        self.assertEqual(guest.run("mount /dev/vdb /mnt; cat /mnt/data; umount /mnt"), "kept\n")
        self.up("--parameter=attached=false")
        self.assertFalse(guest.can("test -e /dev/vdb"))
