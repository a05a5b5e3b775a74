"""Deployments on one server that boots: what its link carries, and how it finds calor."""

import json
import re
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import CLOUD, EXAMPLES, Check

from testkit.loopback import DIRECT, free_port
from testkit.program import log_in

SECRET = "correct-horse-battery"
SERVER = {
    "type": "OS::Nova::Server",
    "properties": {
        "image": "cirros",
        "flavor": "m1.tiny",
        "networks": [{"network": "private"}],
        "user_data_format": "SOFTWARE_CONFIG",
        "user_data": (EXAMPLES / "puppet-cluster/install-agent.sh").read_text(),
    },
}


def step(name: str, script: str, server: object = None, **properties: object) -> dict[str, Any]:
    config = {"group": "script", "config": f"#!/bin/sh -e\n{script}\n", "options": properties.pop("options", {})}
    ids = {"config": {"get_resource": f"{name}_script"}, "server": server or {"get_resource": "server"}}
    return {
        f"{name}_script": {"type": "OS::Heat::SoftwareConfig", "properties": config},
        name: {"type": "OS::Heat::SoftwareDeployment", "properties": {"name": name, **ids, **properties}},
    }


class Deployments(Check):
    def source(self, resources: dict[str, Any], *, has_server: bool = True) -> list[object]:
        template = {
            "heat_template_version": "wallaby",
            "parameters": {"password": {"type": "string", "hidden": True, "default": SECRET}},
            "resources": {"server": SERVER, **resources} if has_server else resources,
            "outputs": {"server": {"value": {"get_resource": "server"}}} if has_server else {},
        }
        (self.folder / "template.json").write_text(json.dumps(template))
        return ["-t", self.folder / "template.json"]

    def address(self) -> str:
        """Where the guest calls calor."""
        self.guest("server").await_user_data()
        return str(
            re.findall(r"https://([0-9.:]+)/", self.guest("server").read("/var/lib/heat-cfntools/cfn-init-data"))[0]
        )

    @contextmanager
    def captured(self, capture: Path) -> Iterator[None]:
        """Records every packet on the server's link."""
        mark = f"sleep\0{id(self)}\0".encode()

        def inside() -> str:
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    if path.read_bytes() == mark:
                        return path.parent.name
            return ""

        with self.program.started("shell", "shell", "check", "server", "--", "sleep", id(self)):
            self.wait_for(inside)
            tcpdump = ["tcpdump", "-Z", "root", "-i", "any", "--immediate-mode", "-w", str(capture)]
            with subprocess.Popen(["nsenter", "-t", inside(), "-n", *tcpdump], stderr=subprocess.PIPE) as process:
                try:
                    self.assertTrue(any(b"listening on" in line for line in process.stderr or []))
                    yield
                finally:
                    process.terminate()

    def test_its_link_carries_neither_a_secret_nor_a_token(self) -> None:
        self.up(*self.source(step("first", "true")))
        script = f"""echo "$password" | tee /root/password; echo "$deploy_signal_id $notify" >/root/urls
            sh -c "$notify --silent --fail"; curl --silent {CLOUD}/sent-in-the-clear >/dev/null || true"""
        inputs = {"password": {"get_param": "password"}, "notify": {"get_attr": ["handle", "curl_cli"]}}
        wait = {"handle": {"get_resource": "handle"}, "timeout": 300}
        resources = step("second", script, input_values=inputs) | {
            "handle": {"type": "OS::Heat::WaitConditionHandle"},
            "wait": {"type": "OS::Heat::WaitCondition", "properties": wait},
        }
        with self.captured(self.folder / "capture"):
            printed = self.up(*self.source(resources))
        guest, packets = self.guest("server"), (self.folder / "capture").read_bytes()
        self.assertEqual(guest.read("/root/password"), f"{SECRET}\n")
        known = guest.read("/root/urls") + guest.read("/var/lib/heat-cfntools/cfn-init-data")
        tokens = set(re.findall(r"/guest/\w+/(\w+)", known))
        self.assertEqual(len(tokens), 3)
        self.assertIn(b"sent-in-the-clear", packets)
        for secret in [SECRET, "/guest/", *tokens]:
            self.assertNotIn(secret.encode(), packets)
            self.assertNotIn(secret, printed)

    def test_raw_user_data_can_call_a_bare_url(self) -> None:
        signal = {"Status": "SUCCESS", "Reason": "done", "UniqueId": "1", "Data": "café"}
        call = f"curl --fail -X PUT --data-binary '{json.dumps(signal, ensure_ascii=False)}' 'URL'"
        config = f"#cloud-config\nruncmd: [{json.dumps(call, ensure_ascii=False)}]\n"
        parts = [{"config": {"str_replace": {"template": config, "params": {"URL": {"get_resource": "mime_handle"}}}}}]
        resources: dict[str, Any] = {"parts": {"type": "OS::Heat::MultipartMime", "properties": {"parts": parts}}}
        for name, text in {"script": f"#!/bin/sh -eu\n{call}\n", "config": config, "mime": None}.items():
            handle = {"get_resource": f"{name}_handle"}
            given = (
                {"str_replace": {"template": text, "params": {"URL": handle}}} if text else {"get_resource": "parts"}
            )
            server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
            wait = {"Handle": handle, "Timeout": 200}
            resources |= {
                name: {**SERVER, "properties": {**server, "user_data_format": "RAW", "user_data": given}},
                f"{name}_handle": {"type": "AWS::CloudFormation::WaitConditionHandle"},
                f"{name}_wait": {"type": "AWS::CloudFormation::WaitCondition", "properties": wait},
            }
        printed = self.up(*self.source(resources, has_server=False))
        self.assertEqual(printed.count("1 of 1 received: done"), 3, printed)
        self.assertIn(" at https://", printed)

    def test_it_boots_while_calor_is_away_and_then_moves(self) -> None:
        self.up(*self.source({}))
        guest, old = self.guest("server"), self.address()
        self.wait_for(lambda: "curl:" in guest.run("journalctl --unit calor-agent"))
        guest.run("systemctl reboot || true")
        self.up(*self.source(step("first", "touch /root/first")))
        self.assertTrue(guest.can("test -e /root/first"))

        new, source = f"{old.split(':')[0]}:9999", self.source(step("second", "touch /root/second"))
        self.assertIn(f"guests call https://{old}", self.program.run("plan", "check", *source, "--listen", new).stderr)
        self.up(*source, "--listen", new, "--move-guests")
        self.up(*self.source(step("third", "touch /root/third")))
        self.assertTrue(guest.can("test -e /root/second -a -e /root/third"))

    def test_a_rollback_puts_the_old_software_back_and_a_second_stack_adds_its_own(self) -> None:
        script = 'echo "$deploy_resource_name $deploy_action" >>/root/trace; [ "$deploy_action" = DELETE ] || $work'
        actions = ["CREATE", "DELETE"]
        self.up(*self.source(step("old", script, actions=actions, input_values={"work": "true"})))
        overdue = step("new", script, actions=actions, input_values={"work": "sleep 999"}, options={"time_limit": 1})
        self.assertIn("time limit of 1 s", self.up(*self.source(overdue), "--enable-rollback", status=1))
        added = step("added", script, self.calor("output", "check", "server"), input_values={"work": "true"})
        self.up(*self.source(added, has_server=False), stack="addition")
        self.assertEqual(
            self.guest("server").read("/root/trace").splitlines(),
            ["old CREATE", "old DELETE", "new CREATE", "new DELETE", "old CREATE", "added CREATE"],
        )

    def test_the_service_shows_output_and_ends_a_run_that_is_cancelled(self) -> None:
        port = free_port()
        self.enterContext(
            self.program.serving(port, "--sandbox", "--guests=boot", f"--clouds-file={self.program.clouds}")
        )
        token, scope = log_in(re.findall(r"(http://[^/]+)/", self.program.clouds.read_text())[0], "sandbox")

        def call(method: str, path: str, body: object = None) -> str:
            url, data = f"http://127.0.0.1:{port}/v1/{scope['project']['id']}/stacks{path}", json.dumps(body).encode()
            headers = {"X-Auth-Token": token, "Content-Type": "application/json"}
            with DIRECT.open(urllib.request.Request(url, data if body else None, headers, method=method)) as answer:
                return str(answer.read().decode())

        def template(script: str) -> dict[str, str]:
            return {"template": Path(str(self.source(step("work", script))[1])).read_text()}

        created = call(
            "POST",
            "",
            {"stack_name": "check", **template('! kill -0 "$(cat /root/hung)" && echo "$deploy_action is calm"')},
        )
        path = f"/check/{json.loads(created)['stack']['id']}"
        self.wait_for(lambda: "CREATE_COMPLETE" in call("GET", path))
        self.assertIn("and report to https://", call("GET", f"{path}/events"))
        call("PUT", path, template("echo $$ >/root/hung; echo still here; exec sleep 999"))
        self.wait_for(lambda: "still here" in call("GET", f"{path}/events"))
        call("POST", f"{path}/actions", {"cancel_update": None})
        self.wait_for(lambda: "ROLLBACK_COMPLETE" in call("GET", path))
        self.assertIn("UPDATE is calm", call("GET", f"{path}/events"))
        call("DELETE", path)
        self.wait_for(lambda: "check" not in call("GET", ""))
