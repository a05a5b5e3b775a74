//! A terminal of the guest's own, whose output is kept in a log of bounded size.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};

use crate::system::GUEST_ROOT;

/// A longer log is cut to its second half.
const LONGEST_LOG: usize = 2 << 20;

pub(crate) struct Console {
    pub(super) path: PathBuf,
    /// Held so that the log goes on while the guest has the terminal closed.
    terminal: File,
    log: PathBuf,
}

impl Console {
    pub(crate) fn open(log: PathBuf) -> io::Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        unlockpt(&master)?;
        let path = PathBuf::from(std::ffi::OsString::from_vec(ptsname(&master, [])?.into_bytes()));
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal = File::from(rustix::fs::open(&path, flags, Mode::empty())?);
        // Its group may be one that the supervisor lacks, and then its owner cannot be changed.
        if std::os::unix::fs::fchown(&terminal, Some(GUEST_ROOT), None).is_err() {
            rustix::fs::fchmod(&terminal, 0o666.into())?;
        }
        let kept = log.clone();
        std::thread::spawn(move || keep(File::from(master), &kept));
        Ok(Self { path, terminal, log })
    }

    pub(super) fn stream(&self) -> io::Result<Stdio> {
        self.terminal.try_clone().map(Stdio::from)
    }

    /// Says that `program` ended before its guest could run, with its last words.
    pub(super) fn failure(&self, program: &str) -> io::Error {
        // They are on their way to the log.
        std::thread::sleep(std::time::Duration::from_millis(50));
        let log = std::fs::read(&self.log).unwrap_or_default();
        let log = anstream::adapter::strip_str(&String::from_utf8_lossy(&log)).to_string();
        let last = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        io::Error::other(format!("`{program}` failed: {}", last.trim()))
    }
}

/// Ends once no one has the terminal open.
fn keep(mut master: File, log: &Path) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(log)?;
    let mut buffer = [0; 8192];
    loop {
        let length = master.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        file.write_all(&buffer[..length])?;
        if file.metadata()?.len() > LONGEST_LOG as u64 {
            let all = std::fs::read(log)?;
            file.set_len(0)?;
            file.write_all(&all[all.len() / 2..])?;
        }
    }
}
