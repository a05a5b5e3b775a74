"""Moves stacks that the lab's Heat made to calor, switches the endpoint, and works on them there."""

import argparse
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import openstack

from lab.tools.in_heats_place import OWN_CLOUD, calor_as_endpoint
from lab.tools.stacks import core_template
from lab.tools.tally import check, conclude
from testkit.heat import Api, Stack
from testkit.lab import CALOR_URL, HEAT_URL
from testkit.program import Calor
from testkit.templates import Json, attribute, parameter, reference, resource, template

NAME = "cutover"
KEPT_FIELDS = ["id", "stack_name", "stack_status", "creation_time", "updated_time", "parent"]
# Heat knows these by a row's number or by another resource's id.
RESPELLED = ["OS::Neutron::FloatingIPAssociation", "OS::Cinder::VolumeAttachment"]
COLLECTIONS = {
    "OS::Neutron::Net": ("network", "networks"),
    "OS::Neutron::Subnet": ("network", "subnets"),
    "OS::Neutron::Router": ("network", "routers"),
    "OS::Neutron::Port": ("network", "ports"),
    "OS::Neutron::FloatingIP": ("network", "floatingips"),
    "OS::Neutron::SecurityGroup": ("network", "security-groups"),
    "OS::Nova::Server": ("compute", "servers"),
    "OS::Nova::KeyPair": ("compute", "os-keypairs"),
    "OS::Cinder::Volume": ("block_storage", "volumes"),
}
MEMBER = template(
    {"secret": resource("Heat::RandomString")},
    {"who": [parameter("OS::stack_name"), parameter("OS::stack_id"), attribute("secret", "value")]},
)
GUEST = {"image": "cirros", "flavor": "m1.tiny", "user_data_format": "SOFTWARE_CONFIG"}
NODE = template(
    {
        "polling": resource("Nova::Server", **GUEST, networks=[{"network": "private"}]),
        "in_swift": resource(
            "Nova::Server",
            **GUEST,
            networks=[{"allocate_network": "none"}],
            software_config_transport="POLL_TEMP_URL",
        ),
        "config": resource("Heat::SoftwareConfig", group="script", config="true", outputs=[{"name": "result"}]),
        **{
            f"on_{server}": resource(
                "Heat::SoftwareDeployment",
                server=reference(server),
                config=reference("config"),
                input_values={"password": parameter("password"), "round": round_},
                actions=["CREATE", "UPDATE", "SUSPEND", "RESUME"],
            )
            for server, round_ in [("polling", "1"), ("in_swift", parameter("round"))]
        },
        "handle": resource("Heat::WaitConditionHandle"),
        "wait": resource("Heat::WaitCondition", handle=reference("handle"), timeout=600),
    },
    {"told": [attribute("on_polling", "result"), attribute("wait", "data")]},
    password={"type": "string", "hidden": True},
    round={"type": "string"},
)
TOP = template(
    {
        **core_template(NAME)["resources"],
        "members": resource(
            "Heat::ResourceGroup",
            count=parameter("count"),
            removal_policies=[{"resource_list": ["1"]}],
            resource_def={"type": "member.yaml"},
        ),
        "node": {"type": "node.yaml", "properties": {"password": parameter("password"), "round": parameter("round")}},
    },
    {
        "members": attribute("members", "who"),
        "told": attribute("node", "told"),
        "key": attribute("key", "public_key"),
        "links": [reference("association"), reference("attachment"), reference("interface"), reference("node")],
        "password": {"digest": ["sha256", parameter("password")]},
    },
    password={"type": "string", "hidden": True},
    count={"type": "number", "default": 2},
    round={"type": "string", "default": "1"},
)
# Every project has a group of this name, and an administrator sees them all.
OTHER = template(
    {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=reference("net"), cidr="10.79.0.0/24"),
        "port": resource("Neutron::Port", network=reference("net"), security_groups=["default"]),
        "server": resource(
            "Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"subnet": reference("subnet")}]
        ),
    },
    {"port": reference("port")},
)


class Guests:
    """Answers, through the API, whatever waits for a guest."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.api = stack, stack.api
        self.answered: list[str] = []

    def __call__(self) -> None:
        for found in self.stack.resources():
            name, path = found["resource_name"], found["path"]
            if "PROGRESS" not in found["resource_status"] or name in self.answered:
                continue
            if name == "wait":
                self.api.send("POST", path.removesuffix("wait") + "handle/signal", {"data": "ready"})
            elif name.startswith("on_") and self.is_published(found["physical_resource_id"]):
                self.api.send("POST", f"{path}/signal", {"result": "done", "deploy_status_code": 0})
            else:
                continue
            self.answered.append(name)

    def is_published(self, deployment: str) -> bool:
        listed = self.api.get("/software_deployments")["software_deployments"]
        return any(found["id"] == deployment and found["status"] == "IN_PROGRESS" for found in listed)


def client_view(stack: Stack) -> dict[str, Any]:
    listed = stack.api.get("/stacks?show_nested=true")["stacks"]
    shown = stack.api.get(stack.path)["stack"]
    return {
        "stacks": sorted([it[field] for field in KEPT_FIELDS] for it in listed if it["stack_name"].startswith(NAME)),
        "settings": [shown["tags"] or [], shown["timeout_mins"], shown["disable_rollback"], shown["parameters"]],
        "outputs": stack.outputs(),
        "resources": physical_ids(stack),
    }


def physical_ids(stack: Stack) -> dict[str, str]:
    """Heat gives a wait condition none."""
    listed = [it for it in stack.resources() if it["resource_type"] not in [*RESPELLED, "OS::Heat::WaitCondition"]]
    return {found["path"]: found["physical_resource_id"] for found in listed}


def cloud_items(cloud: Any, stack: Stack) -> list[tuple[str, str]]:
    """The service and the path of what the stack has in the cloud, the ports of its servers included."""
    items = []
    for found in stack.resources():
        service, plural = COLLECTIONS.get(found["resource_type"], ("", ""))
        items += [(service, f"/{plural}/{found['physical_resource_id']}")] if service else []
        if plural == "servers":
            ports = cloud.network.ports(device_id=found["physical_resource_id"])
            items += [("network", f"/ports/{port.id}") for port in ports]
    return items


def read_items(cloud: Any, items: list[tuple[str, str]]) -> dict[str, Any]:
    replies = {path: getattr(cloud, service).get(path) for service, path in items}
    held = {path: reply.json() for path, reply in replies.items() if reply.status_code != 404}
    # Nova shows a server for a moment after it has deleted it.
    return {path: item for path, item in held.items() if item.get("server", {}).get("status") != "DELETED"}


def cut_over(calor: Calor, undo: ExitStack) -> None:
    def answer(cloud: str, *arguments: str) -> Any:
        return json.loads(calor.run(*arguments, "--os-cloud", cloud, "-f", "json").stdout)

    def imported(cloud: str, *arguments: str) -> Any:
        stacks = answer(cloud, "import", *arguments, "--advertise", CALOR_URL)["stacks"]
        return next(stack for stack in stacks if stack["name"] == NAME)

    clouds = {name: openstack.connect(cloud=name) for name in [OWN_CLOUD, "lab-other"]}
    files = {"member.yaml": json.dumps(MEMBER), "node.yaml": json.dumps(NODE)}
    options = {"files": files, "parameters": {"password": "hush"}, "tags": "blue,green", "timeout_mins": 20}
    bodies: dict[str, Json] = {OWN_CLOUD: {"template": TOP, **options}, "lab-other": {"template": OTHER}}
    in_heat = {}
    for name, cloud in clouds.items():
        in_heat[name] = Api(cloud.session, HEAT_URL, 2).create(NAME, **bodies[name])
        # Heat keeps the stack. By then it holds nothing, unless the check has failed.
        undo.callback(in_heat[name].delete)
    for stack in in_heat.values():
        stack.wait("CREATE", Guests(stack))
    views = {name: client_view(stack) for name, stack in in_heat.items()}
    items = {name: cloud_items(clouds[name], stack) for name, stack in in_heat.items()}
    before = {name: read_items(cloud, items[name]) for name, cloud in clouds.items()}

    own = imported(OWN_CLOUD, "--from-heat", NAME)
    check("a member imports a stack", (own["state"], own["messages"]), ("imported", []))
    check("one guest still polls Heat", [guest["address"] for guest in own["guests"]], ["node.polling"])
    check("importing it again changes nothing", imported(OWN_CLOUD, "--from-heat", NAME)["state"], "unchanged")
    other = imported("lab-admin", "--all", "--project", clouds["lab-other"].current_project_id)
    check("an administrator imports another project", (other["state"], other["messages"]), ("imported", []))
    for name, cloud in clouds.items():
        check(f"{name}: the cloud is as it was", read_items(cloud, items[name]), before[name])
        check(f"{name}: the plan is empty", answer(name, "plan", NAME)["changes"], [])
        check(f"{name}: nothing has drifted", answer(name, "drift", NAME)["changes"], [])

    undo.enter_context(calor_as_endpoint(calor))
    # A new token brings the new catalog.
    in_calor = {name: Stack(Api(openstack.connect(cloud=name).session), NAME, it.id) for name, it in in_heat.items()}
    for name, stack in in_calor.items():
        check(f"{name}: the catalog leads to calor", stack.api.root.startswith(CALOR_URL), True)
        for part, seen in client_view(stack).items():
            check(f"{name}: clients see the same {part}", seen, views[name][part])
    work_on(clouds[OWN_CLOUD].object_store, in_calor[OWN_CLOUD])
    for name, stack in in_calor.items():
        stack.delete()
        check(f"{name}: all {len(before[name])} things are gone", read_items(clouds[name], items[name]), {})
    containers = [it.name for it in clouds[OWN_CLOUD].object_store.containers() if it.name.startswith(NAME)]
    check("the guest's container is gone", containers, [])


def work_on(swift: Any, stack: Stack) -> None:
    def runs_in_swift() -> list[str]:
        container = next(it.name for it in swift.containers() if it.name.startswith(NAME))
        metadata = swift.get(f"/{container}/{next(swift.objects(container)).name}").json()
        return [it["value"] for run in metadata["deployments"] for it in run["inputs"] if it["name"] == "round"]

    before, guests = physical_ids(stack), Guests(stack)
    check("the guest in Swift has Heat's run", runs_in_swift(), ["1"])
    stack.api.send("PATCH", stack.path, {"parameters": {"count": 3, "round": "2"}})
    stack.wait("UPDATE", guests)
    after = physical_ids(stack)
    check("the update replaces nothing", {key: after.get(key) for key in before}, before)
    check("it adds a member", sorted(key.split("/")[-1] for key in after.keys() - before.keys()), ["3", "secret"])
    check("it runs only the deployment that changed", guests.answered, ["on_in_swift"])
    check("the guest in Swift has calor's run", runs_in_swift(), ["2"])
    for action in ["suspend", "resume"]:
        guests = Guests(stack)
        stack.api.send("POST", f"{stack.path}/actions", {action: None})
        stack.wait(action.upper(), guests)
        check(f"{action} runs both deployments", sorted(guests.answered), ["on_in_swift", "on_polling"])


def main() -> None:
    parser = argparse.ArgumentParser("lab replace-heat cutover", description=__doc__)
    parser.add_argument("calor", type=Path)
    program = parser.parse_args().calor
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        cut_over(Calor(program.resolve(), Path(folder)), undo)
    conclude()


if __name__ == "__main__":
    main()
