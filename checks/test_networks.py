"""Routers, floating IPs and security groups, with real packets."""

from urllib.error import URLError

from harness import EXAMPLES, HERE, Check

from testkit.loopback import DIRECT

PING = 'ping -c 1 -W 2 "$1"'
CONNECT = """timeout 2 bash -c 'head -c 3 <"/dev/tcp/$0/$1" | grep SSH' "$1" "$2" """


class TwoTiers(Check):
    def test_it_answers_until_its_rule_is_removed(self) -> None:
        self.up("-t", EXAMPLES / "two-tier/site.yaml", "--parameter=image=cirros")
        with self.forwarded("web", 80) as web, self.forwarded("store", 7000) as store:
            self.assertEqual(DIRECT.open(web, timeout=30).read(), b"You are visitor 1.\n")
            with self.assertRaises((URLError, TimeoutError)):
                DIRECT.open(store, timeout=2)
            self.up("--parameter=open=false")
            with self.assertRaises((URLError, TimeoutError)):
                DIRECT.open(web, timeout=2)
            self.up("--parameter=open=true")
            self.assertEqual(DIRECT.open(web, timeout=30).read(), b"You are visitor 2.\n")


class Networks(Check):
    def test_two_stacks_with_the_same_subnets(self) -> None:
        for stack in ["check", "twin"]:
            self.up("-t", HERE / "templates/networks.yaml", stack=stack)
        east, west, twin = self.guest("east"), self.guest("west"), self.guest("west", "twin")
        for guest in [east, west, twin]:
            guest.await_user_data()
        outputs = self.calor("output", "check")

        self.assertTrue(east.can(PING, "10.30.2.10"))
        self.assertTrue(east.can(PING, "fd00:2::10"))
        self.assertFalse(east.can(CONNECT, "10.30.2.10", "22"), "the rule is for the outside alone")
        for guest in [east, west, twin]:
            self.assertTrue(guest.can(CONNECT, outputs["floating"], "22"), (guest.stack, guest.address))
        self.assertTrue(twin.can(CONNECT, outputs["shared"], "2222"))
        self.assertFalse(twin.can(CONNECT, outputs["shared"], "22"))

        east.run("ip addr add 10.30.1.99/24 dev eth0")
        self.assertFalse(east.can("ping -c 1 -W 2 -I 10.30.1.99 10.30.1.1"), "a port sends only as itself")
        self.assertTrue(east.can("ping -c 1 -W 2 -I 10.30.1.10 10.30.1.1"))

        west.run("ip link set eth0 down")
        self.assertFalse(east.can(PING, "10.30.2.10"), "its twin is on another network")
        self.assertTrue(twin.can(PING, "10.30.1.10"))
