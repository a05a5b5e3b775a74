"""Makes the calls of Tacker, Horizon and Aodh to Heat and to `calor serve`. The catalog is not changed."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from keystoneauth1 import session
from keystoneauth1.identity import v3

from lab.accounts import KEYSTONE, PASSWORD, add_user, client, id_of, listed, signed_in
from lab.tools.tally import check, conclude
from testkit.heat import Api, Stack
from testkit.lab import ETC, HEAT_URL, public_url
from testkit.loopback import DIRECT
from testkit.program import Calor
from testkit.templates import Json, attribute, parameter, reference, resource, template
from testkit.waiting import until

PORT = 28015
URL = f"http://127.0.0.1:{PORT}"
SERVER = resource("Nova::Server", image="cirros", flavor=parameter("flavor"), networks=[{"allocate_network": "none"}])
FILES = {"unit.yaml": json.dumps(template({"server": SERVER}, flavor={"type": "string"}))}
UNIT = {"type": "unit.yaml", "properties": {"flavor": "m1.tiny"}}


def group(member: Json, **more: int) -> Json:
    return resource("Heat::AutoScalingGroup", min_size=1, max_size=9, resource=member, **more)


MORE = resource(
    "Heat::ScalingPolicy",
    auto_scaling_group_id=reference("first"),
    adjustment_type="change_in_capacity",
    scaling_adjustment=1,
)
FLEET = {"first": group({"type": "OS::Heat::RandomString"}), "more": MORE}


def tool(module: str, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, capture_output=True)


def members(stack: Stack) -> list[Json]:
    found = [it for it in stack.resources() if it.get("parent_resource") == "first"]
    return sorted(found, key=lambda it: (it["creation_time"], it["resource_name"]))


def await_size(stack: Stack, size: int) -> None:
    def has_it() -> bool:
        complete = [it["resource_status"].endswith("COMPLETE") for it in members(stack)]
        return complete == [True] * size and stack.state()["stack_status"].endswith("COMPLETE")

    until(f"{stack.name} to have {size} members", has_it, 1, 300)


def patch(stack: Stack, **body: object) -> None:
    """Heat answers before it has left the last update's status."""
    before = stack.state()["updated_time"]
    stack.api.send("PATCH", stack.path, {"parameters": {}, **body})
    until("the update to begin", lambda: stack.state()["updated_time"] != before, 1, 300)
    stack.wait("UPDATE")


def create(undo: ExitStack, api: Api, name: str, resources: Json, outputs: Json | None = None) -> Stack:
    stack = api.create(name, template=template(resources, outputs), files=FILES)
    undo.callback(stack.delete)
    return stack


def failure_of(stack: Stack) -> str:
    until(f"{stack.name} to fail", lambda: stack.state()["stack_status"].endswith("FAILED"), 1, 600)
    return str(stack.state()["stack_status_reason"])


def as_tacker(api: Api) -> Json:
    seen: Json = {}
    with ExitStack() as undo:
        groups = {"first": group(UNIT, desired_capacity=1), "second": group(UNIT), "more": MORE}
        stack = create(undo, api, "callers", groups)
        stack.wait("CREATE")
        [old] = members(stack)
        api.send("POST", f"{stack.path}/resources/more/signal")
        await_size(stack, 2)
        names = [it["resource_name"] for it in stack.resources() if it["resource_type"] == "unit.yaml"]
        seen["members have names of their own"] = sorted(map(len, set(names)))
        seen["the older member sorts first"] = members(stack)[0]["path"] == old["path"]
        metadata = api.get(f"{stack.path}/resources/first/metadata")["metadata"]
        seen["the cooldown's end"] = [re.sub(r"\d", "0", end) for end in metadata["cooldown_end"]]

        own = old["path"].split("/resources/")[0]
        shown = api.get(f"{own}/template")
        shown["resources"][old["resource_name"]]["properties"]["flavor"] = "m1.small"
        api.send("PATCH", own, {"template": shown})

        def flavors() -> list[str]:
            servers = [it["physical_resource_id"] for it in stack.resources() if it["resource_name"] == "server"]
            held = [client("compute", "lab").get(f"/servers/{it}").json()["server"] for it in servers]
            return sorted(server["flavor"]["id"] for server in held)

        def is_changed() -> bool:
            return len(set(flavors())) == 2 and api.get(own)["stack"]["stack_status"] == "UPDATE_COMPLETE"

        until("one member to change", is_changed, 2, 600)
        seen["an update of the group's stack changes one member"] = flavors()
        api.send("PATCH", members(stack)[1]["path"], {"mark_unhealthy": True})
        patch(stack)
        left = [it["physical_resource_id"] for it in members(stack)]
        seen["an update takes the marked member"] = left == [old["physical_resource_id"]]
        seen["and leaves the other as it was changed"] = flavors()

    with ExitStack() as undo:
        tool("lab.knobs", "lab", "failing-servers=20")
        undo.callback(tool, "lab.knobs", "lab", "failing-servers=0")
        reason = failure_of(create(undo, api, "callers-failing", {"VDU-0": UNIT}))
        seen["a failure's reason"] = re.sub(r"[0-9a-f-]{36}", "ID", reason)
    return seen


def as_horizon(api: Api) -> Json:
    kinds = {"comma_delimited_list": "x,y", "json": '{"a": 1}', "number": "3", "boolean": "no", "string": "hush"}
    declared = {kind: {"type": kind, "hidden": kind == "string"} for kind in kinds}
    body = {"template": template({}, **declared), "environment": {"parameters": kinds}}
    values = {name: it["Value"] for name, it in json.loads(api.send("POST", "/validate", body))["Parameters"].items()}
    types = api.get("/resource_types")["resource_types"]
    asked = ["OS::Nova::Server", "OS::Nova::Flavor", "OS::Neutron::QoSPolicy", "OS::Zaqar::Queue"]
    return {"validated values": values, "a member's types": [name for name in asked if name in types]}


def trusts_of(user: str) -> set[str]:
    return {it["id"] for it in listed(client("identity"), "/OS-TRUST/trusts", trustor_user_id=user)}


def as_aodh(user: str, member: session.Session) -> None:
    """The alarm calls the API itself, so Aodh makes a trust from the stack's."""
    keystone, api = client("identity"), Api(member, URL)
    path = [f"trust+{api.root}/stacks/alarmed/", parameter("OS::stack_id"), "/resources/more/signal"]
    alarm = resource("Aodh::EventAlarm", event_type="none", alarm_actions=[{"list_join": ["", path]}])
    with ExitStack() as undo:
        stack = create(undo, api, "alarmed", {**FLEET, "alarm": alarm, "second": alarm}, {"alarm": reference("alarm")})
        stack.wait("CREATE")
        trusts = trusts_of(user)
        check("calor has a trust, and Aodh one for each alarm", len(trusts), 3)
        credentials = f"{KEYSTONE}/users/{user}/application_credentials"
        made = member.post(credentials, json={"application_credential": {"name": "ci"}}).json()
        made = made["application_credential"]
        proof = {"application_credential_id": made["id"], "application_credential_secret": made["secret"]}
        application = session.Session(v3.ApplicationCredential(KEYSTONE, **proof))
        for updater in [member, application, signed_in("other")]:
            Api(updater, URL).send("PATCH", stack.path, {"parameters": {}})
            stack.wait("UPDATE")
        Api(application, URL).send("PATCH", stack.path, {"parameters": {}})
        stack.wait("UPDATE")
        keystone.delete(f"/users/{user}/application_credentials/{made['id']}")
        check("updates by three callers leave them", trusts_of(user), trusts)
        tool("lab.fakes.aodh", stack.outputs()["alarm"])
        await_size(stack, 2)
        check("Aodh's notifier resizes the group once the last token is dead", len(members(stack)), 2)
    until("the trusts to go", lambda: not trusts_of(user), 1, 120)


def after_leaving(user: str, member: session.Session) -> None:
    resources = {"net": resource("Neutron::Net"), "disk": resource("Cinder::Volume", size=1), "unit": UNIT}
    made = Api(member, URL).create("left", template=template(resources), files=FILES)
    made.wait("CREATE")
    ids = {it["resource_name"]: it["physical_resource_id"] for it in made.resources()}
    client("identity").delete(f"/users/{user}")
    Stack(Api(signed_in("admin"), URL), made.name, made.id).delete()
    paths = {"network": f"/networks/{ids['net']}", "block-storage": f"/volumes/{ids['disk']}"}
    paths["compute"] = f"/servers/{ids['server']}"
    replies = {path: client(service, "other").get(path, raise_exc=False) for service, path in paths.items()}
    held = {path: reply.json() for path, reply in replies.items() if reply.status_code != 404}
    # Nova shows a server for a moment after it has deleted it.
    left = {path: item for path, item in held.items() if item.get("server", {}).get("status") != "DELETED"}
    check("an administrator deletes the stack of a user who has left", left, {})


def after_moving(calor: Calor) -> None:
    with ExitStack() as undo:
        in_heat = Api(signed_in("other"), HEAT_URL, 2)
        old = create(undo, in_heat, "moved", FLEET, {"url": attribute("more", "alarm_url")})
        old.wait("CREATE")
        signed = urlsplit(old.outputs()["url"])
        calor.output("import", "--from-heat", old.name, "--os-cloud=lab-other", "--advertise", URL)
        stack = Stack(Api(signed_in("other"), URL), old.name, old.id)
        undo.callback(stack.delete)
        with DIRECT.open(urllib.request.Request(f"{URL}{signed.path}?{signed.query}", b"")) as reply:
            check("Heat's signed URL resizes an imported stack at once", json.load(reply)["resizing"], True)
        await_size(stack, 2)


def serve(calor: Calor, undo: ExitStack) -> None:
    """Its own user is an application credential with the role `service`, and its trustee is Heat's."""
    user, member = newcomer(undo, "calor-validator", "service")
    made = member.post(
        f"{KEYSTONE}/users/{user}/application_credentials", json={"application_credential": {"name": "s"}}
    )
    proof = {f"application_credential_{key}": made.json()["application_credential"][key] for key in ["id", "secret"]}
    shared: Json = {"region_name": "RegionOne", "cacert": str(ETC / "ca.pem")}
    where = {"auth_url": f"{public_url(25000)}/v3"}
    clouds = {
        "calor": {**shared, "auth_type": "v3applicationcredential", "auth": where | proof},
        "trustee": {**shared, "auth": {**where, "user_id": id_of("users", "service"), "password": PASSWORD}},
    }
    service = Calor(calor.program, calor.folder)
    service.clouds.write_text(json.dumps({"clouds": clouds}))
    service.environment |= {"OS_CLIENT_CONFIG_FILE": str(service.clouds), "CALOR_SERVE_TRUSTEE_CLOUD": "trustee"}
    undo.enter_context(service.serving(PORT, "--os-cloud=calor"))


def newcomer(undo: ExitStack, name: str, role: str) -> tuple[str, Any]:
    project = id_of("projects", "other")
    user = add_user(name, f"/projects/{project}", role)
    undo.callback(client("identity").delete, f"/users/{user}", raise_exc=False)
    return user, session.Session(v3.Password(KEYSTONE, user_id=user, password=PASSWORD, project_id=project))


def main() -> None:
    parser = argparse.ArgumentParser("lab callers", description=__doc__)
    parser.add_argument("calor", type=Path)
    parser.add_argument("--only", choices=["answers", "trusts"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        calor = Calor(arguments.calor.resolve(), Path(folder))
        serve(calor, undo)
        for caller in [as_horizon, as_tacker] if arguments.only != "trusts" else []:
            own, heats = (caller(Api(signed_in("lab"), url, 2)) for url in [URL, HEAT_URL])
            for what, wanted in heats.items():
                check(f"{what}: {wanted}", own[what], wanted)
        if arguments.only != "answers":
            user, member = newcomer(undo, "calor-leaver", "member")
            as_aodh(user, member)
            after_leaving(user, member)
            after_moving(calor)
    conclude()


if __name__ == "__main__":
    main()
