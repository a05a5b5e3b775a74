//! Control groups, which limit a guest, freeze it, and end all of it. They are made only beneath
//! the supervisor's own.
//!
//! ```text
//! calor-guests-N/           the limit on all guests together
//!     SERVER/               the flavor's limits, which the guest cannot see or change
//!         guest/            the guest's own, for its systemd
//!         tools/            what runs for it: the runtime, and shells
//! ```

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use rustix::fs::Access;

use super::{GUEST_ROOT, is_root, program};
use crate::folder::{self, GROUPS};

const MOUNT: &str = "/sys/fs/cgroup";
/// Where the supervisor waits in a group that systemd has delegated to it.
const SUPERVISOR: &str = "calor-supervisor";
const CONTROLLERS: [&str; 2] = ["memory", "pids"];
const MOST_PROCESSES: u32 = 4096;
const MOST_SUBGROUPS: u32 = 1000;
const DRAINING: Duration = Duration::from_secs(30);

/// Where the supervisor has moved the hierarchies, in its own mount namespace.
static MOVED: OnceLock<PathBuf> = OnceLock::new();

/// One group in the unified hierarchy. Where the controllers have hierarchies of their own, one in each too.
#[derive(Clone)]
pub(crate) struct Group {
    unified: PathBuf,
    separate: Vec<PathBuf>,
}

/// The parts of a guest's group.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Guest,
    Tools,
}

impl Group {
    /// The group of all guests. It is noted first, so that it is found after a kill.
    pub(crate) fn for_all(memory_mib: u64) -> io::Result<Self> {
        let mut own = Self::own()?;
        if own.unified.ends_with(SUPERVISOR) {
            own.unified.pop();
            own.hand_on_controllers()?;
        }
        let all = own.named(&format!("calor-guests-{:08x}", fastrand::u32(..)));
        fs_err::write(GROUPS, serde_json::to_vec(&all.folders().collect::<Vec<_>>())?)?;
        all.make(memory_mib)?;
        all.hand_on_controllers()?;
        Ok(all)
    }

    pub(crate) fn for_guest(&self, server: &str, memory_mib: u64) -> io::Result<Self> {
        let group = self.named(server);
        group.remove()?;
        group.make(memory_mib)?;
        fs_err::write(group.holding("pids").join("pids.max"), MOST_PROCESSES.to_string())?;
        fs_err::write(group.unified.join("cgroup.max.descendants"), MOST_SUBGROUPS.to_string())?;
        fs_err::create_dir(group.part(Part::Tools))?;
        let own = group.part(Part::Guest);
        fs_err::create_dir(&own)?;
        for name in ["", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"] {
            fs_err::os::unix::fs::chown(own.join(name), Some(GUEST_ROOT), Some(GUEST_ROOT))?;
        }
        Ok(group)
    }

    /// A command that joins the group before it runs `name`.
    pub(crate) fn command(&self, part: Part, name: &str) -> Command {
        let join = r#"until [ "$1" = -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@""#;
        let mut command = program::command("sh");
        command
            .args(["-c", join, "sh"])
            .arg(self.part(part))
            .args(&self.separate)
            .args(["--", name]);
        command
    }

    pub(crate) fn take(&self, part: Part, process: u32) -> io::Result<()> {
        fs_err::write(self.part(part).join("cgroup.procs"), process.to_string())
    }

    pub(crate) fn set_frozen(&self, is_frozen: bool) -> io::Result<()> {
        fs_err::write(self.unified.join("cgroup.freeze"), u8::from(is_frozen).to_string())
    }

    /// Kills all that runs in it, and removes it.
    pub(crate) fn remove(&self) -> io::Result<()> {
        self.folders().try_for_each(remove)
    }

    fn own() -> io::Result<Self> {
        let root = MOVED.get().map_or(Path::new(MOUNT), PathBuf::as_path);
        let is_unified = root.join("cgroup.controllers").exists();
        let text = fs_err::read_to_string("/proc/self/cgroup")?;
        let find = |controller: &str, mount: &str| {
            let mut lines =
                text.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
            let (_, path) = lines.find(|(name, _)| *name == controller)?;
            Some(root.join(mount).join(path))
        };
        let own = match is_unified {
            true => find("", "").map(|unified| (unified, Some(Vec::new()))),
            false => find("", "unified")
                .map(|unified| (unified, CONTROLLERS.iter().map(|it| find(it, it)).collect())),
        };
        match own {
            Some((unified, Some(separate))) => Ok(Self { unified, separate }),
            _ => Err(io::Error::other("use a system with control groups of version 2")),
        }
    }

    fn named(&self, name: &str) -> Self {
        let separate = self.separate.iter().map(|folder| folder.join(name)).collect();
        Self { unified: self.unified.join(name), separate }
    }

    fn make(&self, memory_mib: u64) -> io::Result<()> {
        self.folders().try_for_each(fs_err::create_dir)?;
        let bytes = (memory_mib << 20).to_string();
        let (limit, swap_limit, swap) = match self.separate.is_empty() {
            true => ("memory.max", "memory.swap.max", "0"),
            false => ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", bytes.as_str()),
        };
        let folder = self.holding("memory");
        fs_err::write(folder.join(limit), &bytes)?;
        // A kernel that counts no swap lacks the file.
        let swap_limit = folder.join(swap_limit);
        if swap_limit.exists() { fs_err::write(swap_limit, swap) } else { Ok(()) }
    }

    fn hand_on_controllers(&self) -> io::Result<()> {
        match self.separate.is_empty() {
            true => fs_err::write(self.unified.join("cgroup.subtree_control"), "+memory +pids"),
            false => Ok(()),
        }
    }

    fn holding(&self, controller: &str) -> &Path {
        let found = CONTROLLERS.iter().zip(&self.separate).find(|(name, _)| **name == controller);
        found.map_or(&self.unified, |(_, folder)| folder)
    }

    fn part(&self, part: Part) -> PathBuf {
        self.unified.join(match part {
            Part::Guest => "guest",
            Part::Tools => "tools",
        })
    }

    fn folders(&self) -> impl Iterator<Item = &Path> {
        [&self.unified].into_iter().chain(&self.separate).map(PathBuf::as_path)
    }
}

/// `crun` refuses to run where it sees both versions. So the supervisor, in its own mount namespace,
/// moves them into `scratch` and shows only the second.
pub(crate) fn hide_version_one(scratch: &Path) -> io::Result<()> {
    let unified = Path::new(MOUNT).join("unified");
    if Group::own().is_ok_and(|own| !own.separate.is_empty()) && unified.exists() {
        let moved = MOVED.get_or_init(|| scratch.join("cgroup"));
        fs_err::create_dir(moved)?;
        rustix::mount::mount_bind_recursive(MOUNT, moved)?;
        rustix::mount::mount_bind(unified, MOUNT)?;
    }
    Ok(())
}

/// Removes the groups that this supervisor or an earlier one has noted.
pub(crate) fn remove_noted() -> io::Result<()> {
    // A note that was cut short was not acted on.
    let noted = std::fs::read(GROUPS).ok().and_then(|text| serde_json::from_slice(&text).ok());
    let folders: Vec<PathBuf> = noted.unwrap_or_default();
    folders.iter().try_for_each(|folder| remove(folder))?;
    folder::removed(fs_err::remove_file(GROUPS))
}

/// The words that have systemd, if it runs, give the rest of a command line a group to manage.
/// The command moves to a leaf, as a group that holds processes cannot hand on controllers.
pub(crate) fn delegation() -> Vec<OsString> {
    let manager = match is_root() {
        true => Some(PathBuf::from("/run")),
        false => std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from),
    };
    let runs = manager.is_some_and(|folder| folder.join("systemd/private").exists());
    if !runs || !Group::own().is_ok_and(|own| own.separate.is_empty()) {
        return Vec::new();
    }
    let step_aside = format!(
        r#"leaf={MOUNT}$(sed -n 's/^0:://p' /proc/self/cgroup)/{SUPERVISOR} && mkdir "$leaf" && echo 0 >"$leaf/cgroup.procs" && exec "$@""#
    );
    let whose = if is_root() { "--system" } else { "--user" };
    let words =
        ["systemd-run", whose, "--scope", "--quiet", "--collect", "--property=Delegate=yes"];
    // systemd-run may expand variables in its arguments, but not in its environment.
    let script = format!("--setenv=STEP_ASIDE={step_aside}");
    let shell = [script.as_str(), "sh", "-c", r#"eval "`printenv STEP_ASIDE`""#, "sh"];
    words.into_iter().chain(shell).map(OsString::from).collect()
}

pub(super) fn check() -> io::Result<()> {
    let own = Group::own()?;
    let handed_on = std::fs::read_to_string(own.unified.join("cgroup.subtree_control"));
    let handed_on = handed_on.unwrap_or_default();
    let can_limit = !own.separate.is_empty() || CONTROLLERS.iter().all(|it| handed_on.contains(it));
    let can_write =
        own.folders().all(|folder| rustix::fs::access(folder, Access::WRITE_OK).is_ok());
    if (can_limit && can_write) || !delegation().is_empty() {
        return Ok(());
    }
    Err(io::Error::other(
        "log in to a systemd session, which gives you a control group with the memory controller; \
         without systemd, run as root",
    ))
}

/// In bytes: the lowest limit on this process's group and those above it.
pub(super) fn own_memory_limit() -> Option<u64> {
    let own = Group::own().ok()?;
    let name = if own.separate.is_empty() { "memory.max" } else { "memory.limit_in_bytes" };
    let limits = own.holding("memory").ancestors().map(|folder| folder.join(name));
    limits.filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

fn remove(group: &Path) -> io::Result<()> {
    let kill = group.join("cgroup.kill");
    if kill.exists() {
        fs_err::write(kill, "1")?;
    }
    super::wait_for("a control group to empty", DRAINING, || match remove_tree(group) {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => Ok(None),
        outcome => outcome.map(Some),
    })
}

/// A group's files go with it, and cannot be deleted.
fn remove_tree(group: &Path) -> io::Result<()> {
    let children = folder::names(group)?.into_iter().map(|name| group.join(name));
    children.filter(|child| child.is_dir()).try_for_each(|child| remove_tree(&child))?;
    folder::removed(fs_err::remove_dir(group))
}
