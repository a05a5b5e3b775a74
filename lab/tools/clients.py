"""Drives calor with Heat's clients: every command of `openstack`, openstacksdk and OpenTofu."""

import argparse
import io
import json
import os
import shlex
import subprocess
import tempfile
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import openstack
from openstackclient.shell import OpenStackShell

from lab.tools.in_heats_place import OWN_CLOUD, calor_as_endpoint
from lab.tools.tally import check, conclude
from testkit.program import Calor
from testkit.waiting import until

FILES = {
    "top.yaml": """
heat_template_version: wallaby
parameters:
  word: {type: string, default: one}
  pause: {type: number, default: 0}
  fail: {type: boolean, default: false}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {list_join: [-, [clients, {get_param: word}]]}}}
  inner: {type: inner.yaml}
  handle: {type: OS::Heat::WaitConditionHandle}
  step:
    type: OS::Heat::TestResource
    metadata: {role: step}
    properties: {value: {get_param: word}, wait_secs: {get_param: pause}, fail: {get_param: fail}}
outputs:
  word: {value: {get_attr: [step, output]}}
  secret: {value: {get_attr: [inner, secret]}}
""",
    "inner.yaml": """
heat_template_version: wallaby
resources: {secret: {type: OS::Heat::RandomString}}
outputs: {secret: {value: {get_attr: [secret, value]}}}
""",
    "hook.yaml": "resource_registry: {resources: {step: {hooks: pre-create}}}",
    "script.sh": "echo hello",
    "definition.yaml": "{inputs: [{name: size}], outputs: [{name: result}]}",
}
CLIENTS = ["openstack", "sdk", "tofu"]
SERVER_ID = "5f0e1d0c-0000-4000-8000-000000000001"


class Shell:
    """The `openstack` program, kept in this process from one command to the next."""

    def __init__(self, cloud: str) -> None:
        self.used: set[str] = set()
        self.app = OpenStackShell()
        self.app.stdout = io.StringIO()
        self.app.run(["--os-cloud", cloud, "orchestration", "build", "info"])

    def note(self, line: str) -> None:
        self.used.add(self.app.command_manager.find_command(line.split())[1].replace(" ", "_"))

    def text(self, line: str) -> str:
        self.note(line)
        self.app.stdout = output = io.StringIO()
        with redirect_stdout(output):
            status = self.app.run_subcommand(shlex.split(line))
        check(f"openstack {line}", status or 0, 0)
        return output.getvalue()

    def json(self, line: str) -> Any:
        """What follows the events that `--wait` prints."""
        lines = self.text(f"{line} -f json").splitlines()
        start = next(number for number, text in enumerate(lines) if text.startswith(("{", "[")))
        return json.loads("\n".join(lines[start:]))

    def column(self, line: str, name: str) -> list[Any]:
        return sorted(row[name] for row in self.json(line))

    def reach(self, stack: str, status: str) -> None:
        stacks = self.app.client_manager.orchestration.stacks
        until(status, lambda: "PROGRESS" not in stacks.get(stack).stack_status)
        check(f"{stack} is {status}", stacks.get(stack).stack_status, status)

    def output(self, stack: str, name: str) -> Any:
        return self.json(f"stack output show {stack} {name}")["output_value"]


def run_apart(shell: Shell, cloud: str, line: str) -> list[str]:
    """For another user, and for a command that writes past `sys.stdout`. Gives the words that it prints."""
    shell.note(line)
    return subprocess.check_output(["openstack", "--os-cloud", cloud, *shlex.split(line)], text=True).split()


def admin_column(shell: Shell, line: str, name: str) -> list[str]:
    return run_apart(shell, "lab-admin", f"{line} -f value -c '{name}'")


def describing(shell: Shell) -> None:
    check("its parts", sorted(shell.json("orchestration build info")), ["api", "engine"])
    check("a replica", admin_column(shell, "orchestration service list", "Status"), ["up"])
    types = shell.column("orchestration resource type list", "Resource Type")
    check("a server's type", "OS::Nova::Server" in types, True)
    check("its flavor", "flavor" in shell.json("orchestration resource type show OS::Nova::Server")["properties"], True)
    shown = shell.json("orchestration resource type show --template-type hot OS::Neutron::Net")
    check("a template for a type", list(shown["resources"]), ["Net"])
    version = "heat_template_version.2021-04-16"
    check("a version", version in shell.column("orchestration template version list", "Version"), True)
    functions = shell.column(f"orchestration template function list {version}", "Functions")
    check("a function", "get_attr" in functions, True)
    checked = shell.json("orchestration template validate -t top.yaml")
    check("its parameters", sorted(checked["Parameters"]), ["fail", "pause", "word"])


def creating_and_reading(shell: Shell) -> None:
    check("a preview", shell.json("stack create --dry-run -t top.yaml demo")["stack_name"], "demo")
    shell.text("stack create -t top.yaml -e hook.yaml --tags red,blue --timeout 9 demo")
    events = shell.app.client_manager.orchestration.events
    until("the hook", lambda: any("paused" in event.resource_status_reason for event in events.list("demo")))
    check("a hook", shell.column("stack hook poll demo", "Resource Name"), ["step"])
    shell.text("stack hook clear --pre-create demo step")
    shell.reach("demo", "CREATE_COMPLETE")
    check("its timeout", shell.json("stack show demo")["timeout_mins"], 9)
    for options in ["", "--long", "--tags red", "--property stack_status=CREATE_COMPLETE", "--sort stack_name"]:
        check("the list", shell.column(f"stack list {options}", "Stack Name"), ["demo"])
    check("all projects", admin_column(shell, "stack list --all-projects", "Stack Name"), ["demo"])
    check("nested stacks", len(shell.json("stack list --nested")), 2)
    check("its outputs", shell.column("stack output list demo", "output_key"), ["secret", "word"])
    check("an output", shell.output("demo", "word"), "one")
    check("all outputs", sorted(shell.json("stack output show --all demo")), ["secret", "word"])
    check("its template", "net" in shell.json("stack template show demo")["resources"], True)
    check("its hook", "step" in shell.json("stack environment show demo")["resource_registry"]["resources"], True)
    files = shell.json("stack file list demo")["files"]
    check("its files", sorted(key.split("/")[-1] for key in files), ["hook.yaml", "inner.yaml"])
    names = shell.column("stack resource list --nested-depth 2 --long demo", "resource_name")
    check("its resources", names, ["handle", "inner", "net", "secret", "step"])
    check("a network", shell.json("stack resource show demo net")["attributes"]["name"], "clients-one")
    check("metadata", shell.json("stack resource metadata demo step"), {"role": "step"})
    shell.text("""stack resource signal --data '{"data": "hello"}' demo handle""")
    check("nested events", "[demo.inner.secret]" in shell.text("stack event list --nested-depth 2 demo"), True)
    event = shell.column("stack event list --resource net demo", "id")[0]
    check("an event", shell.json(f"stack event show demo net {event}")["resource_type"], "OS::Neutron::Net")


def changing(shell: Shell) -> None:
    preview = shell.json("stack update --existing --dry-run --parameter word=two demo")
    check("a preview", sorted(it["resource_name"] for it in json.loads(preview["updated"])), ["net", "step"])
    snapshot = shell.json("stack snapshot create --name first demo")["ID"]
    shell.reach("demo", "SNAPSHOT_COMPLETE")
    shell.text("stack update --wait -t top.yaml --parameter word=two demo")
    check("the update", shell.output("demo", "word"), "two")
    check("snapshots", shell.column("stack snapshot list demo", "name"), ["first"])
    check("a snapshot", shell.json(f"stack snapshot show demo {snapshot}")["snapshot"]["status"], "COMPLETE")
    shell.text(f"stack snapshot restore demo {snapshot}")
    shell.reach("demo", "RESTORE_COMPLETE")
    check("the restore", shell.output("demo", "word"), "one")
    shell.text(f"stack snapshot delete --yes demo {snapshot}")
    for action in ["suspend", "resume", "check"]:
        check(action, shell.column(f"stack {action} --wait demo", "Stack Status"), [f"{action.upper()}_COMPLETE"])

    before = shell.json("stack resource show demo handle")["physical_resource_id"]
    shell.text("stack resource mark unhealthy demo handle worn")
    shell.text("stack update --existing --wait demo")
    check("a replacement", shell.json("stack resource show demo handle")["physical_resource_id"] != before, True)
    shell.text("stack update --existing --parameter word=slow --parameter pause=600 demo")
    shell.text("stack cancel demo")
    shell.reach("demo", "ROLLBACK_COMPLETE")

    shell.text("stack create -t top.yaml --parameter fail=true --parameter word=bad broken")
    shell.reach("broken", "CREATE_FAILED")
    check("a failure", "broken.step:" in shell.text("stack failures list --long broken").splitlines(), True)
    shell.text("stack delete --yes --wait broken")


def handing_over(shell: Shell) -> None:
    secret = shell.output("demo", "secret")
    check("an export", sorted(shell.json("stack export demo")["resources"]), ["handle", "inner", "net", "step"])
    shell.text("stack abandon --output-file data.json demo")
    until("the abandon", lambda: not list(shell.app.client_manager.orchestration.stacks.list()))
    shell.text("stack adopt --wait --adopt-file data.json heir")
    check("the adoption", shell.output("heir", "secret"), secret)
    shell.text("stack delete --yes --wait heir")
    check("deleted stacks", shell.column("stack list --deleted", "Stack Name"), ["broken", "demo", "heir"])


def software(shell: Shell) -> None:
    config = shell.json("software config create --config-file script.sh --definition-file definition.yaml hello")["id"]
    check("configs", shell.column("software config list", "id"), [config])
    check("a config", shell.text(f"software config show --config-only {config}").strip(), "echo hello")
    options = f"--server {SERVER_ID} --config {config} --input-value size=2 --signal-transport NO_SIGNAL"
    deployment = shell.json(f"software deployment create {options} greet")["id"]
    check("deployments", shell.column(f"software deployment list --long --server {SERVER_ID}", "id"), [deployment])
    check("a deployment", shell.json(f"software deployment show --long {deployment}")["status"], "IN_PROGRESS")
    listed = json.loads(shell.text(f"software deployment metadata show {SERVER_ID}"))
    check("the server's metadata", [found["name"] for found in listed], ["greet"])
    deployments = shell.app.client_manager.orchestration.software_deployments
    deployments.update(deployment, status="COMPLETE", output_values={"result": "fine"})
    words = run_apart(shell, OWN_CLOUD, f"software deployment output show {deployment} result")
    check("its output", "fine" in words, True)
    shell.text(f"software deployment delete {deployment}")
    shell.text(f"software config delete {config}")
    check("no config", shell.json("software config list"), [])


def command_line() -> None:
    shell = Shell(OWN_CLOUD)
    for part in [describing, creating_and_reading, changing, handing_over, software]:
        part(shell)
    commands = {point.name for point in entry_points(group="openstack.orchestration.v1")}
    check(f"all {len(commands)} commands ran", commands - shell.used, set())


def sdk(service_user: str) -> None:
    cloud = openstack.connect(cloud=OWN_CLOUD)
    heat = cloud.orchestration

    def trusts() -> int:
        mine = cloud.identity.trusts(trustor_user_id=cloud.current_user_id)
        return sum(trust.trustee_user_id == service_user for trust in mine)

    until("earlier stacks' trusts to go", lambda: trusts() == 0)
    stack = cloud.create_stack("sdk", template_file="top.yaml", tags=["red"], wait=True, word="sdk")
    check("sdk: create", (stack.status, stack.tags), ("CREATE_COMPLETE", ["red"]))
    check("sdk: the stack has a trust", trusts(), 1)
    check("sdk: list", [found.id for found in heat.stacks()], [stack.id])
    check("sdk: resources", sorted(found.name for found in heat.resources(stack)), ["handle", "inner", "net", "step"])
    # This release's `get_stack_template` fails before it sends a request.
    path = f"/stacks/sdk/{stack.id}"
    check("sdk: template", sorted(heat.get(f"{path}/template").json()["outputs"]), ["secret", "word"])
    check("sdk: environment", heat.get_stack_environment(stack).parameters, {"word": "sdk"})
    check("sdk: files", len(heat.get_stack_files(stack)), 1)
    check("sdk: validate", heat.validate_template(FILES["inner.yaml"]).description, "No description")
    stack = cloud.update_stack("sdk", template_file="top.yaml", wait=True, word="again")
    check("sdk: update", [it["output_value"] for it in stack.outputs if it["output_key"] == "word"], ["again"])
    heat.check_stack(stack)
    check("sdk: check", heat.wait_for_status(heat.get_stack(stack.id), "CHECK_COMPLETE").status, "CHECK_COMPLETE")
    config = heat.create_software_config(name="sdk", config="true", group="script")
    deployment = heat.create_software_deployment(config_id=config.id, server_id=SERVER_ID)
    heat.update_software_deployment(deployment, status="FAILED")
    check("sdk: deployments", [found.status for found in heat.software_deployments()], ["FAILED"])
    heat.delete_software_deployment(deployment)
    heat.delete_software_config(config)
    check("sdk: delete", (cloud.delete_stack("sdk", wait=True), heat.find_stack("sdk")), (True, None))
    until("the trust to go", lambda: trusts() == 0)
    check("no network is left", [it.name for it in cloud.network.networks() if it.name.startswith("clients-")], [])


def tofu(prefix: Path) -> None:
    def run(*arguments: str) -> str:
        done = subprocess.run([prefix / "bin/tofu", *arguments], capture_output=True, text=True, check=False)
        check(f"tofu {' '.join(arguments[:2])}", (done.returncode, done.stderr if done.returncode else ""), (0, ""))
        return done.stdout

    template = {
        "heat_template_version": "wallaby",
        "parameters": {"word": {"type": "string"}},
        "resources": {"net": {"type": "OS::Neutron::Net", "properties": {"name": {"get_param": "word"}}}},
        "outputs": {"name": {"value": {"get_attr": ["net", "name"]}}},
    }
    stack = {
        "name": "tofu",
        "template_opts": {"Bin": json.dumps(template)},
        "environment_opts": {"Bin": "\n"},
        "parameters": {"word": "${var.word}"},
        "disable_rollback": True,
        "timeout": 9,
        "tags": ["red"],
    }
    config = {
        "terraform": {"required_providers": {"openstack": {"source": "registry.terraform.io/hashicorp/openstack"}}},
        "provider": {"openstack": {"cloud": OWN_CLOUD}},
        "variable": {"word": {}},
        "resource": {"openstack_orchestration_stack_v1": {"demo": stack}},
        "output": {"name": {"value": "${openstack_orchestration_stack_v1.demo.outputs[0].output_value}"}},
    }
    Path("main.tf.json").write_text(json.dumps(config))
    run("init", f"-plugin-dir={prefix}/plugins")
    stacks = openstack.connect(cloud=OWN_CLOUD).orchestration
    for word in ["clients-made", "clients-changed"]:
        run("apply", "-auto-approve", f"-var=word={word}")
        # The provider does not wait for an update to end.
        until("the update", lambda: "PROGRESS" not in stacks.find_stack("tofu").status)
        run("apply", "-refresh-only", "-auto-approve", f"-var=word={word}")
        check("tofu: its output", run("output", "-raw", "name"), word)
        run("plan", "-detailed-exitcode", f"-var=word={word}")
    run("destroy", "-auto-approve", "-var=word=none")
    check("tofu: nothing is left", list(stacks.stacks()), [])


def delete_leftovers() -> None:
    cloud = openstack.connect(cloud=OWN_CLOUD)
    for stack in list(cloud.orchestration.stacks()):
        cloud.delete_stack(stack.id, wait=True)


def main() -> None:
    parser = argparse.ArgumentParser("lab replace-heat clients", description=__doc__)
    parser.add_argument("calor", type=Path)
    parser.add_argument("--tofu", type=os.path.abspath, help="a conda environment with OpenTofu and its provider")
    parser.add_argument("--only", nargs="+", choices=CLIENTS, default=CLIENTS)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        calor_as_endpoint(Calor(options.calor.resolve(), Path(folder))) as service_user,
    ):
        os.chdir(folder)
        for name, text in FILES.items():
            Path(name).write_text(text)
        try:
            if "openstack" in options.only:
                command_line()
            if "sdk" in options.only:
                sdk(service_user)
            if "tofu" in options.only and options.tofu:
                tofu(Path(options.tofu))
        finally:
            delete_leftovers()
    conclude()


if __name__ == "__main__":
    main()
