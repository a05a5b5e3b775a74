//! The sandbox that `--sandbox` starts, and what booting its servers takes.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use calor_engine::{Change, ChangeAction, EngineError, Plan};
use calor_guests::{Folder, Kind, Outbound};
use calor_sandbox::{Guests, ImageDisk, Sandbox};
use tokio::net::{TcpStream, UnixListener};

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

/// The socket that gets what booted guests send to this port.
pub(crate) fn listen(options: &Options, port: u16) -> Result<UnixListener> {
    let listener = guests_folder(options)?.listen(port).context("could not listen for guests")?;
    listener.set_nonblocking(true)?;
    Ok(UnixListener::from_std(listener)?)
}

/// Lets booted guests reach a service that listens at `address`, and gives where they find it.
pub(crate) fn expose(options: &Options, address: SocketAddr) -> Result<SocketAddr> {
    const PORT: u16 = 8004;
    let listener = listen(options, PORT)?;
    tokio::spawn(async move {
        while let Ok((mut guest, _)) = listener.accept().await {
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
    let booted = plan.changes.iter().filter(|change| boots_a_server(change));
    let (mut kinds, mut lacking, mut boots) = (Vec::new(), BTreeSet::new(), false);
    for change in booted {
        boots = true;
        let image = change
            .properties
            .iter()
            .find(|property| matches!(&*property.name, "image" | "ImageId"));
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

/// Adds what is particular to servers that boot to a plan's refusals, which know only of a cloud.
pub(crate) fn explain(mut error: EngineError) -> EngineError {
    let EngineError::Invalid(diagnostics) = &mut error else { return error };
    for refusal in diagnostics {
        if refusal.message.starts_with("no image has") {
            refusal.hint.get_or_insert_with(|| how_to_add("NAME"));
        } else if refusal.message.contains("quota `ram`") {
            refusal.hint = Some(format!(
                "servers that boot must fit this machine's {} MiB. Take smaller flavors or, as a \
                 guest seldom uses all of its own, allow more with `--sandbox-options overcommit=RATIO`",
                calor_guests::memory_mib()
            ));
        }
    }
    error
}

/// A registry or a blueprint may give a server's type any name, so it is also known by its flavor.
fn boots_a_server(change: &Change) -> bool {
    let has_flavor =
        change.properties.iter().any(|it| matches!(&*it.name, "flavor" | "InstanceType"));
    let is_service = ["OS::Magnum::", "OS::Trove::", "OS::Octavia::"]
        .iter()
        .any(|it| change.type_name.starts_with(it));
    let is_server = &*change.type_name == "OS::Nova::Server"
        || (has_flavor && !is_service && !change.is_module);
    change.rebuilds
        || (is_server && matches!(change.action, ChangeAction::Create | ChangeAction::Replace))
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
