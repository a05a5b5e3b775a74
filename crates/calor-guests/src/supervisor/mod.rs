//! The process that keeps guests, networks and volumes as the world says.
//!
//! One loop does all of it, so nothing needs a lock. Its working folder is the guests' folder.

mod boot;
mod control;
mod disks;
mod machine;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::mount::{self, MountFlags};

use self::control::Call;
use self::machine::Machine;
use crate::folder::{self, CONTROL, ENDPOINTS, LOCK};
use crate::network::Networks;
use crate::system::cgroup::{self, Group};
use crate::{Cloud, Folder, Images, Report, World, system};

/// In the supervisor's mount namespace, a folder of its own that a guest's ids can pass through.
pub(crate) const SCRATCH: &str = "/dev/shm";
/// How often it looks for guests that have ended, and for changes that no one has announced.
const TICK: Duration = Duration::from_millis(100);
/// How long a new supervisor waits for whoever started it.
const FIRST_CALL: Duration = Duration::from_secs(10);

struct Supervisor<'a> {
    cloud: &'a mut dyn Cloud,
    world: World,
    /// Whether networks and volumes have yet to follow the world.
    is_behind: bool,
    networks: Option<Networks>,
    machines: BTreeMap<String, Machine>,
    all_guests: Option<Group>,
    holds: usize,
    /// What last went wrong. The log has it once, and it is tried again at each tick.
    trouble: Option<String>,
}

/// Runs until no guest runs and no command needs it. It returns at once if another is at work.
///
/// Only a [`Host`](crate::Host) may start the process, which needs a tokio runtime in reach.
/// `open` runs once the folder is this supervisor's. The process must end when this returns.
pub fn supervise<C: Cloud>(open: impl FnOnce() -> io::Result<C>) -> io::Result<()> {
    // What follows would cover the machine's own shared memory.
    if rustix::process::getppid() != Some(rustix::process::Pid::INIT)
        || fs_err::read_to_string("/proc/self/uid_map")?.lines().count() != 2
    {
        return Err(io::Error::other("calor starts the guests' supervisor itself"));
    }
    let lock = fs_err::File::create(LOCK)?.into_file();
    if lock.try_lock().is_err() {
        return Ok(());
    }
    rustix::process::umask(0o022.into());
    mount::mount("scratch", SCRATCH, "tmpfs", MountFlags::NOSUID, c"mode=755")?;
    cgroup::hide_version_one(Path::new(SCRATCH))?;
    cgroup::remove_noted()?;
    let mut cloud = open()?;
    let (sender, calls) = mpsc::channel();
    control::serve(folder::listen(Path::new("."), CONTROL)?, sender);
    let mut supervisor = Supervisor {
        cloud: &mut cloud,
        world: World::default(),
        is_behind: true,
        networks: None,
        machines: BTreeMap::new(),
        all_guests: None,
        holds: 0,
        trouble: None,
    };
    let last_holders = supervisor.run(&calls);
    let swept = supervisor.sweep();
    drop(supervisor);
    let removed = cgroup::remove_noted();
    // These close as the process ends, which is what their holders wait for.
    std::mem::forget((last_holders, lock));
    removed.and(swept).and(folder::removed(fs_err::remove_file(CONTROL)))
}

impl Supervisor<'_> {
    fn run(&mut self, calls: &Receiver<Call>) -> Vec<UnixStream> {
        let mut patience = FIRST_CALL;
        loop {
            let waiting: Vec<_> =
                calls.recv_timeout(patience).into_iter().chain(calls.try_iter()).collect();
            patience = TICK;
            // With its folder deleted, no command could find it again.
            if !Path::new(CONTROL).exists() {
                return Vec::new();
            }
            let trouble = self.settle().err().map(|error| error.to_string());
            if trouble != self.trouble {
                trouble.iter().for_each(|trouble| _ = writeln!(io::stderr(), "{trouble}"));
                self.trouble = trouble;
            }
            let mut leaving = Vec::new();
            for call in waiting {
                match call {
                    Call::Hold(answer) => {
                        self.holds += 1;
                        answer.send(Ok(())).ok();
                    }
                    Call::LetGo(stream) => {
                        self.holds -= 1;
                        leaving.push(stream);
                    }
                    Call::Settle(answer) => drop(answer.send(Ok(()))),
                    Call::Origin(address, servers, answer) => {
                        drop(answer.send(self.origin(address, &servers)))
                    }
                    Call::Shell { server, words, is_terminal, answer } => {
                        answer.send(self.shell(&server, &words, is_terminal)).ok();
                    }
                }
            }
            if self.holds == 0 && self.machines.values().all(|machine| machine.boot.is_none()) {
                return leaving;
            }
        }
    }

    fn origin(&self, address: SocketAddr, servers: &[String]) -> io::Result<File> {
        let networks = self.networks.as_ref().ok_or_else(|| io::Error::other("no guest runs"))?;
        networks.origin(&self.world, address.ip(), servers)
    }

    fn shell(&mut self, server: &str, words: &[String], is_terminal: bool) -> io::Result<Command> {
        let boot = self.machines.get_mut(server).and_then(|machine| machine.boot.as_mut());
        let not_running = |why| io::Error::other(format!("its guest is not running: {why}"));
        let boot =
            boot.ok_or_else(|| not_running("it is off, and `openstack server start` boots it"))?;
        boot.shell(words, is_terminal).ok_or_else(|| not_running("it is paused or suspended"))
    }

    /// Clears away the images and the commands' sockets that are of no more use.
    fn sweep(&mut self) -> io::Result<()> {
        for port in folder::names(Path::new(ENDPOINTS))? {
            let answer = folder::connect(Path::new(ENDPOINTS), &port);
            if answer.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
                folder::removed(fs_err::remove_file(Path::new(ENDPOINTS).join(port)))?;
            }
        }
        let Some(images) = Images::try_open(&Folder::new("."))? else { return Ok(()) };
        // One may have been added just before the lock was taken. If the world cannot be read, none goes.
        let latest = self.cloud.world()?;
        disks::sweep_images(&images, latest.as_ref().unwrap_or(&self.world))
    }

    fn settle(&mut self) -> io::Result<()> {
        if let Some(world) = self.cloud.world()? {
            self.is_behind |= world != self.world;
            self.world = world;
        }
        self.wind_down();
        let mut caught_up = Ok(());
        if self.is_behind {
            let volumes =
                disks::copy_volumes(&self.world.volumes).and_then(|()| disks::sweep(&self.world));
            caught_up = self.converge_networks().and(volumes);
            self.is_behind = caught_up.is_err();
        }
        self.wind_up(caught_up.as_ref().err())?;
        caught_up
    }

    fn wind_down(&mut self) {
        let Some(networks) = &self.networks else { return };
        self.machines.retain(|id, machine| {
            let server = self.world.servers.iter().find(|server| server.id == *id);
            match server {
                Some(server) => machine.wind_down(server, networks),
                None => machine.end(networks),
            }
            server.is_some()
        });
    }

    fn converge_networks(&mut self) -> io::Result<()> {
        match &mut self.networks {
            Some(networks) => networks.converge(&self.world),
            None if self.world.servers.is_empty() => Ok(()),
            none => none.insert(Networks::new()?).converge(&self.world),
        }
    }

    /// With `trouble`, no guest boots: its rules or its data may not be in place.
    fn wind_up(&mut self, trouble: Option<&io::Error>) -> io::Result<()> {
        let mut all_guests = || match &self.all_guests {
            Some(group) => Ok(group.clone()),
            None => {
                cgroup::remove_noted()?;
                // The machine keeps some for itself, whatever guests do.
                let group = Group::for_all(system::memory_mib() / 8 * 7)?;
                Ok(self.all_guests.insert(group).clone())
            }
        };
        for server in &self.world.servers {
            let machine = self.machines.entry(server.id.clone()).or_default();
            let report = match (&self.networks, trouble) {
                (Some(networks), _) if trouble.is_none() || machine.boot.is_some() => {
                    machine.wind_up(server, networks, &mut all_guests)
                }
                _ if server.power == crate::Power::Off => server.task.map(|_| Report::Done),
                (_, trouble) => trouble.map(|error| Report::Failed(error.to_string())),
            };
            report.map_or(Ok(()), |report| self.cloud.report(server, report))?;
        }
        Ok(())
    }
}
