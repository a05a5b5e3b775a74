"""Writes the settings that come from lists: haproxy's frontends, the provider's description and clouds.yaml."""

import json
from urllib.parse import urlsplit

import yaml

from lab import sign_in
from lab.accounts import MEMBER_PROJECTS, PASSWORD
from lab.catalog import services
from testkit.lab import CALOR_PORT, ETC, REGIONS, public_url
from testkit.templates import Json


def frontend(region: str, name: str, port: int) -> str:
    discovery = f"file {ETC}/discovery.json if {{ path {urlsplit(sign_in.DISCOVERY).path} }}"
    return f"""
listen {name}-{region}
    bind {REGIONS[region]}:{port} ssl crt {ETC}/haproxy.pem
    http-request set-header X-Forwarded-Proto https
    log global
    option dontlognull
    log-format "%Ts.%ms {region} {name} %HM %HPO %ST %Ta"
    server {name} 127.0.0.1:{port}
""" + (f"    http-request return content-type application/json {discovery}\n" if name == "glewlwyd" else "")


def cloud(project: str | None, region: str = "RegionOne", auth_type: str = "password", **auth: object) -> Json:
    scope = {"project_name": project, "project_domain_name": "Default"} if project else {"system_scope": "all"}
    return {
        "region_name": region,
        "identity_api_version": "3",
        "cacert": str(ETC / "ca.pem"),
        "auth_type": auth_type,
        "auth": {"auth_url": f"{public_url(25000, region)}/v3", **scope, **auth},
    }


def user(name: str) -> Json:
    return {"username": name, "password": PASSWORD, "user_domain_name": "Default"}


def clouds() -> Json:
    entries = {}
    for project in [*MEMBER_PROJECTS, "admin"]:
        name = "lab" if project == "lab" else f"lab-{project}"
        entries[name] = cloud(project, **user(project))
        entries[f"{name}-two"] = cloud(project, "RegionTwo", **user(project))
    entries["lab-reader"] = cloud("lab", **user("reader"))
    entries["lab-system"] = cloud(None, **user("admin"))
    entries["lab-totp"] = cloud("lab", auth_type="v3totp", username="totp", user_domain_name="Default")
    entries["lab-mfa"] = cloud("lab", auth_type="v3multifactor", auth_methods=["v3password", "v3totp"], **user("mfa"))
    federation = {"identity_provider": "lab", "protocol": "openid"}
    entries["lab-oidc-token"] = cloud("lab", auth_type="v3oidcaccesstoken", **federation)
    federation |= {"discovery_endpoint": sign_in.DISCOVERY, "client_id": sign_in.CLIENT, "client_secret": PASSWORD}
    person = {"username": sign_in.PERSON, "password": PASSWORD}
    entries["lab-oidc-password"] = cloud("lab", auth_type="v3oidcpassword", **federation, **person)
    entries["lab-oidc-client"] = cloud("lab", auth_type="v3oidcclientcredentials", **federation)
    entries["lab-oidc-device"] = cloud("lab", auth_type="v3oidcdeviceauthz", **federation)
    return entries


def main() -> None:
    ports = {service.name: int(service.port) for service in services()} | {"calor": CALOR_PORT}
    frontends = [frontend(region, name, port) for region in REGIONS for name, port in ports.items()]
    (ETC / "frontends.cfg").write_text("".join(frontends))
    (ETC / "discovery.json").write_text(json.dumps(sign_in.discovery()))
    # Clients may be reading it.
    (ETC / "clouds.new").write_text(yaml.safe_dump({"clouds": clouds()}, sort_keys=False))
    (ETC / "clouds.new").replace(ETC / "clouds.yaml")


if __name__ == "__main__":
    main()
