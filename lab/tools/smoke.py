"""Has Heat create and delete smoke.yaml, and plays its guest's part."""

import argparse
import shlex
import subprocess
import uuid
from pathlib import Path

import openstack
import requests

from testkit.heat import Api, Stack


class Guest:
    """Sends each signal once, when something waits for it."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.signals = {"wait": self.signal_wait_condition, "deployment": self.signal_deployment}

    def __call__(self) -> None:
        for resource in self.stack.resources():
            name = resource["resource_name"]
            if resource["resource_status"] == "CREATE_IN_PROGRESS" and name in self.signals and self.signals[name]():
                del self.signals[name]

    def signal_wait_condition(self) -> bool:
        handle = self.stack.api.get(f"{self.stack.path}/resources/handle")["resource"]
        curl = shlex.split(handle["attributes"]["curl_cli"])
        body = '{"status": "SUCCESS", "data": "ready"}'
        subprocess.run([*curl, "-fsS", "--data-binary", body], check=True, stdout=subprocess.DEVNULL)
        return True

    def signal_deployment(self) -> bool:
        configs = self.stack.api.get(f"{self.stack.path}/resources/server/metadata")["metadata"]["deployments"]
        for config in configs:
            url = next(item["value"] for item in config["inputs"] if item["name"] == "deploy_signal_id")
            requests.post(url, json={"deploy_stdout": "done", "deploy_status_code": 0}).raise_for_status()
        return bool(configs)


def main() -> None:
    parser = argparse.ArgumentParser("lab smoke", description=__doc__)
    parser.add_argument("--cloud", default="lab")
    api = Api(openstack.connect(cloud=parser.parse_args().cloud).session)
    stack = api.create(f"smoke-{uuid.uuid4().hex[:8]}", template=Path(__file__).with_name("smoke.yaml").read_text())
    try:
        stack.wait("CREATE", Guest(stack))
        print(stack.name, "CREATE_COMPLETE", stack.outputs())
    finally:
        stack.delete()
    print(stack.name, "DELETE_COMPLETE")


if __name__ == "__main__":
    main()
