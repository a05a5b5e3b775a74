//! A guest that shares the machine's kernel: systemd under `crun`, on a layer over its image.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use serde_json::Value;

use super::runtime_config::{self, GATE, STATE};
use super::{Ending, Guest, Parts};
use crate::images::ROOT;
use crate::network::{self, Bridge, Namespace};
use crate::system::cgroup::{Group, Part};
use crate::system::{self, GUEST_ROOT, program};
use crate::{Attachment, Port};

/// The one container in each scratch folder.
const NAME: &str = "guest";
const STARTING: Duration = Duration::from_secs(60);
/// The kernel ends a namespace's first process with `SIGHUP` when it asks for a reboot.
const REBOOT: i32 = 128 + 1;

/// Laid over every image.
const LAYER: &[(&str, &str)] = &[
    ("etc/cloud/cloud.cfg.d/zz_calor.cfg", "datasource_list: [ConfigDrive, None]\n"),
    // Each guest makes its own.
    ("etc/machine-id", ""),
    // There are no disks to mount, and no one to log in at the console.
    ("etc/fstab", ""),
    ("etc/systemd/system/console-getty.service", ""),
];

pub(super) struct Container {
    runtime: Child,
    scratch: PathBuf,
    init: i64,
    gate: Option<File>,
    /// The number in each link's name in the guest.
    interfaces: BTreeMap<String, usize>,
}

impl Container {
    pub(super) fn start(parts: &Parts) -> io::Result<Self> {
        let Parts { scratch, console, group, .. } = parts;
        mount_all(parts)?;
        let gate = fs_err::File::create(scratch.join(GATE))?.into_file();
        gate.lock()?;
        let config = runtime_config::config(scratch, &console.path);
        fs_err::write(scratch.join("config.json"), config.to_string())?;
        let mut command = group.command(Part::Guest, "crun");
        command.args(options(scratch)).args(["run", "--no-new-keyring", NAME]).current_dir(scratch);
        let mut runtime = command
            .stdin(console.stream()?)
            .stdout(console.stream()?)
            .stderr(console.stream()?)
            .spawn()?;
        let init = system::wait_for("`crun`", STARTING, || {
            if runtime.try_wait()?.is_some() {
                return Err(console.failure("crun"));
            }
            let state = std::fs::read(scratch.join(STATE)).unwrap_or_default();
            Ok(serde_json::from_slice::<Value>(&state).ok().and_then(|state| state["pid"].as_i64()))
        })?;
        group.take(Part::Tools, runtime.id())?;
        // Its addresses are unique, and to prove that would take a second of its boot.
        network::tune(
            &File::open(format!("/proc/{init}/ns/net"))?,
            &[("ipv6/conf/default/accept_dad", "0")],
        )?;
        Ok(Self {
            runtime,
            scratch: scratch.clone(),
            init,
            gate: Some(gate),
            interfaces: BTreeMap::new(),
        })
    }

    fn place(&self, attachment: &Attachment) -> PathBuf {
        self.scratch.join("volumes").join(&attachment.device)
    }
}

impl Guest for Container {
    fn plug(
        &mut self,
        switch: &Namespace,
        link: &str,
        bridge: Bridge,
        port: &Port,
    ) -> io::Result<()> {
        let is_free = |number: &usize| self.interfaces.values().all(|taken| taken != number);
        let number = (0..).find(is_free).unwrap_or_default();
        let (bridge, mac, init) = (bridge.membership(), port.mac, self.init);
        switch.ip(&[format!(
            "link add name {link} {bridge} up type veth peer name eth{number} address {mac} netns {init}"
        )])?;
        self.interfaces.insert(link.to_owned(), number);
        Ok(())
    }

    fn unplug(&mut self, link: &str) -> io::Result<()> {
        self.interfaces.remove(link);
        Ok(())
    }

    fn attach(&mut self, attachment: &Attachment, folder: &Path) -> io::Result<()> {
        let (files, place) = (folder.join("files"), self.place(attachment));
        if !files.exists() {
            // Renamed into place, so that a kill cannot leave it with the wrong owner.
            own_folder(&folder.join("new"))?;
            fs_err::rename(folder.join("new"), &files)?;
        }
        fs_err::create_dir_all(&place)?;
        Ok(mount::mount_bind(files, place)?)
    }

    fn detach(&mut self, attachment: &Attachment) -> io::Result<()> {
        mount::unmount(self.place(attachment), UnmountFlags::DETACH)?;
        fs_err::remove_dir(self.place(attachment))
    }

    fn release(&mut self) -> io::Result<()> {
        self.gate.take().map_or(Ok(()), |gate| gate.unlock())
    }

    fn ask_to_stop(&mut self) -> io::Result<()> {
        let mut command = program::command("crun");
        program::run(command.args(options(&self.scratch)).args(["kill", NAME, "RTMIN+4"])).map(drop)
    }

    fn ending(&mut self) -> io::Result<Option<Ending>> {
        Ok(self.runtime.try_wait()?.map(|status| match (status.code(), status.signal()) {
            (Some(REBOOT), _) => Ending::Reboot,
            _ => Ending::PowerOff,
        }))
    }

    fn shell(&mut self, group: &Group, words: &[String], is_terminal: bool) -> Command {
        let mut command = group.command(Part::Tools, "crun");
        command.args(options(&self.scratch)).args([
            "exec",
            "--env=HOME=/root",
            "--env=USER=root",
            "--env=LANG=C.UTF-8",
            "--cwd=/root",
        ]);
        if is_terminal {
            command.args(["--tty", "--env=TERM=xterm"]);
        }
        // The shell gives a missing program its usual message and status.
        command.args([NAME, "/bin/sh", "-c"]);
        match words {
            [] => command.arg(r#"exec "$(command -v bash || echo sh)" -l"#),
            _ => command.args([r#"exec "$@""#, "sh"]).args(words),
        };
        command
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.runtime.kill().ok();
        self.runtime.wait().ok();
    }
}

/// The supervisor keeps the control groups, alike for both kinds of guest.
fn options(scratch: &Path) -> [String; 2] {
    ["--cgroup-manager=disabled".to_owned(), format!("--root={}/crun", scratch.display())]
}

fn mount_all(Parts { server, scratch, image, root, drive, .. }: &Parts) -> io::Result<()> {
    let layer = scratch.join("layer");
    // No router advertises itself here, and systemd-networkd would wait 12 s for one.
    let quiet = (0..server.ports.len()).map(|number| {
        (
            format!("etc/systemd/network/10-cloud-init-eth{number}.network.d/calor.conf"),
            "[Network]\nIPv6AcceptRA=no\n",
        )
    });
    for (path, text) in LAYER.iter().map(|&(path, text)| (path.to_owned(), text)).chain(quiet) {
        let path = &path;
        let mut folders: Vec<_> = Path::new(path).ancestors().skip(1).collect();
        folders.reverse();
        folders.iter().try_for_each(|folder| own_folder(&layer.join(folder)))?;
        fs_err::write(layer.join(path), text)?;
        fs_err::os::unix::fs::chown(layer.join(path), Some(GUEST_ROOT), Some(GUEST_ROOT))?;
    }
    let (upper, work) = (root.join("upper"), root.join("work"));
    let [merged, shown_drive, volumes] =
        ["root", "drive", "volumes"].map(|name| scratch.join(name));
    own_folder(&upper)?;
    [&work, &merged, &shown_drive, &volumes].into_iter().try_for_each(fs_err::create_dir_all)?;
    let [layer, image, upper, work] =
        [layer, image.join(ROOT), upper, work].map(|it| it.display().to_string());
    let options = format!("userxattr,lowerdir={layer}:{image},upperdir={upper},workdir={work}");
    let options = CString::new(options)?;
    mount::mount("guest", merged, "overlay", MountFlags::empty(), &*options).map_err(|error| {
        io::Error::other(format!(
            "the state's folder cannot hold an overlay ({error}): it needs Linux 5.14, and a local \
             file system such as ext4, XFS or Btrfs"
        ))
    })?;
    mount::mount_bind(drive, shown_drive)?;
    // What is mounted here later shows in the guest too.
    mount::mount_bind(&volumes, &volumes)?;
    Ok(mount::mount_change(&volumes, MountPropagationFlags::SHARED)?)
}

fn own_folder(path: &Path) -> io::Result<()> {
    fs_err::create_dir_all(path)?;
    fs_err::os::unix::fs::chown(path, Some(GUEST_ROOT), Some(GUEST_ROOT))
}
