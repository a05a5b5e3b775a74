//! The sandbox that `--sandbox` starts, and what booting its servers takes.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use axum::serve::Listener;
use calor_engine::{Change, ChangeAction, Plan};
use calor_guests::{Folder, Kind, Outbound};
use calor_resources::{Booting, image_property};
use calor_sandbox::{Guests, ImageDisk, Sandbox};
use tokio::net::TcpStream;

use crate::guest_port::GuestPort;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::render;

/// How a sandbox in this folder behaves. With `boot`, the servers that it makes boot.
pub(crate) fn behaviour(
    options: &Options,
    folder: Option<PathBuf>,
    boot: Option<Outbound>,
) -> Result<calor_sandbox::Options> {
    let calor = std::env::current_exe().context("could not find calor's own program")?;
    let supervisor = vec![calor.into(), "sandbox".into(), "supervise".into()];
    Ok(calor_sandbox::Options {
        folder,
        guests: Guests { supervisor, boot },
        ..options.sandbox_options()?
    })
}

pub(crate) async fn start(options: &Options, boot: Option<Outbound>) -> Result<Sandbox> {
    Ok(Sandbox::start(behaviour(options, Some(options.sandbox_folder()?), boot)?).await?)
}

pub(crate) fn guests_folder(options: &Options) -> Result<Folder> {
    Ok(calor_sandbox::guests_folder(&options.sandbox_folder()?))
}

/// What gets all that booted guests send to this port.
pub(crate) fn listen(options: &Options, port: u16) -> Result<GuestPort> {
    GuestPort::take(guests_folder(options)?, port).context("could not listen for guests")
}

/// Lets booted guests reach a service that listens at `address`, and gives where they find it.
pub(crate) fn expose(options: &Options, address: SocketAddr) -> Result<SocketAddr> {
    const PORT: u16 = 8004;
    let mut listener = listen(options, PORT)?;
    tokio::spawn(async move {
        loop {
            let (mut guest, ()) = listener.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut guest, &mut TcpStream::connect(address).await?)
                    .await
            });
        }
    });
    Ok((calor_guests::SERVICES, PORT).into())
}

/// Refuses a plan whose new servers could not boot here.
pub(crate) fn require_bootable(
    options: &Options,
    sandbox: &Sandbox,
    plan: &Plan,
    outbound: Outbound,
) -> Result<()> {
    let (disks, folder) = (sandbox.disks()?, guests_folder(options)?);
    let (mut kinds, mut lacking, mut boots) = (Vec::new(), BTreeSet::new(), false);
    for change in plan.changes.iter().filter(|change| is_built(change)) {
        let Some(property) = change.implementation.as_deref().and_then(image_property) else {
            continue;
        };
        boots = true;
        let image = change.properties.iter().find(|it| &*it.name == property);
        let image =
            image.filter(|image| !image.new.is_secret()).and_then(|image| image.new.as_str());
        let Some(image) = image else { continue };
        match disks.iter().find(|disk| disk.name == image || disk.id == image) {
            Some(disk) => kinds.extend(Kind::of(&folder, &disk.key)),
            None => _ = lacking.insert(image),
        }
    }
    if let Some(image) = lacking.first() {
        return Err(no_disk(image, &disks));
    }
    if boots {
        calor_guests::check(&kinds, outbound != Outbound::None)?;
    }
    Ok(())
}

/// What the resource types are to know of servers that boot.
pub(crate) fn booting() -> Booting {
    let memory_hint = format!(
        "servers that boot must fit this machine's {} MiB. Take smaller flavors or, as a guest \
         seldom uses all of its own, allow more with `--sandbox-options overcommit=RATIO`",
        calor_guests::memory_mib()
    );
    Booting { host: calor_guests::SERVICES.to_string(), image_hint: how_to_add, memory_hint }
}

fn is_built(change: &Change) -> bool {
    change.rebuilds || matches!(change.action, ChangeAction::Create | ChangeAction::Replace)
}

fn no_disk(image: &str, disks: &[ImageDisk]) -> anyhow::Error {
    let names: Vec<_> = disks.iter().map(|disk| &disk.name).collect();
    let others = match names.is_empty() {
        true => String::new(),
        false => format!(". These can boot: {}", render::some_of(&names)),
    };
    Refusal::new(format!("the sandbox has no disk for the image `{image}`, so it cannot boot"))
        .hint(how_to_add(image) + &others)
}

fn how_to_add(image: &str) -> String {
    format!(
        "`calor sandbox image build {image}` makes one of Debian, and `calor sandbox image add {image} PATH` takes yours"
    )
}
