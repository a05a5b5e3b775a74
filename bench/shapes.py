"""Workloads for calor alone: very large stacks, and shapes that could hide a square."""

from workloads import hot_network, label, nested, value_of, with_result

from testkit.templates import Json, reference, resource

NESTED_PARAMETERS = 60


def group(size: int, member: Json) -> Json:
    return resource("Heat::ResourceGroup", count=size, resource_def=member)


def large(resources: int) -> Json:
    """Members are a nested stack and its five resources. `changed` gives member 0 another label."""
    files = nested(resources // 6)
    member = files["member.yaml"]
    member["parameters"]["changed"] = {"type": "string"}
    member["conditions"] = {"is_changed": {"equals": [{"get_param": "changed"}, {"get_param": "index"}]}}
    member["resources"]["name"]["properties"]["value"]["list_join"][1][0] = {"if": ["is_changed", "new", "old"]}
    top = files["stack.yaml"]
    top["parameters"]["changed"] = {"type": "string", "default": "none"}
    top["resources"]["group"]["properties"]["resource_def"]["properties"]["changed"] = {"get_param": "changed"}
    return files


def farm(servers: int) -> Json:
    port = resource("Neutron::Port", network={"get_param": "network"})
    server = resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"port": reference("port")}])
    member = {"type": "member.yaml", "properties": {"network": reference("net")}}
    return {
        "stack.yaml": with_result({**hot_network(), "farm": group(servers, member)}, reference("net")),
        "member.yaml": with_result({"port": port, "server": server}, reference("server"), network={"type": "string"}),
    }


def indexing(size: int) -> Json:
    """Each resource picks its own member out of one group."""
    resources = {"group": group(size, resource("Heat::Value", value="member-%index%"))}
    for i in range(size):
        picks = [["group", "refs", i], ["group", f"resource.{i}.value"]]
        resources[f"pick{i}"] = resource("Heat::Value", value=[{"get_attr": pick} for pick in picks])
    return {"stack.yaml": with_result(resources, value_of("pick0"))}


def passing(size: int) -> Json:
    """Each member of one group is handed the whole list of another's, and picks from it."""
    properties = {"index": "%index%", "all": {"get_attr": ["first", "refs"]}}
    resources = {
        "first": group(size, resource("Heat::Value", value="%index%")),
        "second": group(size, {"type": "member.yaml", "properties": properties}),
    }
    pick = resource("Heat::Value", value={"get_param": ["all", {"get_param": "index"}]})
    parameters = {"index": {"type": "number"}, "all": {"type": "comma_delimited_list"}}
    return {
        "stack.yaml": with_result(resources, reference("second")),
        "member.yaml": with_result({"pick": pick}, value_of("pick"), **parameters),
    }


def barrier(size: int) -> Json:
    first, second = (group(size, resource("Heat::Value", value="%index%")) for _ in range(2))
    return {
        "stack.yaml": with_result({"first": first, "second": second | {"depends_on": "first"}}, reference("second"))
    }


def parameters(size: int) -> Json:
    names = [f"p{i}" for i in range(NESTED_PARAMETERS)]
    given = {name: {"get_param": name} for name in names}
    declared = {name: label() for name in names}
    member = {"all": resource("Heat::Value", value=list(given.values()))}
    resources = {"group": group(size, {"type": "member.yaml", "properties": given})}
    return {
        "stack.yaml": with_result(resources, reference("group"), **declared),
        "member.yaml": with_result(member, value_of("all"), **declared),
    }


def secrets(size: int) -> Json:
    member = {
        "password": resource("Heat::RandomString"),
        "url": resource("Heat::Value", value={"list_join": [":", [{"get_param": "key"}, value_of("password")]]}),
    }
    key = label() | {"hidden": True}
    resources = {"group": group(size, {"type": "member.yaml", "properties": {"key": {"get_param": "key"}}})}
    return {
        "stack.yaml": with_result(resources, {"get_attr": ["group", "result"]}, key=key),
        "member.yaml": with_result(member, value_of("url"), key=key),
    }
