"""A VPN driver that reports what an agent would if every peer answered, and dials none."""

from typing import Any

from neutron_vpnaas.services.vpn.service_drivers import VpnDriver

from testkit.templates import Json


class NoTunnels(VpnDriver):
    """As with an agent, a service stays PENDING_CREATE until it has a connection."""

    def ignore(self, *_arguments: object) -> None:
        pass

    update_vpnservice = delete_vpnservice = update_ipsec_site_connection = delete_ipsec_site_connection = ignore

    def create_vpnservice(self, context: Any, service: Json) -> None:
        gateway = self.l3_plugin.get_router(context, service["router_id"])["external_gateway_info"]
        address = gateway["external_fixed_ips"][0]["ip_address"]
        self.service_plugin.set_external_tunnel_ips(context, service["id"], v4_ip=address)

    def create_ipsec_site_connection(self, context: Any, connection: Json) -> None:
        active = {"status": "ACTIVE", "updated_pending_status": True}
        report = {"id": connection["vpnservice_id"], "ipsec_site_connections": {connection["id"]: active}, **active}
        self.service_plugin.update_status_by_agent(context, [report])
