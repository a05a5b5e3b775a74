"""Makes up parameter values for a template, from how it uses them and what they are called."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDVm0HnQkC1Qv0mO7E0m4b1rQyq0Z0oHc3cXo8uVb1aT corpus"

# The first pattern that matches the property that a parameter is given to, or else its name, decides.
# A name that the sandbox lacks is made there when calor misses it.
TEXTS = [
    (r"public_key|pub_key|ssh.*keys?$", PUBLIC_KEY),
    (r"key_?name|key_?pair|^key$", "default"),
    (r"image", "cirros"),
    (r"flavor|instance_?type", "m1.small"),
    (r"availability_?zone|^az|zone$", "nova"),
    (r"floating_network|(public|ext(ernal)?|floating)_?net(work)?(_id|_name)?$|^pool$", "public"),
    (r"sec(urity)?_?gr(ou)?p", "default"),
    (r"cidr|prefix$", "10.{n}.0.0/24"),
    (r"gateway", "10.0.0.1"),
    (r"mac(_address)?$", "fa:16:3e:00:00:{n:02x}"),
    (r"dns|nameserver", "192.0.2.53"),
    (r"(^|_)(v?ips?|ip_?addr\w*|address(es)?)(_?\d+)?$", "10.0.1.{n}"),
    (r"subnet(_id|_name)?$", "private-subnet"),
    (r"net(work)?s?(_id|_name)?$", "private"),
    (r"router(_id)?$", "router"),
    (r"region", "RegionOne"),
    (r"protocol$", "tcp"),
    (r"(size|count|timeout|port(_range_m..)?|mtu)$", "1"),
]
MAPS = {"json", "Json"}
LISTS = {"comma_delimited_list", "CommaDelimitedList"}


def load(path: Path) -> dict[str, Any]:
    """The file as a map of texts, lists and maps, or an empty one if it is none."""
    try:
        document = yaml.load(path.read_text(errors="replace"), yaml.CBaseLoader)
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def section(document: dict[str, Any], name: str) -> dict[str, Any]:
    found = document.get(name) or document.get(name.capitalize())
    return found if isinstance(found, dict) else {}


def generate(template: Path, environments: list[Path]) -> dict[str, Any]:
    """A value for each parameter that has none."""
    document = load(template)
    given = {
        name
        for environment in map(load, environments)
        for part in ("parameters", "parameter_defaults")
        for name, value in section(environment, part).items()
        if value != ""
    }
    used_as = dict(uses(section(document, "resources"), ""))
    return {
        name: value_for(name, declared, used_as.get(name, ""), number % 200 + 10)
        for number, (name, declared) in enumerate(section(document, "parameters").items())
        if isinstance(declared, dict) and name not in given and not {"default", "Default"} & declared.keys()
    }


def uses(node: object, key: str) -> Iterator[tuple[str, str]]:
    """Each parameter that is the whole value of a property that tells its kind, with that property."""
    if isinstance(node, list):
        for item in node:
            yield from uses(item, key)
    elif isinstance(node, dict):
        name = node.get("get_param") or node.get("Ref")
        if isinstance(name, str) and text_for(key, 0):
            yield name, key
        for inner, value in node.items():
            is_gateway = key == "external_gateway_info" and inner == "network"
            yield from uses(value, "floating_network" if is_gateway else inner)


def text_for(name: str, number: int) -> str:
    return next((text.format(n=number) for pattern, text in TEXTS if re.search(pattern, name.lower())), "")


def value_for(name: str, declared: dict[str, Any], used_as: str, number: int) -> object:
    rules: dict[str, Any] = {}
    for constraint in declared.get("constraints") or []:
        rules |= constraint if isinstance(constraint, dict) else {}
    kind = declared.get("type") or declared.get("Type")
    allowed = rules.get("allowed_values") or declared.get("AllowedValues")
    if kind in MAPS:
        return {}
    if allowed:
        return allowed[0]
    if kind in {"number", "Number"}:
        return (rules.get("range") or {}).get("min") or declared.get("MinValue") or 1
    if kind in {"boolean", "Boolean"}:
        return False
    constraint = str(rules.get("custom_constraint", ""))
    text = text_for(used_as, number) or text_for(name, number) or text_for(constraint, number)
    shortest = int((rules.get("length") or {}).get("min") or declared.get("MinLength") or 0)
    text = text or f"Value{number}".ljust(shortest, "x")
    # A list is often indexed, once for each of a few servers.
    return [text_for(used_as, number + 7 * at) or text for at in range(4)] if kind in LISTS else text
