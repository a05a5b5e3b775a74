//! A container in the words of the OCI runtime specification.

use std::path::Path;

use serde_json::{Value, json};

use crate::system::{GUEST_IDS, GUEST_ROOT};

/// What the guest's root may do, within its own namespaces only.
const CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK \
                            IPC_OWNER KILL LEASE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST \
                            NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_ADMIN SYS_BOOT SYS_CHROOT \
                            SYS_NICE SYS_PTRACE SYS_RESOURCE SYS_TTY_CONFIG";
/// These show or reach what no namespace divides, or open much of the kernel.
const ABSENT_CALLS: &str = "add_key bpf io_uring_enter io_uring_register io_uring_setup keyctl \
                            open_by_handle_at perf_event_open request_key syslog userfaultfd";
/// `AF_VSOCK` leads to the machine's own services, and to its hypervisor.
const VSOCK: u32 = 40;
const MASKED: &[&str] = &[
    "/proc/cmdline",
    "/proc/keys",
    "/proc/sched_debug",
    "/proc/timer_list",
    "/sys/devices/virtual/dmi",
    "/sys/firmware",
    "/sys/hypervisor",
];

pub(super) const STATE: &str = "state.json";
pub(super) const GATE: &str = "gate";

/// `scratch` holds `root`, `drive` and `volumes`. Before its first process runs, the container
/// writes [`STATE`] there, and waits for the lock on [`GATE`].
pub(super) fn config(scratch: &Path, console: &Path) -> Value {
    let capabilities: Vec<_> = CAPABILITIES.split(' ').map(|name| format!("CAP_{name}")).collect();
    let ids = json!([{"containerID": 0, "hostID": GUEST_ROOT, "size": GUEST_IDS}]);
    let mount = |kind: &str, source: &Path, at: &str, options: &str| {
        let options: Vec<_> = options.split(',').collect();
        json!({"type": kind, "source": source, "destination": at, "options": options})
    };
    let fresh = |kind: &str, at, options| mount(kind, Path::new(kind), at, options);
    let wait = format!(r#"cat >"$0/{STATE}" && exec flock "$0/{GATE}" true"#);
    let namespaces = ["user", "pid", "mount", "network", "ipc", "uts", "cgroup"];
    json!({
        "ociVersion": "1.0.2",
        "root": {"path": scratch.join("root")},
        "hostname": "localhost",
        "process": {
            "args": ["/lib/systemd/systemd"],
            "env": [
                "container=calor",
                "TERM=dumb",
                "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            ],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "capabilities": {
                "bounding": capabilities,
                "effective": capabilities,
                "permitted": capabilities,
            },
        },
        "mounts": [
            fresh("proc", "/proc", "nosuid,nodev,noexec"),
            fresh("sysfs", "/sys", "ro,nosuid,nodev,noexec"),
            fresh("cgroup2", "/sys/fs/cgroup", "nosuid,nodev,noexec"),
            fresh("tmpfs", "/dev", "nosuid,mode=755,size=4m"),
            fresh("devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5,max=64"),
            fresh("tmpfs", "/dev/shm", "nosuid,nodev,mode=1777"),
            fresh("mqueue", "/dev/mqueue", "nosuid,nodev,noexec"),
            fresh("tmpfs", "/run", "nosuid,nodev,mode=755"),
            mount("bind", console, "/dev/console", "bind"),
            mount("bind", &scratch.join("drive"), "/config-drive", "bind,ro"),
            mount("bind", &scratch.join("volumes"), "/volumes", "rbind,rslave"),
        ],
        "hooks": {"createRuntime": [{
            "path": "/bin/sh",
            "args": ["sh", "-c", wait, scratch],
            "env": ["PATH=/usr/bin:/bin"],
        }]},
        "linux": {
            "namespaces": namespaces.map(|kind| json!({"type": kind})),
            "uidMappings": ids,
            "gidMappings": ids,
            "rootfsPropagation": "rslave",
            // An image's files have lost their capabilities, and `ping` needs none with this.
            "sysctl": {"net.ipv4.ping_group_range": format!("0 {}", GUEST_IDS - 1)},
            "maskedPaths": MASKED,
            "seccomp": {
                "defaultAction": "SCMP_ACT_ALLOW",
                "syscalls": [
                    {
                        "names": ABSENT_CALLS.split(' ').collect::<Vec<_>>(),
                        "action": "SCMP_ACT_ERRNO",
                        "errnoRet": rustix::io::Errno::NOSYS.raw_os_error(),
                    },
                    {
                        "names": ["socket"],
                        "action": "SCMP_ACT_ERRNO",
                        "errnoRet": rustix::io::Errno::AFNOSUPPORT.raw_os_error(),
                        // The kernel reads only the lower half.
                        "args": [{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": u32::MAX, "valueTwo": VSOCK}],
                    },
                ],
            },
        },
    })
}
