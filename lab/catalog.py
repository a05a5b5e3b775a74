"""Makes the catalog list the usual services and the optional groups that are named: python3 -m lab.catalog GROUP..."""

import sys
from dataclasses import dataclass
from pathlib import Path

from lab.accounts import client, ensure, listed
from testkit.lab import REGIONS, public_url


@dataclass
class Service:
    """A line of the file `processes` that has a type."""

    group: str
    process: str
    port: str
    type: str
    path: str = ""

    @property
    def name(self) -> str:
        return self.process.replace("-api", "").removesuffix("-proxy")


def services() -> list[Service]:
    lines = [line.split() for line in Path(__file__).with_name("processes").read_text().splitlines()]
    return [Service(*words) for words in lines if len(words) > 3 and words[0] != "#"]


def main(optional: list[str]) -> None:
    keystone = client("identity")
    for region in REGIONS.keys() - {region["id"] for region in listed(keystone, "/regions")}:
        keystone.post("/regions", json={"region": {"id": region}})
    ids: dict[str, str] = {}
    wanted: dict[tuple[str, str, str], str] = {}
    for service in services():
        if service.type == "none" or (service.group.endswith("?") and service.group[:-1] not in optional):
            continue
        # A second service of one type takes the place of the first in the second region.
        regions = ["RegionTwo"] if service.type in ids else list(REGIONS)
        if service.type not in ids:
            ids[service.type] = ensure(keystone, "/services", "service", name=service.name, type=service.type)
            # These are in one region only, so the services need name none.
            for interface in ("internal", "admin") if service.type == "identity" else ("internal",):
                wanted[ids[service.type], "RegionOne", interface] = f"http://127.0.0.1:{service.port}{service.path}"
        for region in regions:
            wanted[ids[service.type], region, "public"] = public_url(int(service.port), region) + service.path

    for stale in {service["id"] for service in listed(keystone, "/services")} - set(ids.values()):
        keystone.delete(f"/services/{stale}")
    for endpoint in listed(keystone, "/endpoints"):
        url = wanted.pop((endpoint["service_id"], endpoint["region_id"], endpoint["interface"]), endpoint["url"])
        if url != endpoint["url"]:
            keystone.patch(f"/endpoints/{endpoint['id']}", json={"endpoint": {"url": url}})
    for (service_id, region, interface), url in wanted.items():
        fields = {"service_id": service_id, "region_id": region, "interface": interface, "url": url}
        keystone.post("/endpoints", json={"endpoint": fields})


if __name__ == "__main__":
    main(sys.argv[1:])
