//! What guests need of the machine: programs, user ids, control groups and memory.

pub(crate) mod cgroup;
mod ids;
pub(crate) mod program;

use std::io;
use std::time::{Duration, Instant};

pub(crate) use self::ids::{GUEST_IDS, GUEST_ROOT, Ids, UserNamespace};
use crate::Kind;

/// Programs, with Debian's package for each.
const FOR_ALL: &[(&str, &str)] = &[
    ("unshare", "util-linux"),
    ("nsenter", "util-linux"),
    ("ip", "iproute2"),
    ("nft", "nftables"),
];
const FOR_CONTAINERS: &[(&str, &str)] = &[("crun", "crun")];
const FOR_MACHINES: &[(&str, &str)] = &[
    ("qemu-system-x86_64", "qemu-system-x86"),
    ("qemu-img", "qemu-utils"),
    ("xorrisofs", "xorriso"),
    ("ssh", "openssh-client"),
];

/// Says in one message all that the machine lacks to boot these kinds of guest.
pub fn check(kinds: &[Kind], needs_way_out: bool) -> io::Result<()> {
    let mut programs = FOR_ALL.to_vec();
    programs.extend(kinds.iter().flat_map(|kind| match kind {
        Kind::Container => FOR_CONTAINERS,
        Kind::Machine => FOR_MACHINES,
    }));
    programs.extend(needs_way_out.then_some(("pasta", "passt")));
    programs.extend((!is_root()).then_some(("newuidmap", "uidmap")));
    programs.retain(|(name, _)| !program::exists(name));
    let mut packages: Vec<_> = programs.iter().map(|(_, package)| *package).collect();
    packages.sort_unstable();
    packages.dedup();

    let mut lacks = Vec::new();
    if !packages.is_empty() {
        lacks.push(format!("install {} (as Debian names them)", packages.join(", ")));
    }
    let can_try =
        programs.iter().all(|(name, _)| !matches!(*name, "unshare" | "nsenter" | "newuidmap"));
    let namespaces = Ids::of_user().and_then(|ids| if can_try { ids.try_out() } else { Ok(()) });
    lacks.extend(
        [namespaces, cgroup::check()].into_iter().flat_map(Result::err).map(|it| it.to_string()),
    );
    if lacks.is_empty() {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "guests cannot boot on this machine yet:\n- {}",
        lacks.join("\n- ")
    )))
}

/// The machine's memory, or as much of it as this process may use.
pub fn memory_mib() -> u64 {
    let info = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let total = info.lines().find_map(|line| line.strip_prefix("MemTotal:"));
    let total = total.and_then(|it| it.trim_end_matches("kB").trim().parse::<u64>().ok());
    let total = total.unwrap_or_default() >> 10;
    cgroup::own_memory_limit().map_or(total, |bytes| total.min(bytes >> 20))
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Asks `look` again and again until it gives something.
pub(crate) fn wait_for<T>(
    what: &str,
    patience: Duration,
    mut look: impl FnMut() -> io::Result<Option<T>>,
) -> io::Result<T> {
    let started = Instant::now();
    while started.elapsed() < patience {
        if let Some(found) = look()? {
            return Ok(found);
        }
        std::thread::sleep(Duration::from_millis(2) + started.elapsed() / 20);
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("gave up waiting for {what}")))
}
