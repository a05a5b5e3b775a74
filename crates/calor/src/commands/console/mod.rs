mod backend;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use tokio::net::TcpListener;

use self::backend::LocalBackend;
use crate::Exit;
use crate::guests::GuestOptions;
use crate::options::Options;
use crate::signals::Signals;
use crate::terminal::{self, BOLD, DIM, Text};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Console {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,

    #[command(flatten)]
    guests: GuestOptions,
}

impl Console {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let mut signals = Signals::catch()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
        let listener =
            listener.with_context(|| format!("could not listen on port {}", self.port))?;
        // Requests and operations are tasks of their own, which can borrow nothing.
        let workspace = Workspace::open(Box::leak(Box::new(options.clone()))).await?;
        let backend = LocalBackend::new(workspace, self.guests).await?;

        terminal::say(BOLD, "The console is running. Ctrl-C stops it.");
        let announce = |link: &str| {
            terminal::say(DIM, "This link lets one browser in:");
            Text::default().plain(link).end().print().ok();
        };
        let pages = calor_console::for_one_user(
            Arc::new(backend.clone()),
            listener.local_addr()?,
            announce,
        );
        let pages = pages.map_err(|error| anyhow::anyhow!(error.message))?;
        tokio::select! {
            served = axum::serve(listener, pages).into_future() => served?,
            () = signals.next() => {}
        }
        tokio::select! {
            () = backend.close() => Ok(Exit::Success),
            () = signals.next() => Ok(Exit::Failure),
        }
    }
}
