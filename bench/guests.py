#!/usr/bin/env python3
"""Times a container through its user data beside a bare boot of its image, and weighs many of them. It needs root."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from testkit.program import Calor
from testkit.waiting import until

USER_DATA = "#!/bin/sh\ntouch /done\n"
SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
# What the least of runtimes does: a layer, a control group, and systemd. There is no network to wait for.
BARE = """
cd "$1"
mount -t overlay -o "lowerdir=$2,upperdir=upper,workdir=work" bare root
[ ! -e /sys/fs/cgroup/unified ] || mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup
echo 0 >"/sys/fs/cgroup$3/cgroup.procs"
exec crun --cgroup-manager=disabled --root=state run bare
"""


def template(count: int) -> str:
    server = {"type": "OS::Nova::Server", "properties": SERVER | {"user_data_format": "RAW", "user_data": USER_DATA}}
    group = {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": server}}
    return json.dumps({"heat_template_version": "2021-04-16", "resources": {"servers": group}})


def by_calor(calor: Calor, count: int) -> tuple[float, float]:
    """The seconds from the start of `up` until all user data has run, and the MiB that guests and supervisor then take."""
    guests, path = calor.folder / "state/sandbox/guests", calor.folder / "stack.json"
    path.write_text(template(count))
    options = ["--sandbox", "--guests=boot", "--sandbox-options=overcommit=100", "-y"]
    started = time.monotonic()
    with calor.started("up", "up", "bench", "-t", path, *options) as process:
        until(
            "the guests", lambda: len(list(guests.glob("servers/*/*/root/upper/done"))) == count or process.poll(), 0.01
        )
        seconds = time.monotonic() - started
        if process.wait():
            raise SystemExit(calor.log("up").read_text())
    memory = peak_of(Path(json.loads((guests / "groups").read_text())[0]).name) + resident_in(guests)
    calor.output("down", "bench", "-y")
    return seconds, memory / 2**20


def peak_of(group: str) -> int:
    """With the page cache that its members have filled."""
    folders = list(Path("/sys/fs/cgroup").rglob(group))
    files = [folder / name for folder in folders for name in ["memory.peak", "memory.max_usage_in_bytes"]]
    return next(int(file.read_text()) for file in files if file.exists())


def resident_in(folder: Path) -> int:
    """Of the processes that work there: the supervisor and its parents."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            total += int((process / "statm").read_text().split()[1]) * ((process / "cwd").resolve() == folder)
        except OSError:
            continue
    return total * 4096


def bare(image: Path) -> float:
    owner = image.stat().st_uid
    own = Path("/proc/self/cgroup").read_text().split("0::")[1].strip().rstrip("/")
    hierarchy = next(it for it in map(Path, ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"]) if it.exists())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        group = Path(f"{hierarchy}{own}/{folder.name}")
        prepare(folder, owner)
        group.mkdir()
        subprocess.run(["chown", "-R", f"{owner}:{owner}", folder / "upper", group], check=True)
        command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", BARE, "sh"]
        started = time.monotonic()
        with subprocess.Popen(
            [*command, name, str(image), f"{own}/{folder.name}"], stdin=subprocess.DEVNULL
        ) as process:
            try:
                until("the bare guest", (folder / "upper/done").exists, 0.01, 60)
                return time.monotonic() - started
            finally:
                process.kill()
                remove = ["find", str(group), "-depth", "-type", "d", "-delete"]
                until("its group", lambda: not subprocess.run(remove, capture_output=True, check=False).returncode)


def prepare(folder: Path, owner: int) -> None:
    files = {
        "upper/config-drive/openstack/latest/meta_data.json": json.dumps({"uuid": "bare", "hostname": "bare"}),
        "upper/config-drive/openstack/latest/user_data": USER_DATA,
        "upper/etc/cloud/cloud.cfg.d/zz.cfg": "datasource_list: [ConfigDrive, None]\nnetwork: {config: disabled}\n",
        "upper/etc/systemd/system/systemd-networkd-wait-online.service": "",
    }
    kinds = {"/proc": "proc", "/sys": "sysfs", "/sys/fs/cgroup": "cgroup2", "/dev": "tmpfs", "/run": "tmpfs"}
    rights = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "NET_ADMIN", "SETGID", "SETPCAP", "SETUID", "SYS_ADMIN"]
    ids = [{"containerID": 0, "hostID": owner, "size": 65536}]
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": str(folder / "root")},
        "process": {
            "args": ["/lib/systemd/systemd"],
            "env": ["container=bare"],
            "cwd": "/",
            "capabilities": {
                kind: [f"CAP_{it}" for it in [*rights, "NET_BIND_SERVICE", "NET_BROADCAST", "NET_RAW"]]
                for kind in ["bounding", "effective", "permitted"]
            },
        },
        "mounts": [
            {"destination": at, "type": kind, "source": kind, "options": ["ro"] * (kind == "sysfs")}
            for at, kind in kinds.items()
        ],
        "linux": {
            "namespaces": [{"type": it} for it in ["user", "pid", "mount", "network", "ipc", "uts", "cgroup"]],
            "uidMappings": ids,
            "gidMappings": ids,
        },
    }
    for path, text in (files | {"config.json": json.dumps(config)}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    for name in ["work", "root"]:
        (folder / name).mkdir()
    folder.chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", type=Path)
    parser.add_argument("image", type=Path, help="a tarball from `calor sandbox image build --out`")
    parser.add_argument("--count", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        calor = Calor(arguments.calor.resolve(), Path(name))
        calor.output("sandbox", "image", "add", "cirros", arguments.image)
        image = next(calor.folder.glob("state/sandbox/guests/images/*/root"))
        runs = [(by_calor(calor, 1)[0], bare(image)) for _ in range(5)]
        one, alone = (statistics.median(times) for times in zip(*runs, strict=True))
        print(f"one guest: {one:.2f} s, bare {alone:.2f} s, ratio {one / alone:.2f} (target 1.5)")
        seconds, memory = by_calor(calor, arguments.count)
        print(f"{arguments.count} guests: {seconds:.1f} s, {memory:.0f} MiB (target 2,048 for 20)")


if __name__ == "__main__":
    main()
