//! A guest that runs, with all that the supervisor has made for it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::mount::{self, MountFlags, UnmountFlags};

use super::SCRATCH;
use super::disks::{self, Disks};
use crate::folder::CONSOLE;
use crate::guest::{self, Console, Ending, Guest, Parts};
use crate::network::Networks;
use crate::system::cgroup::Group;
use crate::{Attachment, Folder, Kind, Port, Server};

pub(super) struct Boot {
    guest: Box<dyn Guest>,
    /// With each one's link.
    ports: Vec<(Port, String)>,
    volumes: Vec<Attachment>,
    is_frozen: bool,
    _console: Console,
    room: Room,
}

/// A guest's control group and scratch folder. Dropping it ends the guest and all its mounts.
struct Room {
    group: Group,
    scratch: PathBuf,
}

impl Boot {
    /// The guest is held until [`release`](Self::release).
    pub(super) fn start(server: &Server, all: &Group, networks: &Networks) -> io::Result<Self> {
        let disks = Disks::prepare(server)?;
        let kind = Kind::of(&Folder::new("."), &disks.image_key)
            .ok_or_else(|| io::Error::other("its image's disk is gone"))?;
        let group = all.for_guest(&server.id, guest::memory_limit_mib(kind, server))?;
        let room = Room { group, scratch: Path::new(SCRATCH).join(&server.id) };
        fs_err::create_dir_all(&room.scratch)?;
        mount::mount("scratch", &room.scratch, "tmpfs", MountFlags::NOSUID, c"mode=755")?;
        let console = Console::open(disks::server_folder(&server.id).join(CONSOLE))?;
        let parts = Parts {
            server,
            image: disks.image(),
            root: disks.root,
            drive: disks.drive,
            scratch: room.scratch.clone(),
            group: &room.group,
            console: &console,
            switch: networks.switch(),
        };
        let guest = guest::start(kind, &parts)?;
        Ok(Self {
            guest,
            ports: Vec::new(),
            volumes: Vec::new(),
            is_frozen: false,
            _console: console,
            room,
        })
    }

    /// Takes away the ports and volumes that the server no longer has.
    pub(super) fn shed(&mut self, server: &Server, networks: &Networks) -> io::Result<()> {
        let is_same = |old: &Port, new: &Port| (&old.id, old.mac) == (&new.id, new.mac);
        let is_kept = |old: &Port| server.ports.iter().any(|new| is_same(old, new));
        let ports: Vec<_> = self.ports.extract_if(.., |(port, _)| !is_kept(port)).collect();
        let volumes: Vec<_> =
            self.volumes.extract_if(.., |old| !holds(&server.volumes, old)).collect();
        if !ports.is_empty() || !volumes.is_empty() {
            self.set_frozen(false)?;
        }
        for (_, link) in ports {
            let unplugged = self.guest.unplug(&link);
            delete_link(networks, &link);
            unplugged?;
        }
        volumes.iter().try_for_each(|attachment| self.guest.detach(attachment))
    }

    /// Gives it the ports and volumes that it lacks.
    pub(super) fn equip(&mut self, server: &Server, networks: &Networks) -> io::Result<()> {
        for port in &server.ports {
            let is_plugged = self.ports.iter().any(|(held, _)| held.id == port.id);
            if let Some((link, bridge)) = networks.place(port).filter(|_| !is_plugged) {
                self.set_frozen(false)?;
                self.ports.push((port.clone(), link.to_owned()));
                self.guest.plug(networks.switch(), link, bridge, port)?;
            }
        }
        for attachment in &server.volumes {
            if !holds(&self.volumes, attachment) {
                self.set_frozen(false)?;
                let folder = disks::volume_folder(&attachment.volume);
                fs_err::create_dir_all(&folder)?;
                self.guest.attach(attachment, &folder)?;
                self.volumes.push(attachment.clone());
            }
        }
        Ok(())
    }

    pub(super) fn release(&mut self) -> io::Result<()> {
        self.guest.release()
    }

    pub(super) fn set_frozen(&mut self, is_frozen: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.is_frozen, is_frozen) != is_frozen {
            self.room.group.set_frozen(is_frozen)?;
        }
        Ok(())
    }

    pub(super) fn ask_to_stop(&mut self) -> io::Result<()> {
        self.set_frozen(false).and_then(|()| self.guest.ask_to_stop())
    }

    pub(super) fn ending(&mut self) -> io::Result<Option<Ending>> {
        self.guest.ending()
    }

    /// None while it is frozen.
    pub(super) fn shell(&mut self, words: &[String], is_terminal: bool) -> Option<Command> {
        (!self.is_frozen).then(|| self.guest.shell(&self.room.group, words, is_terminal))
    }

    /// Returns once nothing of the guest runs, and its ports can be plugged again.
    pub(super) fn end(self, networks: &Networks) {
        drop(self.room);
        self.ports.iter().for_each(|(_, link)| delete_link(networks, link));
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // What is left goes with the supervisor.
        self.group.remove().ok();
        mount::unmount(&self.scratch, UnmountFlags::DETACH).ok();
        std::fs::remove_dir(&self.scratch).ok();
    }
}

fn holds(attachments: &[Attachment], wanted: &Attachment) -> bool {
    attachments.iter().any(|it| (&it.volume, &it.device) == (&wanted.volume, &wanted.device))
}

/// It may have gone with the guest, or by the guest's hand.
fn delete_link(networks: &Networks, link: &str) {
    networks.switch().ip(&[format!("link del dev {link}")]).ok();
}
