"""Each page of a stack of 10,000 resources takes at most three times as long as that of one of 100."""

import statistics
import sys
import time
import urllib.request

from browsing import HOT, Check

GROUP = f"""{HOT}
parameters: {{count: {{type: number}}}}
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties: {{count: {{get_param: count}}, resource_def: {{type: OS::Heat::None}}}}
"""
VIEWS = ["", "?resource=fleet.7", "?in=fleet", "/timeline", "/resources", "/events", "/outputs", "/drift", "/history"]
ROUNDS = 31


class Speed(Check):
    def milliseconds(self, url: str) -> float:
        """Until the whole page has arrived."""
        began = time.perf_counter()
        with self.opener.open(url) as reply:
            reply.read()
        return 1000 * (time.perf_counter() - began)

    def test_a_large_stacks_pages(self) -> None:
        template = str(self.write({"main.yaml": GROUP}) / "main.yaml")
        sizes = {"small": 100, "large": 10_000}
        for name, count in sizes.items():
            self.calor("up", name, "--yes", "-t", template, f"--parameter=count={count}")
        self.open_local()
        [cookie] = self.page.context.cookies()
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.opener.addheaders = [("cookie", f"{cookie['name']}={cookie['value']}")]
        stacks = [self.page.get_by_role("link", name=name).evaluate("link => link.href") for name in sizes]
        self.page.close()

        small, large = map(self.milliseconds, stacks)
        sys.stdout.write(f"\n{'the first page':20}{small:8.1f} ms{large:8.1f} ms{large / small:8.1f}\n")
        for view in VIEWS:
            rounds = [[self.milliseconds(stack + view) for stack in stacks] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            sys.stdout.write(f"{view or '/':20}{small:8.1f} ms{large:8.1f} ms{large / small:8.1f}\n")
            with self.subTest(view):
                self.assertLessEqual(large / small, 3)
