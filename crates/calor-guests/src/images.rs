//! Images: unpacked root folders for containers, and disks for virtual machines.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::folder::{self, Folder, IMAGES, SERVERS, VOLUMES};
use crate::system::{Ids, UserNamespace, program};

pub(crate) const ROOT: &str = "root";
pub(crate) const DISK: &str = "disk.qcow2";
/// The file in a root disk's folder that names the image beneath it.
pub(crate) const PIN: &str = "image";
const QCOW2: &[u8] = b"QFI\xfb";

/// What a guest with cloud-init needs to boot, find its network, and be logged in to.
const PACKAGES: &str = "systemd-sysv,systemd-resolved,dbus,cloud-init,openssh-server,sudo,\
                        ca-certificates,curl,iproute2,iputils-ping,procps";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Container,
    Machine,
}

/// The images of one folder, each under a key. No other process changes them while this lives.
#[derive(Debug)]
pub struct Images {
    folder: Folder,
    _lock: std::fs::File,
}

/// A Debian root folder to build.
#[derive(Debug)]
pub struct Debian {
    pub suite: String,
    pub packages: Vec<String>,
    /// A program that is started, after cloud-init, in the guests that take deployments.
    pub agent: Option<PathBuf>,
    /// More arguments for `mmdebstrap`, such as a mirror.
    pub arguments: Vec<OsString>,
}

impl Kind {
    /// None if there is no such image.
    pub fn of(folder: &Folder, key: &str) -> Option<Self> {
        let image = folder.path().join(IMAGES).join(key);
        let kinds = [(ROOT, Self::Container), (DISK, Self::Machine)];
        kinds.into_iter().find(|(name, _)| image.join(name).exists()).map(|(_, kind)| kind)
    }
}

impl Images {
    pub fn open(folder: &Folder) -> io::Result<Self> {
        let lock = std::fs::File::open(folder.make(IMAGES)?)?;
        lock.lock()?;
        Ok(Self { folder: folder.clone(), _lock: lock })
    }

    /// Copies a root folder, a tarball of one or a qcow2 disk, and gives its key.
    pub fn add(&self, source: &Path) -> io::Result<String> {
        let source = fs_err::canonicalize(source)?;
        let key = format!("{:016x}", fastrand::u64(..));
        let image = self.folder.make(&format!("{IMAGES}/{key}"))?;
        let mut start = Vec::new();
        if !source.is_dir() {
            fs_err::File::open(&source)?.take(QCOW2.len() as u64).read_to_end(&mut start)?;
        }
        let added = match start == QCOW2 {
            // A copy that stands alone, whatever the source is layered on.
            true => {
                let mut convert = program::command("qemu-img");
                convert
                    .args(["convert", "-f", "qcow2", "-O", "qcow2"])
                    .arg(source)
                    .arg(image.join(DISK));
                program::run(&mut convert).map(drop)
            }
            false => unpack(&source, &image),
        };
        added.inspect_err(|_| drop(self.remove(&key))).map(|()| key)
    }

    /// Deletes all but these, and those that a server or a volume is layered on.
    pub fn keep_only(&self, keys: &[String]) -> io::Result<()> {
        self.spare(keys)?.iter().try_for_each(|key| self.remove(key))
    }

    /// None while another process has them.
    pub(crate) fn try_open(folder: &Folder) -> io::Result<Option<Self>> {
        let lock = std::fs::File::open(folder.make(IMAGES)?)?;
        Ok(lock.try_lock().ok().map(|()| Self { folder: folder.clone(), _lock: lock }))
    }

    pub(crate) fn spare(&self, keys: &[String]) -> io::Result<Vec<String>> {
        let pinned = self.pinned()?;
        let mut spare = folder::names(&self.folder.path().join(IMAGES))?;
        spare.retain(|key| !keys.contains(key) && !pinned.contains(key));
        Ok(spare)
    }

    /// The keys of the images that a server or a volume is layered on.
    pub fn pinned(&self) -> io::Result<Vec<String>> {
        let within = |parent: PathBuf| {
            folder::names(&parent)
                .map(|names| names.iter().map(|it| parent.join(it)).collect::<Vec<_>>())
        };
        let mut holders = within(self.folder.path().join(VOLUMES))?;
        for server in within(self.folder.path().join(SERVERS))? {
            holders.extend(within(server)?);
        }
        let pins = holders.iter().map(|holder| holder.join(ROOT).join(PIN));
        Ok(pins.filter_map(|pin| std::fs::read_to_string(pin).ok()).collect())
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        let images = self.folder.path().join(IMAGES);
        if !images.join(key).join(ROOT).exists() {
            return fs_err::remove_dir_all(images.join(key));
        }
        let namespace = UserNamespace::new(&Ids::of_user()?.for_image())?;
        program::run(namespace.command("rm").args(["-rf", "--", key]).current_dir(images)).map(drop)
    }
}

impl Debian {
    /// Writes a tarball. `mmdebstrap` shows its progress, and keeps the user's proxy settings.
    pub fn build(&self, tarball: &Path) -> io::Result<()> {
        let mut command = Command::new("mmdebstrap");
        command.args(["--variant=apt", "--format=tar", "--include", PACKAGES]);
        command.args(self.packages.iter().map(|package| format!("--include={package}")));
        command.arg(format!("--customize-hook={}", include_str!("../assets/finish-debian.sh")));
        if let Some(agent) = &self.agent {
            let agent = agent.to_string_lossy();
            let quoted = shlex::try_quote(&agent).map_err(io::Error::other)?;
            command.arg(format!("--customize-hook=upload {quoted} /usr/bin/calor-agent"));
            command.arg(format!("--customize-hook={}", include_str!("../assets/enable-agent.sh")));
        }
        command.arg(&self.suite).arg(tarball).args(&self.arguments);
        match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => Err(io::Error::other("`mmdebstrap` failed")),
            Err(error) => Err(io::Error::other(format!("install `mmdebstrap` ({error})"))),
        }
    }
}

/// Unpacks as a guest's root, so that the files get the owners that they have in a guest.
fn unpack(source: &Path, image: &Path) -> io::Result<()> {
    let namespace = UserNamespace::new(&Ids::of_user()?.for_image())?;
    let mut extract = namespace.command("sh");
    // Only the machine's root can make devices, and the runtime gives a guest its own.
    let tar = "tar --numeric-owner --anchored --exclude='./dev/*' --exclude='dev/*' -C root -xpf";
    extract.args(["-c", &format!(r#"mkdir -m 755 root && exec {tar} "$0""#)]).current_dir(image);
    if source.is_dir() {
        let mut pack = program::command("tar");
        pack.args(["-c", "--numeric-owner", "--one-file-system", "--warning=no-file-ignored"]);
        // A folder that was unpacked without root has lost its owners.
        if fs_err::metadata(source.join("usr")).is_ok_and(|it| it.uid() != 0) {
            pack.args(["--owner=0", "--group=0"]);
        }
        let mut pack = pack.arg(".").current_dir(source).stdout(Stdio::piped()).spawn()?;
        let packed = pack.stdout.take().map_or(Stdio::null(), Stdio::from);
        let extracted = program::run(extract.arg("-").stdin(packed));
        drop(extract);
        let is_whole = pack.wait()?.success();
        extracted?;
        if !is_whole {
            return Err(io::Error::other(
                "some of its files cannot be read, so give a tarball of it",
            ));
        }
    } else {
        program::run(extract.arg("/dev/stdin").stdin(fs_err::File::open(source)?.into_file()))
            .map_err(|error| {
                io::Error::other(format!("it is neither a qcow2 disk nor a tarball ({error})"))
            })?;
    }
    let has = |path: &&str| image.join(ROOT).join(path).exists();
    match ["usr/lib/systemd/systemd", "lib/systemd/systemd"].iter().any(has) {
        true => Ok(()),
        false => Err(io::Error::other("it is no root folder with systemd in it")),
    }
}
