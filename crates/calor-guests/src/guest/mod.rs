//! One boot of a server, as a container or as a virtual machine.

mod console;
mod container;
mod monitor;
mod qemu;
mod runtime_config;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use self::console::Console;
use crate::network::{Bridge, Namespace};
use crate::system::cgroup::Group;
use crate::{Attachment, Kind, Port, Server};

/// A guest is frozen and killed through its control group, whatever its kind.
pub(crate) trait Guest {
    /// Gives it a port, through a new link of this name in the switch.
    fn plug(
        &mut self,
        switch: &Namespace,
        link: &str,
        bridge: Bridge,
        port: &Port,
    ) -> io::Result<()>;

    /// The link is deleted afterwards.
    fn unplug(&mut self, link: &str) -> io::Result<()>;

    /// `folder` is the volume's.
    fn attach(&mut self, attachment: &Attachment, folder: &Path) -> io::Result<()>;

    fn detach(&mut self, attachment: &Attachment) -> io::Result<()>;

    /// A new guest is held until this, so that it boots with its ports and volumes.
    fn release(&mut self) -> io::Result<()>;

    /// Presses the power button.
    fn ask_to_stop(&mut self) -> io::Result<()>;

    /// None while it runs.
    fn ending(&mut self) -> io::Result<Option<Ending>>;

    /// A command of this machine that runs `words` as root in the guest, or else a shell.
    fn shell(&mut self, group: &Group, words: &[String], is_terminal: bool) -> Command;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Reboot,
    PowerOff,
}

/// What a guest boots with. The paths are relative to the supervisor's folder.
pub(crate) struct Parts<'a> {
    pub(crate) server: &'a Server,
    pub(crate) image: PathBuf,
    /// Keeps what the guest writes over the image.
    pub(crate) root: PathBuf,
    /// The files of its config drive.
    pub(crate) drive: PathBuf,
    /// An empty folder for this boot, which the guest's ids can reach. Its path is absolute.
    pub(crate) scratch: PathBuf,
    pub(crate) group: &'a Group,
    pub(crate) console: &'a Console,
    pub(crate) switch: &'a Namespace,
}

pub(crate) fn start(kind: Kind, parts: &Parts) -> io::Result<Box<dyn Guest>> {
    Ok(match kind {
        Kind::Container => Box::new(container::Container::start(parts)?),
        Kind::Machine => Box::new(qemu::Qemu::start(parts)?),
    })
}

/// The limit on the guest's control group. An emulator needs some for itself.
pub(crate) fn memory_limit_mib(kind: Kind, server: &Server) -> u64 {
    server.memory_mib + if kind == Kind::Machine { qemu::OVERHEAD_MIB } else { 0 }
}
