use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use calor_guests::Host;
use calor_openstack::collections::SERVERS;
use clap::Args;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use super::server::ServerName;
use crate::Exit;
use crate::refusal::Refusal;
use crate::render::diagnostics;
use crate::signals::Signals;
use crate::source::Compiler;
use crate::terminal::{self, BOLD};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Forward {
    #[command(flatten)]
    server: ServerName,

    /// The port on this machine's loopback, where 0 picks a free one, and the guest's
    #[arg(value_name = "[LOCAL:]PORT", value_parser = ports)]
    ports: (u16, u16),
}

impl Forward {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (mut signals, (local, port)) = (Signals::catch()?, self.ports);
        let server = self.server.find(workspace).await?;
        let (_sandbox, host) = server.reach(workspace).await?;
        let connected = workspace.connect(&server.location, Compiler::default()).await?;
        let shown = connected.session().show(&SERVERS, &server.id).await?.unwrap_or_default();
        let address = best_address(&shown["addresses"]).ok_or_else(|| {
            Refusal::new(format!("`{}` has no IPv4 address", server.record.address))
        })?;
        let target = SocketAddr::new(address, port);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, local)).await;
        let listener = listener.with_context(|| format!("could not listen on port {local}"))?;
        let local = listener.local_addr()?;
        terminal::say(BOLD, format_args!("{local} leads to {target}. Ctrl-C stops it."));
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"local": local, "guest": target}))?;
        }
        loop {
            let (client, _) = tokio::select! {
                accepted = listener.accept() => accepted?,
                () = signals.next() => return Ok(Exit::Success),
            };
            let (host, id) = (host.clone(), server.id.clone());
            tokio::spawn(async move {
                if let Err(error) = pass_on(client, host, id, target).await {
                    diagnostics::warn(format!("{target} did not take a connection: {error}"));
                }
            });
        }
    }
}

async fn pass_on(
    mut client: TcpStream,
    host: Host,
    server: String,
    target: SocketAddr,
) -> Result<()> {
    let guest = tokio::task::spawn_blocking(move || host.dial(target, &[server])).await??;
    guest.set_nonblocking(true)?;
    // Either side may end a connection as it likes.
    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::from_std(guest)?).await.ok();
    Ok(())
}

/// A floating IP, as the world would use, or else the first fixed address.
fn best_address(addresses: &serde_json::Value) -> Option<IpAddr> {
    let all = addresses.as_object()?.values().filter_map(|network| network.as_array()).flatten();
    let best =
        all.filter(|it| it["version"] == 4).min_by_key(|it| it["OS-EXT-IPS:type"] != "floating");
    best?["addr"].as_str()?.parse().ok()
}

fn ports(text: &str) -> Result<(u16, u16), &'static str> {
    let (local, port) = text.split_once(':').unwrap_or((text, text));
    let ports = local.parse().ok().zip(port.parse().ok().filter(|port| *port != 0));
    ports.ok_or("expected a port such as `80`, or two such as `8080:80`")
}
