"""Places for a state in the lab's Swift and radosgw, which are removed afterwards."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

import openstack

from testkit.lab import ETC
from testkit.waiting import until

RADOSGW = os.environ.get("LAB_RADOSGW_URL", "http://127.0.0.1:27480")


@contextmanager
def in_swift(cloud: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Gives a URL to which `&` adds options, and no variables. Its key is in Barbican."""
    name, connection = f"calor-state-{uuid.uuid4().hex[:8]}", openstack.connect(cloud=cloud)
    try:
        yield f"swift://{name}?cloud={cloud}&key=barbican:{name}", {}
    finally:
        for pool in connection.network.subnet_pools():
            if f"swift://{name} " in pool.description:
                connection.network.delete_subnet_pool(pool)
        for secret in connection.key_manager.secrets(name=name):
            connection.key_manager.delete_secret(secret.secret_id)

        def is_removed() -> bool:
            """The last write of a process that was killed may land after the listing."""
            with suppress(openstack.exceptions.NotFoundException):
                for held in list(connection.object_store.objects(name)):
                    connection.object_store.delete(f"{name}/{held.name}")
            return bool(connection.object_store.delete(name).status_code != HTTPStatus.CONFLICT)

        until(f"the container `{name}` to go", is_removed, 1, 30)


@contextmanager
def in_s3() -> Iterator[tuple[str, dict[str, str]]]:
    """Gives a URL to which `&` adds options, and the variables of a new user of radosgw."""
    name = f"calor-state-{uuid.uuid4().hex[:8]}"
    keys = json.loads(administer("user", "create", f"--uid={name}", f"--display-name={name}"))["keys"][0]
    try:
        variables = {"AWS_ACCESS_KEY_ID": keys["access_key"], "AWS_SECRET_ACCESS_KEY": keys["secret_key"]}
        yield f"s3://{name}?endpoint={RADOSGW}", variables
    finally:
        administer("user", "rm", f"--uid={name}", "--purge-data")


def administer(*arguments: str) -> str:
    command = ["radosgw-admin", "--conf", os.environ.get("CEPH_CONF", str(ETC / "ceph.conf")), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout
