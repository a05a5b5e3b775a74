"""Makes up parameter values for a template, from how it uses them and what they are called."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from testkit.templates import PUBLIC_KEYS

# The first pattern that matches the property that a parameter is given to, or else its name, decides.
# A name that the sandbox lacks is made there when calor misses it.
TEXTS = [
    (r"public_key|pub_key|ssh.*keys?$", PUBLIC_KEYS[0]),
    (r"key_?name|key_?pair|^key$", "default"),
    (r"^(ram|vcpus|disk)$|capacity", "1"),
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
    (r"subnet\d*(_id|_name)?$", "private-subnet"),
    (r"net(work)?s?\d*(_id|_name)?$", "private"),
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
    used = list(uses(section(document, "resources"), ""))
    used_as = {path[0]: key for path, key in used if len(path) == 1}
    values: dict[str, Any] = {
        name: value_for(name, declared, used_as.get(name, ""), number % 200 + 10)
        for number, (name, declared) in enumerate(section(document, "parameters").items())
        if isinstance(declared, dict) and name not in given and not {"default", "Default"} & declared.keys()
    }
    # A map gets the keys that the template reads.
    for number, (path, key) in enumerate(used):
        place = values if path[0] in values else None
        for step in path[:-1]:
            place = place.setdefault(step, {}) if isinstance(place, dict) else None
        if isinstance(place, dict):
            place.setdefault(path[-1], text_for(key, number % 200 + 10))
    return {name: with_lists(value) for name, value in values.items()}


def with_lists(value: object) -> object:
    """A map whose keys are numbers is read as a list."""
    if not isinstance(value, dict):
        return value
    if value and all(key.isdigit() for key in value):
        return [with_lists(value.get(str(at))) for at in range(max(map(int, value)) + 1)]
    return {key: with_lists(inner) for key, inner in value.items()}


def uses(node: object, key: str) -> Iterator[tuple[list[str], str]]:
    """Each path into a parameter that is the whole value of a property that tells its kind, with that property."""
    if isinstance(node, list):
        for item in node:
            yield from uses(item, key)
    elif isinstance(node, dict):
        name = node.get("get_param") or node.get("Ref")
        path = name if isinstance(name, list) else [name]
        if path and all(isinstance(step, str) for step in path):
            steps = [str(step) for step in path]
            telling = [it for it in [key, *reversed(steps[1:])] if text_for(it, 0)]
            yield from [(steps, it) for it in telling[:1]]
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
