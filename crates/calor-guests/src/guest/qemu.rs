//! A guest with a kernel of its own: a cloud image under QEMU, with KVM where there is any.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use super::monitor::Monitor;
use super::{Ending, Guest, Parts};
use crate::images::DISK;
use crate::network::{Bridge, Namespace};
use crate::system::cgroup::{Group, Part};
use crate::system::{self, program};
use crate::{Attachment, Port};

pub(super) const OVERHEAD_MIB: u64 = 384;
const STARTING: Duration = Duration::from_secs(60);
/// How long all else waits for a guest to let go of a volume. It is then asked again this often.
const DETACHING: Duration = Duration::from_secs(5);
/// How many shells a guest has at once. More wait.
const SHELLS: u16 = 4;
const FIRST_SHELL_PORT: u16 = 1024;

pub(super) struct Qemu {
    process: Child,
    monitor: Monitor,
    key: PathBuf,
    /// What leads to the switch, where the shells' ports listen on loopback.
    entry: [String; 2],
    first_shell_port: u16,
    shells_opened: u16,
    /// Makes each device's name new, as the guest may be slow to give up an old one.
    devices: Vec<String>,
    /// The devices that the guest has been asked to give up, and when it last was.
    leaving: Vec<String>,
    asked: Instant,
}

impl Qemu {
    pub(super) fn start(parts: &Parts) -> io::Result<Self> {
        static MACHINES: AtomicU16 = AtomicU16::new(0);
        let Parts { server, scratch, console, .. } = parts;
        let first_shell_port =
            FIRST_SHELL_PORT + MACHINES.fetch_add(1, Ordering::Relaxed) % 4096 * SHELLS;
        let (disk, (drive, key)) = (root_disk(parts)?, config_drive(parts)?);
        let socket = scratch.join("monitor");
        let [nsenter, option] = parts.switch.entry();
        let mut command = parts.group.command(Part::Tools, &nsenter);
        command.args([
            &option,
            "setpriv",
            "--bounding-set=-all",
            "--inh-caps=-all",
            "--no-new-privs",
        ]);
        command.args([
            "qemu-system-x86_64",
            "-nodefaults",
            "-no-user-config",
            "-display",
            "none",
            "-S",
        ]);
        let (accelerator, processor) =
            if has_kvm() { ("kvm", "host") } else { ("tcg,tb-size=128", "max") };
        let mut options = vec![
            ("-sandbox", "on,obsolete=deny,spawn=deny,resourcecontrol=deny".to_owned()),
            ("-accel", accelerator.into()),
            ("-cpu", processor.into()),
            ("-m", server.memory_mib.to_string()),
            ("-smp", server.cpus.to_string()),
            ("-qmp", format!("unix:{},server=on,wait=off", socket.display())),
            ("-chardev", "stdio,id=console,signal=off".into()),
            ("-serial", "chardev:console".into()),
            // Some boot loaders wait for ever with no screen.
            ("-device", "VGA,vgamem_mb=4".into()),
            (
                "-drive",
                format!("if=none,id=root,format=qcow2,discard=unmap,file={}", disk.display()),
            ),
            ("-device", "virtio-blk-pci,drive=root,bootindex=0".into()),
            (
                "-drive",
                format!("if=none,id=config,format=raw,readonly=on,file={}", drive.display()),
            ),
            ("-device", "virtio-scsi-pci".into()),
            ("-device", "scsi-cd,drive=config".into()),
            ("-device", "virtio-rng-pci".into()),
            ("-device", "virtio-serial-pci".into()),
        ];
        for (shell, port) in (first_shell_port..first_shell_port + SHELLS).enumerate() {
            let listening = format!("host=127.0.0.1,port={port},server=on,wait=off");
            options.push(("-chardev", format!("socket,id=shell{shell},{listening}")));
            options.push((
                "-device",
                format!("virtserialport,chardev=shell{shell},name=calor.shell.{shell}"),
            ));
        }
        command.args(options.iter().flat_map(|(option, value)| [option, value.as_str()]));
        let mut process = command
            .stdin(Stdio::null())
            .stdout(console.stream()?)
            .stderr(console.stream()?)
            .spawn()?;
        let monitor = system::wait_for("QEMU", STARTING, || match process.try_wait()? {
            Some(_) => Err(console.failure("qemu-system-x86_64")),
            None => Ok(UnixStream::connect(&socket).and_then(Monitor::new).ok()),
        })?;
        let entry = [nsenter, option];
        Ok(Self {
            process,
            monitor,
            key,
            entry,
            first_shell_port,
            shells_opened: 0,
            devices: Vec::new(),
            leaving: Vec::new(),
            asked: Instant::now(),
        })
    }

    /// A new name for what is known here as `known_as`.
    fn add(&mut self, known_as: &str) -> String {
        self.devices.push(known_as.to_owned());
        format!("d{}", self.devices.len())
    }

    /// A guest that is still booting does not hear of it, so a refusal is no failure.
    fn take_out(&mut self, id: &str) {
        self.monitor.ask("device_del", json!({"id": id})).ok();
        self.leaving.push(id.to_owned());
        self.asked = Instant::now();
    }

    fn ask_again(&mut self) {
        for id in std::mem::take(&mut self.leaving) {
            match self.monitor.ask("qom-list", json!({"path": format!("/machine/peripheral/{id}")}))
            {
                Ok(()) => self.take_out(&id),
                // If it was a volume, its file can now be closed.
                Err(_) => drop(self.monitor.ask("blockdev-del", json!({"node-name": id}))),
            }
        }
    }

    fn find(&self, known_as: &str) -> String {
        format!("d{}", self.devices.iter().rposition(|it| it == known_as).map_or(0, |it| it + 1))
    }
}

impl Guest for Qemu {
    fn plug(
        &mut self,
        switch: &Namespace,
        link: &str,
        bridge: Bridge,
        port: &Port,
    ) -> io::Result<()> {
        let id = self.add(link);
        let join = format!("link set dev {link} {} up", bridge.membership());
        switch.ip(&[format!("tuntap add dev {link} mode tap user 0"), join])?;
        let tap =
            json!({"type": "tap", "id": id, "ifname": link, "script": "no", "downscript": "no"});
        self.monitor.ask("netdev_add", tap)?;
        let mac = port.mac.to_string();
        self.monitor.ask(
            "device_add",
            json!({"driver": "virtio-net-pci", "id": id, "netdev": id, "mac": mac}),
        )
    }

    fn unplug(&mut self, link: &str) -> io::Result<()> {
        let id = self.find(link);
        self.take_out(&id);
        self.monitor.ask("netdev_del", json!({"id": id}))
    }

    fn attach(&mut self, attachment: &Attachment, folder: &Path) -> io::Result<()> {
        let (id, path) = (self.add(&attachment.volume), folder.join("disk.raw"));
        let file = fs_err::File::options().create(true).append(true).open(&path)?;
        file.set_len(file.metadata()?.len().max(attachment.size_gib << 30))?;
        let file = json!({"driver": "file", "filename": path, "locking": "off"});
        self.monitor
            .ask("blockdev-add", json!({"driver": "raw", "node-name": id, "file": file}))?;
        // As on Nova, this gives the guest `/dev/disk/by-id/virtio-ID`.
        let serial: String = attachment.volume.chars().take(20).collect();
        self.monitor.ask(
            "device_add",
            json!({"driver": "virtio-blk-pci", "id": id, "drive": id, "serial": serial}),
        )
    }

    fn detach(&mut self, attachment: &Attachment) -> io::Result<()> {
        let id = self.find(&attachment.volume);
        self.take_out(&id);
        let is_free = || Ok(self.monitor.ask("blockdev-del", json!({"node-name": id})).ok());
        if system::wait_for("a volume", DETACHING, is_free).is_ok() {
            self.leaving.retain(|leaving| *leaving != id);
        }
        Ok(())
    }

    fn release(&mut self) -> io::Result<()> {
        self.monitor.ask("cont", json!({}))
    }

    fn ask_to_stop(&mut self) -> io::Result<()> {
        self.monitor.ask("system_powerdown", json!({}))
    }

    /// It reboots within QEMU.
    fn ending(&mut self) -> io::Result<Option<Ending>> {
        if self.asked.elapsed() > DETACHING {
            self.ask_again();
        }
        Ok(self.process.try_wait()?.map(|_| Ending::PowerOff))
    }

    fn shell(&mut self, _: &Group, words: &[String], is_terminal: bool) -> Command {
        self.shells_opened = (self.shells_opened + 1) % SHELLS;
        let port = self.first_shell_port + self.shells_opened;
        let mut command = program::command(&self.entry[0]);
        command.args([&self.entry[1], "ssh", "-F", "none", "-l", "root", "-p", &port.to_string()]);
        // The port leads to this guest alone, whose key is new at each boot.
        let options = "StrictHostKeyChecking=no UserKnownHostsFile=/dev/null BatchMode=yes \
                       LogLevel=ERROR EscapeChar=none ConnectTimeout=300";
        command.args(options.split(' ').flat_map(|option| ["-o", option])).arg("-i").arg(&self.key);
        command
            .args([if is_terminal { "-t" } else { "-T" }, "127.0.0.1", "--"])
            .env("TERM", "xterm");
        // A word with a NUL is left for the start of the command to refuse.
        command.args(words.iter().map(|it| shlex::try_quote(it).unwrap_or(it.into()).into_owned()));
        command
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Some machines have the device, but no processor that can run a stock kernel under it.
fn has_kvm() -> bool {
    let flags = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    flags.split_whitespace().any(|flag| flag == "vmx" || flag == "svm")
        && std::fs::File::options().read(true).write(true).open("/dev/kvm").is_ok()
}

/// A layer over the image, as large as the flavor's disk or the image.
fn root_disk(Parts { server, image, root, .. }: &Parts) -> io::Result<PathBuf> {
    let (disk, draft) = (root.join(DISK), root.join("draft"));
    let image = fs_err::canonicalize(image.join(DISK))?;
    let qemu_img = |arguments: &[&str]| {
        let mut command = program::command("qemu-img");
        command.args(arguments);
        command
    };
    if !disk.exists() {
        program::run(
            qemu_img(&["create", "-f", "qcow2", "-F", "qcow2", "-b"]).arg(&image).arg(&draft),
        )?;
        fs_err::rename(draft, &disk)?;
    }
    // The state's folder may have moved.
    program::run(qemu_img(&["rebase", "-u", "-F", "qcow2", "-b"]).arg(&image).arg(&disk))?;
    let info = program::run(qemu_img(&["info", "--output=json"]).arg(&disk))?;
    let size = serde_json::from_str::<serde_json::Value>(&info)?["virtual-size"].as_u64();
    if size < Some(server.disk_gib << 30) {
        program::run(qemu_img(&["resize"]).arg(&disk).arg(format!("{}G", server.disk_gib)))?;
    }
    Ok(disk)
}

/// The drive as a disc, with vendor data that opens the shells, and the key to those.
fn config_drive(Parts { drive, .. }: &Parts) -> io::Result<(PathBuf, PathBuf)> {
    let [disc, key, draft] =
        ["drive.iso", "shell_key", "draft.iso"].map(|name| drive.with_file_name(name));
    if !disc.exists() {
        crate::folder::removed(fs_err::remove_file(&key))?;
        program::run(
            program::command("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-C", "calor", "-f"])
                .arg(&key),
        )?;
        let public = fs_err::read_to_string(key.with_extension("pub"))?;
        let script = include_str!("../../assets/open-shells.sh").replace("@KEY@", public.trim());
        for version in crate::folder::names(&drive.join("openstack"))? {
            let file = drive.join("openstack").join(version).join("vendor_data.json");
            if file.exists() {
                fs_err::write(
                    file,
                    json!({"cloud-init": format!("#cloud-boothook\n{script}")}).to_string(),
                )?;
            }
        }
        let options = ["-quiet", "-joliet", "-rational-rock", "-volid", "config-2", "-output"];
        program::run(program::command("xorrisofs").args(options).arg(&draft).arg(drive))?;
        fs_err::rename(draft, &disc)?;
    }
    Ok((disc, key))
}
