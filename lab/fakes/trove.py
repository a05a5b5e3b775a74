"""The agent in a database's server. It keeps its users and databases in a file, which Trove's processes share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oslo_concurrency import lockutils
from trove.instance.models import InstanceServiceStatus
from trove.instance.service_status import ServiceStatuses

from testkit.lab import STATE
from testkit.templates import Json

Page = tuple[list[Json], str | None]


class Guest:
    def __init__(self, _context: object, instance_id: str, _manager: object = None) -> None:
        self.id = instance_id

    @contextmanager
    def held(self) -> Iterator[Json]:
        path = STATE / f"data/trove-{self.id}.json"
        with lockutils.lock("trove-guests", external=True):
            held = json.loads(path.read_text()) if path.exists() else {"databases": {}, "users": {}}
            yield held
            path.write_text(json.dumps(held))

    def nothing(self, *_arguments: object, **_options: object) -> None:
        pass

    reset_configuration = update_overrides = apply_overrides = mount_volume = unmount_volume = resize_fs = nothing

    def report(self, status: object) -> None:
        service = InstanceServiceStatus.find_by(instance_id=self.id)
        service.set_status(status)
        service.save()

    def restart(self, *_arguments: object) -> None:
        self.report(ServiceStatuses.HEALTHY)

    start_db_with_conf_changes = restart

    def stop_db(self, **_options: object) -> None:
        self.report(ServiceStatuses.SHUTDOWN)

    def prepare(self, _memory: int, _packages: object, databases: Any, users: Any, **_options: object) -> None:
        self.create_database(databases or [])
        self.create_user(users or [])
        self.restart()

    def get_volume_info(self) -> Json:
        return {"used": 0.1, "total": 1}

    def is_root_enabled(self) -> bool:
        return False

    def create_database(self, databases: list[Json]) -> None:
        with self.held() as held:
            held["databases"] |= {database["_name"]: database for database in databases}

    def delete_database(self, database: Json) -> None:
        with self.held() as held:
            held["databases"].pop(database["_name"], None)

    def list_databases(self, limit: int | None = None, marker: str | None = None, include_marker: bool = False) -> Page:
        with self.held() as held:
            return page(held["databases"], limit, marker, include_marker)

    def create_user(self, users: list[Json]) -> None:
        with self.held() as held:
            held["users"] |= {key(user["_name"], user["_host"]): user | {"_password": None} for user in users}

    def delete_user(self, user: Json) -> None:
        with self.held() as held:
            held["users"].pop(key(user["_name"], user["_host"]), None)

    def list_users(self, limit: int | None = None, marker: str | None = None, include_marker: bool = False) -> Page:
        with self.held() as held:
            return page(held["users"], limit, marker, include_marker)

    def get_user(self, username: str, hostname: str | None) -> Any:
        with self.held() as held:
            return held["users"].get(key(username, hostname))

    change_passwords = nothing

    def update_attributes(self, username: str, hostname: str | None, changes: Json) -> None:
        user = self.get_user(username, hostname)
        self.delete_user(user)
        self.create_user([user | {f"_{field}": changes[field] for field in ("name", "host") if changes.get(field)}])

    def list_access(self, username: str, hostname: str | None) -> Any:
        return self.get_user(username, hostname)["_databases"]

    def grant_access(self, username: str, hostname: str | None, databases: list[str]) -> None:
        self.set_access(username, hostname, {it["_name"] for it in self.list_access(username, hostname)} | {*databases})

    def revoke_access(self, username: str, hostname: str | None, database: str) -> None:
        self.set_access(username, hostname, {it["_name"] for it in self.list_access(username, hostname)} - {database})

    def set_access(self, username: str, hostname: str | None, names: set[str]) -> None:
        databases = [{"_name": name, "_character_set": None, "_collate": None} for name in sorted(names)]
        self.create_user([self.get_user(username, hostname) | {"_databases": databases}])


def key(username: str, hostname: str | None) -> str:
    return f"{username}@{hostname or '%'}"


def page(items: Json, limit: int | None, marker: str | None, include_marker: bool) -> Page:
    """Trove looks for one item by asking for a page that starts with it."""
    names = [name for name in sorted(items) if name > (marker or "") or (include_marker and name == marker)]
    shown = names[: int(limit or len(names))]
    return [items[name] for name in shown], shown[-1] if shown != names else None


def wake_at_once() -> None:
    """After a resize, the task manager waits for a heartbeat, and this agent has no process to send one."""
    from trove.taskmanager.models import ResizeActionBase

    ResizeActionBase._guest_is_awake = lambda _action: True
