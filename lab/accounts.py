"""The lab's projects and users, and a client for each."""

from functools import cache
from typing import Any, TypeAlias

from keystoneauth1 import adapter, session
from keystoneauth1.identity import v3

from testkit.templates import Json

# Each has one member, of the same name.
MEMBER_PROJECTS = ["lab", "other", "red", "green", "blue", "bench"]
WITHOUT_QUOTAS = ["bench", "service"]
PASSWORD = "lab"
KEYSTONE = "http://127.0.0.1:25000/v3"

Api: TypeAlias = adapter.Adapter


@cache
def signed_in(user: str) -> session.Session:
    domains = {"user_domain_id": "default", "project_domain_id": "default"}
    return session.Session(v3.Password(KEYSTONE, username=user, password=PASSWORD, project_name=user, **domains))


def client(service_type: str, user: str = "admin") -> Api:
    """For the internal endpoint, in the project that has the user's name."""
    return Api(signed_in(user), service_type, interface="internal")


def listed(api: Api, path: str, timeout: float | None = None, **filters: Any) -> list[Json]:
    reply = api.get(path, params=filters, timeout=timeout).json()
    return next(items for key, items in reply.items() if "links" not in key and isinstance(items, list))


def ensure(api: Api, path: str, kind: str, **fields: Any) -> str:
    """The id of the item of this name, which is made if there is none. So a seed that was cut short can be repeated."""
    owner = {key: fields[key] for key in ("project_id",) if key in fields}
    found = [item for item in listed(api, path, **owner) if item["name"] == fields["name"]]
    item = found[0] if found else api.post(path, json={kind: fields}).json()[kind]
    return str(item["id"])


def id_of(plural: str, name: str) -> str:
    """Of something in Keystone."""
    found = listed(client("identity"), f"/{plural}", name=name)
    if not found:
        raise SystemExit(f"none of the {plural} is named `{name}`")
    return str(found[0]["id"])


def add_user(name: str, scope: str, *roles: str, **fields: object) -> str:
    keystone = client("identity")
    user = ensure(keystone, "/users", "user", **{"name": name, "password": PASSWORD, "domain_id": "default", **fields})
    for role in roles:
        keystone.put(f"{scope}/users/{user}/roles/{id_of('roles', role)}")
    return user
