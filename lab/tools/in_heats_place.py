"""What the checks of `calor serve` share: the service as the lab's orchestration endpoint."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lab.accounts import PASSWORD, client, ensure, listed
from testkit.lab import CALOR_PORT, CALOR_URL, ETC, HEAT_URL, public_url
from testkit.program import Calor

# It needs a project with a network `private`.
OWN_CLOUD = os.environ.get("LAB_CLOUD", "lab")


@contextmanager
def calor_as_endpoint(calor: Calor) -> Iterator[str]:
    """Runs the service behind haproxy as a Keystone user with no role, and gives that user's id."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    keystone = client("identity")
    with ExitStack() as undo:
        user = ensure(keystone, "/users", "user", name="calor", password=PASSWORD, domain_id="default")
        undo.callback(keystone.delete, f"/users/{user}")
        auth = {"auth_url": f"{public_url(25000)}/v3", "user_id": user, "password": PASSWORD}
        cloud = {"region_name": "RegionOne", "cacert": str(ETC / "ca.pem"), "auth": auth}
        service = Calor(calor.program, calor.folder)
        service.clouds.write_text(json.dumps({"clouds": {"calor": cloud}}))
        service.environment["OS_CLIENT_CONFIG_FILE"] = str(service.clouds)
        service.environment["CALOR_SERVE_PUBLIC_URL"] = CALOR_URL
        undo.enter_context(service.serving(CALOR_PORT, "--os-cloud=calor"))

        def point_catalog_at(url: str) -> None:
            keystone.patch(f"/endpoints/{endpoint['id']}", json={"endpoint": {"url": f"{url}/v1/%(project_id)s"}})

        [heat] = listed(keystone, "/services", type="orchestration")
        [endpoint] = listed(keystone, "/endpoints", service_id=heat["id"], interface="public", region_id="RegionOne")
        undo.callback(point_catalog_at, HEAT_URL)
        point_catalog_at(CALOR_URL)
        yield user
