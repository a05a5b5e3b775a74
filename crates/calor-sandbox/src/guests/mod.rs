//! Servers that boot. The records stay the truth: a supervisor reads them as Nova's compute service
//! and Neutron's agents would, and reports when a server's task is done.

mod config_drive;
mod images;
mod world;

use std::ffi::OsString;
use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use calor_guests::{Folder, Outbound, Report, Server, World};
use serde_json::{Value, json};

pub use self::images::ImageDisk;
pub(crate) use self::images::{DISK, list as list_disks, require_disk, set as set_disk};
use crate::cloud::{Context, OWNER};
use crate::collection::quota;
use crate::json::Json;
use crate::neutron::FLOATING_IP;
use crate::nova::{self, SERVER};
use crate::{Error, Sandbox};

/// Set in a server that boots, to this word, so that an index finds those.
pub(crate) const BOOTS: &str = "_boots";
const OUTBOUND: &str = "_outbound";
/// Where guests reach the cloud's APIs, at [`calor_guests::SERVICES`].
pub const GUESTS_PORT: u16 = 5000;

/// How a sandbox that lasts deals with guests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guests {
    /// A command that calls [`supervise`]. With none, servers that boot wait for another process's.
    pub supervisor: Vec<OsString>,
    /// If set, the servers that are made from now on boot, and may reach this much.
    pub boot: Option<Outbound>,
}

/// The supervisor's view of a sandbox.
#[derive(Debug)]
pub struct Agent {
    sandbox: Sandbox,
    seen: Option<(u64, u64)>,
}

/// Where a sandbox that lasts in `folder` keeps its images and disks.
pub fn guests_folder(folder: &Path) -> Folder {
    Folder::new(folder.join("guests"))
}

/// Looks after the guests of the sandbox that this process was started for, and serves its APIs to
/// them. It blocks, and needs a tokio runtime in reach.
pub fn supervise() -> io::Result<()> {
    calor_guests::supervise(|| {
        let guests = Guests { supervisor: Vec::new(), boot: Some(Outbound::None) };
        let options = crate::Options { folder: Some("..".into()), guests, ..Default::default() };
        let url = format!("http://{}:{GUESTS_PORT}", calor_guests::SERVICES);
        let listener = Folder::new(".").listen(GUESTS_PORT)?;
        Sandbox::on_socket(options, url, listener).map(Agent::new).map_err(described)
    })
}

impl Agent {
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, seen: None }
    }
}

impl calor_guests::Cloud for Agent {
    fn world(&mut self) -> io::Result<Option<World>> {
        let revision = self.sandbox.revision().map_err(described)?;
        if self.seen == Some(revision) {
            return Ok(None);
        }
        let world = self.sandbox.transact(|context| world::describe(context)).map_err(described)?;
        self.seen = Some(revision);
        Ok(Some(world))
    }

    fn report(&mut self, server: &Server, report: Report) -> io::Result<()> {
        self.sandbox
            .transact(|context| nova::take_report(context, server, report))
            .map_err(described)
    }
}

/// Marks a new server as one that boots, if such are asked for.
pub(crate) fn mark(context: &Context, server: &mut Value) {
    if let Some(outbound) = context.options.guests.boot {
        server.merge(json!({BOOTS: BOOTS, OUTBOUND: outbound}));
    }
}

pub(crate) fn boots(server: &Value) -> bool {
    server.given(BOOTS).is_some()
}

pub(crate) fn address_of(context: &Context, server: &str) -> Option<Ipv4Addr> {
    let ports = nova::ports(context, server);
    let floating =
        ports.iter().flat_map(|port| context.store.find(&FLOATING_IP, "port_id", port.id()));
    let floating = floating.flat_map(|it| it.text("floating_ip_address").parse());
    let fixed = ports.iter().flat_map(|port| port.list("fixed_ips"));
    floating.chain(fixed.flat_map(|it| it.text("ip_address").parse())).next()
}

pub(crate) fn has_any(context: &Context) -> bool {
    !context.store.matches(&SERVER, BOOTS, BOOTS).is_empty()
}

/// The project's `ram` quota that keeps the flavors of all that boots within the machine.
pub(crate) fn memory_quota(context: &Context, project: &str) -> Option<i64> {
    context.options.guests.boot?;
    let room = (calor_guests::memory_mib() as f64 * context.options.overcommit) as i64;
    let booting = context.store.find(&SERVER, BOOTS, BOOTS);
    let taken = |is_counted: &dyn Fn(&Value) -> bool| -> i64 {
        booting.iter().filter(|server| is_counted(server)).map(|server| server.number("_ram")).sum()
    };
    let simulated =
        quota::total(context, &SERVER, project, "_ram") - taken(&|it| it[OWNER] == project);
    Some((room - taken(&|it| it[OWNER] != project)).max(0) + simulated)
}

fn described(error: Error) -> io::Error {
    io::Error::other(error.with_cause())
}
