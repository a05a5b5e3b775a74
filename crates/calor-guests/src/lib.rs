//! Boots containers and virtual machines, on networks that have no link to this machine's.
//!
//! 1. [`check`] that the machine has what it takes, and keep [`Images`] in a [`Folder`].
//! 2. Implement [`Cloud`], which describes the [`World`] that should exist.
//! 3. Have a command call [`supervise`] with that cloud.
//! 4. Give that command to a [`Host`], and [`settle`](Host::settle) after each change of the world.
//!
//! The supervisor runs in user, mount and process namespaces of its own, and each guest in others
//! within those. So when it ends, in whatever way, the kernel ends every guest, mount and link.
//! The next supervisor removes the control groups, and boots the guests again from their disks.
//!
//! The crate knows nothing of OpenStack's APIs, or of any other part of calor.

mod folder;
mod guest;
mod host;
mod images;
mod network;
mod protocol;
mod supervisor;
mod system;
mod world;

pub use crate::folder::Folder;
pub use crate::host::{Host, Streams};
pub use crate::images::{Debian, Images, Kind};
pub use crate::network::{RESOLVER, SERVICES};
pub use crate::supervisor::supervise;
pub use crate::system::{check, memory_mib};
pub use crate::world::{
    Attachment, Cloud, FloatingIp, Forwarding, Interface, Mac, Network, Outbound, Port, Power,
    Report, Router, Rule, Security, Server, Volume, World,
};
