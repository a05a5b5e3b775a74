"""Workloads for calor alone: very large stacks, and shapes that could hide a square."""

from workloads import Json, hot_network, label, nested, ref, resource, template, value_of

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
    server = resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"port": ref("port")}])
    member = {"type": "member.yaml", "properties": {"network": ref("net")}}
    return {
        "stack.yaml": template({**hot_network(), "farm": group(servers, member)}, ref("net")),
        "member.yaml": template({"port": port, "server": server}, ref("server"), network={"type": "string"}),
    }


def indexing(size: int) -> Json:
    """Each resource picks its own member out of one group."""
    resources = {"group": group(size, resource("Heat::Value", value="member-%index%"))}
    for i in range(size):
        picks = [["group", "refs", i], ["group", f"resource.{i}.value"]]
        resources[f"pick{i}"] = resource("Heat::Value", value=[{"get_attr": pick} for pick in picks])
    return {"stack.yaml": template(resources, value_of("pick0"))}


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
        "stack.yaml": template(resources, ref("second")),
        "member.yaml": template({"pick": pick}, value_of("pick"), **parameters),
    }


def barrier(size: int) -> Json:
    first, second = (group(size, resource("Heat::Value", value="%index%")) for _ in range(2))
    return {"stack.yaml": template({"first": first, "second": second | {"depends_on": "first"}}, ref("second"))}


def parameters(size: int) -> Json:
    names = [f"p{i}" for i in range(NESTED_PARAMETERS)]
    given = {name: {"get_param": name} for name in names}
    declared = {name: label() for name in names}
    member = {"all": resource("Heat::Value", value=list(given.values()))}
    resources = {"group": group(size, {"type": "member.yaml", "properties": given})}
    return {
        "stack.yaml": template(resources, ref("group"), **declared),
        "member.yaml": template(member, value_of("all"), **declared),
    }


def secrets(size: int) -> Json:
    member = {
        "password": resource("Heat::RandomString"),
        "url": resource("Heat::Value", value={"list_join": [":", [{"get_param": "key"}, value_of("password")]]}),
    }
    key = label() | {"hidden": True}
    resources = {"group": group(size, {"type": "member.yaml", "properties": {"key": {"get_param": "key"}}})}
    return {
        "stack.yaml": template(resources, {"get_attr": ["group", "result"]}, key=key),
        "member.yaml": template(member, value_of("url"), key=key),
    }
