"""The workloads that calor's peers run too. Each is a map of files: stack.yaml, and main.tf.json for OpenTofu."""

import json
from pathlib import Path

import yaml

from testkit.templates import Json, attribute, reference, resource, template

CLOUD = "lab-bench"
RULE_PORTS = range(8000, 8030)
CIDR = "10.64.0.0/16"


def with_result(resources: Json, result: object, **parameters: Json) -> Json:
    return template(resources, {"result": result}, **parameters)


def value_of(name: str) -> Json:
    return attribute(name, "value")


def joined(*parts: object) -> Json:
    return resource("Heat::Value", value={"list_join": ["-", list(parts)]})


def label() -> Json:
    return {"type": "string", "default": "bench"}


def values(size: int) -> Json:
    resources = {}
    for i in range(size // 2):
        resources[f"value{i}"] = joined({"get_param": "label"}, str(i))
        resources[f"none{i}"] = resource("Heat::None", input=value_of(f"value{i}"))
    return {"stack.yaml": with_result(resources, value_of("value0"), label=label())}


def chain(size: int) -> Json:
    resources = {"link0": resource("Heat::Value", value={"get_param": "label"})}
    for i in range(1, size):
        resources[f"link{i}"] = resource("Heat::Value", value=value_of(f"link{i - 1}"))
    return {"stack.yaml": with_result(resources, value_of(f"link{size - 1}"), label=label())}


def nested(size: int) -> Json:
    member = {
        "name": joined({"get_param": "label"}, {"get_param": "index"}),
        "left": joined(value_of("name"), "left"),
        "right": joined(value_of("name"), "right"),
        "both": joined(value_of("left"), value_of("right")),
        "sink": resource("Heat::None", input=value_of("both")),
    }
    definition = {"type": "member.yaml", "properties": {"label": {"get_param": "label"}, "index": "%index%"}}
    group = {"group": resource("Heat::ResourceGroup", count=size, resource_def=definition)}
    return {
        "stack.yaml": with_result(group, {"get_attr": ["group", "result"]}, label=label()),
        "member.yaml": with_result(member, value_of("both"), label=label(), index={"type": "string"}),
    }


def hot_network() -> Json:
    return {"net": resource("Neutron::Net"), "subnet": resource("Neutron::Subnet", network=reference("net"), cidr=CIDR)}


def tofu(**resources: Json) -> Json:
    """Takes one resource of each type, and adds the network and subnet."""
    resources["networking_network"] = {"name": "bench"}
    resources["networking_subnet"] = {"network_id": tofu_id("network"), "cidr": CIDR}
    return {
        "terraform": {"required_providers": {"openstack": {"source": "registry.terraform.io/hashicorp/openstack"}}},
        "provider": {"openstack": {"cloud": CLOUD}},
        "resource": {f"openstack_{kind}_v2": {"it": body} for kind, body in resources.items()},
    }


def tofu_id(kind: str, index: str = "") -> str:
    return f"${{openstack_networking_{kind}_v2.it{index}.id}}"


def tofu_ports(size: int, **more: object) -> Json:
    after = ["openstack_networking_subnet_v2.it"]
    return {"count": size, "name": "port${count.index}", "network_id": tofu_id("network"), "depends_on": after, **more}


def rule(port: object) -> Json:
    return {
        "direction": "ingress",
        "ethertype": "IPv4",
        "protocol": "tcp",
        "port_range_min": port,
        "port_range_max": port,
    }


def ports(size: int) -> Json:
    resources = hot_network()
    resources["group"] = resource("Neutron::SecurityGroup", rules=[rule(port) for port in RULE_PORTS])
    for i in range(size):
        resources[f"port{i}"] = resource(
            "Neutron::Port", network=reference("net"), security_groups=[reference("group")]
        )
    rules = rule(f"${{{RULE_PORTS.start} + count.index}}")
    return {
        "stack.yaml": with_result(resources, reference("net")),
        "main.tf.json": tofu(
            networking_secgroup={"name": "bench"},
            networking_secgroup_rule={"count": len(RULE_PORTS), "security_group_id": tofu_id("secgroup"), **rules},
            networking_port=tofu_ports(size, security_group_ids=[tofu_id("secgroup")]),
        ),
    }


def server_on(port: str) -> Json:
    networks = [{"port": reference(port)}]
    return resource("Nova::Server", image="cirros", flavor="m1.tiny", user_data_format="RAW", networks=networks)


def tofu_servers(size: int) -> Json:
    server = {"name": "server${count.index}", "image_name": "cirros", "flavor_name": "m1.tiny"}
    return {"count": size, "network": [{"port": tofu_id("port", "[count.index]")}], **server}


def estate(size: int, servers: int) -> Json:
    resources = hot_network()
    resources |= {f"port{i}": resource("Neutron::Port", network=reference("net")) for i in range(size)}
    resources |= {f"server{i}": server_on(f"port{i}") for i in range(servers)}
    config = tofu(networking_port=tofu_ports(size), compute_instance=tofu_servers(servers))
    return {"stack.yaml": with_result(resources, reference("net")), "main.tf.json": config}


def fleet(size: int) -> Json:
    resources = hot_network()
    resources["router"] = resource("Neutron::Router", external_gateway_info={"network": "public"})
    resources["interface"] = resource(
        "Neutron::RouterInterface", router=reference("router"), subnet=reference("subnet")
    )
    for i in range(size):
        port = f"port{i}"
        resources[port] = resource("Neutron::Port", network=reference("net"))
        resources[f"address{i}"] = resource("Neutron::FloatingIP", floating_network="public", port_id=reference(port))
        resources[f"address{i}"]["depends_on"] = "interface"
        resources[f"server{i}"] = server_on(port)
    own_port = tofu_id("port", "[count.index]")
    after = ["openstack_networking_router_interface_v2.it"]
    config = tofu(
        networking_router={"name": "bench", "external_network_id": "${data.openstack_networking_network_v2.public.id}"},
        networking_router_interface={"router_id": tofu_id("router"), "subnet_id": tofu_id("subnet")},
        networking_port=tofu_ports(size),
        networking_floatingip={"count": size, "pool": "public", "port_id": own_port, "depends_on": after},
        compute_instance=tofu_servers(size),
    )
    config["data"] = {"openstack_networking_network_v2": {"public": {"name": "public"}}}
    return {"stack.yaml": with_result(resources, reference("net")), "main.tf.json": config}


def write(files: Json, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        is_yaml = name.endswith(".yaml")
        text = yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False) if is_yaml else json.dumps(content)
        (folder / name).write_text(text)
    return folder
