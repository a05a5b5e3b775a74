//! The folder that holds a sandbox's images and disks, and the supervisor's sockets.
//!
//! ```text
//! images/KEY/            root/ or disk.qcow2
//! servers/ID/            console.log, and for each root disk N: N/drive/ and N/root/
//! volumes/ID/            files/ or disk.raw, and root/ if a server boots from it
//! endpoints/PORT         the socket that answers guests at that port
//! ```

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

pub(crate) const IMAGES: &str = "images";
pub(crate) const SERVERS: &str = "servers";
pub(crate) const VOLUMES: &str = "volumes";
pub(crate) const ENDPOINTS: &str = "endpoints";
pub(crate) const CONTROL: &str = "control";
/// Held for as long as a supervisor runs.
pub(crate) const LOCK: &str = "supervisor.lock";
pub(crate) const LOG: &str = "supervisor.log";
/// Lists the control groups that a supervisor has made.
pub(crate) const GROUPS: &str = "groups";
pub(crate) const CONSOLE: &str = "console.log";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Nothing is made until it is needed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The socket that gets what guests send to [`SERVICES`](crate::SERVICES) at this port.
    pub fn listen(&self, port: u16) -> io::Result<UnixListener> {
        listen(&self.make(ENDPOINTS)?, &port.to_string())
    }

    /// Whether some process has the socket of that port, be it too busy to take a call.
    pub fn is_answered(&self, port: u16) -> bool {
        let call = || -> io::Result<()> {
            let folder = File::open(self.0.join(ENDPOINTS))?;
            let address = SocketAddrUnix::new(short(&folder, &port.to_string()))?;
            let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
            let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
            Ok(net::connect(socket, &address)?)
        };
        call().err().is_none_or(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// What the server has written to its console, or the end of that.
    pub fn console(&self, server: &str) -> io::Result<String> {
        match fs_err::read(self.0.join(SERVERS).join(server).join(CONSOLE)) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(error),
        }
    }

    /// Whether the server has been booted, and not deleted.
    pub fn holds(&self, server: &str) -> bool {
        names(&self.0.join(SERVERS)).is_ok_and(|servers| servers.iter().any(|it| it == server))
    }

    /// Whether there is anything that a supervisor would look after.
    pub fn is_in_use(&self) -> bool {
        let holds = |name| !names(&self.0.join(name)).unwrap_or_default().is_empty();
        self.0.join(GROUPS).exists() || holds(SERVERS) || holds(VOLUMES)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Disks hold secrets and set-user-id programs, so no other user may enter.
    pub(crate) fn make(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.0.join(name);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(path)
    }
}

/// The names in a folder. One that is missing has none.
pub(crate) fn names(folder: &Path) -> io::Result<Vec<String>> {
    match fs_err::read_dir(folder) {
        Ok(entries) => {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Counts what is already gone as removed.
pub(crate) fn removed(outcome: io::Result<()>) -> io::Result<()> {
    outcome
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Takes the place of any socket that is there.
pub(crate) fn listen(folder: &Path, name: &str) -> io::Result<UnixListener> {
    removed(fs_err::remove_file(folder.join(name)))?;
    UnixListener::bind(short(&File::open(folder)?, name))
}

pub(crate) fn connect(folder: &Path, name: &str) -> io::Result<UnixStream> {
    UnixStream::connect(short(&File::open(folder)?, name))
}

/// A socket's path may have only 107 bytes.
fn short(folder: &File, name: &str) -> String {
    format!("/proc/self/fd/{}/{name}", folder.as_raw_fd())
}
