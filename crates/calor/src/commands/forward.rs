use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use calor_guests::Host;
use clap::Args;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use super::server::{Server, ServerName};
use crate::Exit;
use crate::refusal::Refusal;
use crate::render::diagnostics;
use crate::signals::Signals;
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
        let (sandbox, host) = server.reach(workspace).await?;
        // An update may replace the server or move its address, so each connection looks again.
        let aim = async || -> Result<(String, SocketAddr)> {
            let Server { id, record, .. } = self.server.find(workspace).await?;
            let address = sandbox.address_of(&id)?;
            let address = address
                .ok_or_else(|| Refusal::new(format!("`{}` has no IPv4 address", record.address)))?;
            Ok((id, (address, port).into()))
        };
        let (_, target) = aim().await?;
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
            let warn = |error| diagnostics::warn(format!("{error:#}"));
            let (host, Ok((id, target))) = (host.clone(), aim().await.map_err(warn)) else {
                continue;
            };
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

fn ports(text: &str) -> Result<(u16, u16), &'static str> {
    let (local, port) = text.split_once(':').unwrap_or((text, text));
    let ports = local.parse().ok().zip(port.parse().ok().filter(|port| *port != 0));
    ports.ok_or("expected a port such as `80`, or two such as `8080:80`")
}
