"""Where a client finds the lab's files and endpoints."""

import os
from pathlib import Path

STATE = Path(os.environ.get("LAB_DIR", "/var/tmp/calor-lab-2025"), "state")
ETC = STATE / "etc"
REQUESTS = STATE / "log/requests.log"

# haproxy's address in each region. The services themselves listen on 127.0.0.1, at the same ports.
REGIONS = {"RegionOne": "127.0.1.1", "RegionTwo": "127.0.2.1"}
CALOR_PORT = 28014


def public_url(port: int, region: str = "RegionOne") -> str:
    return f"https://{REGIONS[region]}:{port}"


HEAT_URL = public_url(28004)
# Of a `calor serve` that listens on 127.0.0.1 at this port.
CALOR_URL = public_url(CALOR_PORT)
