//! A network namespace of the supervisor's.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::mount::UnmountFlags;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::supervisor::SCRATCH;
use crate::system::program;

/// It lasts as a mount, which only the supervisor sees. Its links go with it.
pub(crate) struct Namespace(PathBuf);

impl Namespace {
    pub(crate) fn new(name: &str) -> io::Result<Self> {
        let path = Path::new(SCRATCH).join(name);
        fs_err::File::create(&path)?;
        let option = format!("--net={}", path.display());
        program::run(program::command("unshare").args([&option, "ip", "link", "set", "lo", "up"]))?;
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn open(&self) -> io::Result<File> {
        File::open(&self.0)
    }

    /// The words that make the rest of a command line run in it.
    pub(crate) fn entry(&self) -> [String; 2] {
        ["nsenter".to_owned(), format!("--net={}", self.0.display())]
    }

    /// Runs lines of `ip`, up to the first that fails.
    pub(crate) fn ip(&self, lines: &[String]) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        program::run_with_input(
            self.command("ip").args(["-batch", "-"]),
            &(lines.join("\n") + "\n"),
        )
    }

    /// Replaces all of its nftables rules in one step.
    pub(crate) fn set_rules(&self, rules: &str) -> io::Result<()> {
        let rules = format!("flush ruleset\n{rules}");
        program::run_with_input(self.command("nft").args(["-f", "-"]), &rules)
    }

    pub(crate) fn tune(&self, settings: &[(&str, &str)]) -> io::Result<()> {
        tune(&self.open()?, settings)
    }

    fn command(&self, name: &str) -> Command {
        let [nsenter, option] = self.entry();
        let mut command = program::command(nsenter);
        command.args([&option, name]);
        command
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        rustix::mount::unmount(&self.0, UnmountFlags::DETACH).ok();
        std::fs::remove_file(&self.0).ok();
    }
}

/// Sets values under `/proc/sys/net`. A kernel may lack one, as it may lack IPv6.
pub(crate) fn tune(namespace: &File, settings: &[(&str, &str)]) -> io::Result<()> {
    within(namespace, || {
        let files =
            settings.iter().map(|(name, value)| (Path::new("/proc/sys/net").join(name), value));
        files
            .filter(|(file, _)| file.exists())
            .try_for_each(|(file, value)| fs_err::write(file, value))
    })
}

/// Runs `work` in a namespace, on a thread of its own because there is no way back.
pub(crate) fn within<T: Send>(
    namespace: &File,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            work()
        });
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
