"""The parts of a HOT template, as data."""

from typing import Any

Json = dict[str, Any]

PUBLIC_KEYS = [
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC",
]


def template(resources: Json, outputs: Json | None = None, /, **parameters: Json) -> Json:
    return {
        "heat_template_version": "2021-04-16",
        "parameters": parameters,
        "resources": resources,
        "outputs": {name: {"value": value} for name, value in (outputs or {}).items()},
    }


def resource(kind: str, /, **properties: object) -> Json:
    return {"type": f"OS::{kind}", "properties": properties}


def reference(name: str) -> Json:
    return {"get_resource": name}


def parameter(name: str) -> Json:
    return {"get_param": name}


def attribute(*path: str) -> Json:
    return {"get_attr": list(path)}
