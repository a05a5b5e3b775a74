"""Moves stacks that the lab's Heat made to calor, switches the endpoint, and works on them there."""

import argparse
import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lab_service import CALOR_URL, HEAT_URL, Orchestration, calor_as_endpoint, calor_environment, check, conclude
from lab_stacks import Template, core_template, reference, resource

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


def template(resources: dict[str, Any], outputs: dict[str, Any], **parameters: Any) -> Template:
    values = {name: {"value": value} for name, value in outputs.items()}
    return {"heat_template_version": "wallaby", "parameters": parameters, "resources": resources, "outputs": values}


def parameter(name: str) -> dict[str, str]:
    return {"get_param": name}


def attribute(*path: str) -> dict[str, list[str]]:
    return {"get_attr": list(path)}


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
        "server": resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"subnet": reference("subnet")}]),
    },
    {"port": reference("port")},
)


class Guests:
    """Answers, through the API, whatever waits for a guest."""

    def __init__(self, api: Orchestration, path: str) -> None:
        self.api, self.path = api, path
        self.answered: list[str] = []

    def __call__(self) -> None:
        for found in self.api.resources(self.path):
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


def client_view(api: Orchestration, path: str) -> dict[str, Any]:
    listed = api.get("/stacks?show_nested=true")["stacks"]
    stack = api.get(path)["stack"]
    return {
        "stacks": sorted([it[field] for field in KEPT_FIELDS] for it in listed if it["stack_name"].startswith(NAME)),
        "settings": [stack["tags"] or [], stack["timeout_mins"], stack["disable_rollback"], stack["parameters"]],
        "outputs": {output["output_key"]: output["output_value"] for output in stack["outputs"]},
        "resources": physical_ids(api, path),
    }


def physical_ids(api: Orchestration, path: str) -> dict[str, str]:
    """Heat gives a wait condition none."""
    listed = [it for it in api.resources(path) if it["resource_type"] not in [*RESPELLED, "OS::Heat::WaitCondition"]]
    return {found["path"]: found["physical_resource_id"] for found in listed}


def cloud_items(api: Orchestration, path: str) -> list[tuple[str, str]]:
    """The service and the path of what the stack has in the cloud, the ports of its servers included."""
    items = []
    for found in api.resources(path):
        service, plural = COLLECTIONS.get(found["resource_type"], ("", ""))
        items += [(service, f"/{plural}/{found['physical_resource_id']}")] if service else []
        if plural == "servers":
            ports = api.connection.network.ports(device_id=found["physical_resource_id"])
            items += [("network", f"/ports/{port.id}") for port in ports]
    return items


def read_items(api: Orchestration, items: list[tuple[str, str]]) -> dict[str, Any]:
    replies = {path: getattr(api.connection, service).get(path) for service, path in items}
    return {path: reply.json() for path, reply in replies.items() if reply.status_code != 404}


def clear_up(heat: Orchestration, path: str) -> None:
    """Heat still has the stack. By now it holds nothing, unless the check has failed."""
    heat.send("DELETE", path)
    heat.reach(path, "DELETE_COMPLETE")


def cut_over(program: str, folder: Path, undo: ExitStack) -> None:
    def calor(cloud: str, *arguments: str) -> Any:
        command = [program, *arguments, "--os-cloud", cloud, "-f", "json"]
        done = subprocess.run(command, env=calor_environment(folder), stdout=subprocess.PIPE, check=False)
        return json.loads(done.stdout)

    def imported(cloud: str, *arguments: str) -> Any:
        stacks = calor(cloud, "import", *arguments, "--advertise", CALOR_URL)["stacks"]
        return next(stack for stack in stacks if stack["name"] == NAME)

    heats = {cloud: Orchestration(cloud, HEAT_URL) for cloud in ["lab", "lab-other"]}
    files = {"member.yaml": json.dumps(MEMBER), "node.yaml": json.dumps(NODE)}
    options = {"files": files, "parameters": {"password": "hush"}, "tags": "blue,green", "timeout_mins": 20}
    paths = {
        "lab": heats["lab"].create(NAME, template=TOP, **options),
        "lab-other": heats["lab-other"].create(NAME, template=OTHER),
    }
    for cloud, heat in heats.items():
        undo.callback(clear_up, heat, paths[cloud])
    for cloud, heat in heats.items():
        heat.reach(paths[cloud], "CREATE_COMPLETE", Guests(heat, paths[cloud]))
    views = {cloud: client_view(heat, paths[cloud]) for cloud, heat in heats.items()}
    items = {cloud: cloud_items(heat, paths[cloud]) for cloud, heat in heats.items()}
    before = {cloud: read_items(heat, items[cloud]) for cloud, heat in heats.items()}

    own = imported("lab", "--from-heat", NAME)
    check("a member imports a stack", (own["state"], own["messages"]), ("imported", []))
    check("one guest still polls Heat", [guest["address"] for guest in own["guests"]], ["node.polling"])
    check("importing it again changes nothing", imported("lab", "--from-heat", NAME)["state"], "unchanged")
    other = imported("lab-admin", "--all", "--project", heats["lab-other"].project)
    check("an administrator imports another project", (other["state"], other["messages"]), ("imported", []))
    for cloud, heat in heats.items():
        check(f"{cloud}: the cloud is as it was", read_items(heat, items[cloud]), before[cloud])
        check(f"{cloud}: the plan is empty", calor(cloud, "plan", NAME)["changes"], [])
        check(f"{cloud}: nothing has drifted", calor(cloud, "drift", NAME)["changes"], [])

    undo.enter_context(calor_as_endpoint(program, folder))
    apis = {cloud: Orchestration(cloud) for cloud in heats}
    for cloud, api in apis.items():
        check(f"{cloud}: the catalog leads to calor", api.root.startswith(CALOR_URL), True)
        for part, seen in client_view(api, paths[cloud]).items():
            check(f"{cloud}: clients see the same {part}", seen, views[cloud][part])
    work_on(apis["lab"], paths["lab"])
    for cloud, api in apis.items():
        api.send("DELETE", paths[cloud])
        api.reach(paths[cloud], "DELETE_COMPLETE")
        check(f"{cloud}: all {len(before[cloud])} things are gone", read_items(api, items[cloud]), {})
    containers = [it.name for it in apis["lab"].connection.object_store.containers() if it.name.startswith(NAME)]
    check("the guest's container is gone", containers, [])


def work_on(api: Orchestration, path: str) -> None:
    def runs_in_swift() -> list[str]:
        swift = api.connection.object_store
        container = next(it.name for it in swift.containers() if it.name.startswith(NAME))
        metadata = swift.get(f"/{container}/{next(swift.objects(container)).name}").json()
        return [it["value"] for run in metadata["deployments"] for it in run["inputs"] if it["name"] == "round"]

    before, guests = physical_ids(api, path), Guests(api, path)
    check("the guest in Swift has Heat's run", runs_in_swift(), ["1"])
    api.send("PATCH", path, {"parameters": {"count": 3, "round": "2"}})
    api.reach(path, "UPDATE_COMPLETE", guests)
    after = physical_ids(api, path)
    check("the update replaces nothing", {key: after.get(key) for key in before}, before)
    check("it adds a member", sorted(key.split("/")[-1] for key in after.keys() - before.keys()), ["3", "secret"])
    check("it runs only the deployment that changed", guests.answered, ["on_in_swift"])
    check("the guest in Swift has calor's run", runs_in_swift(), ["2"])
    for action in ["suspend", "resume"]:
        guests = Guests(api, path)
        api.send("POST", f"{path}/actions", {action: None})
        api.reach(path, f"{action.upper()}_COMPLETE", guests)
        check(f"{action} runs both deployments", sorted(guests.answered), ["on_in_swift", "on_polling"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor")
    program = parser.parse_args().calor
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        cut_over(program, Path(folder), undo)
    conclude()


if __name__ == "__main__":
    main()
