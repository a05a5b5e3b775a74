//! Finding the server that a command about one guest names.

use anyhow::Result;
use calor_engine::{ResourceRecord, Store};
use calor_guests::Host;
use calor_sandbox::Sandbox;
use clap::Args;

use crate::cloud::StackLocation;
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{embedded, render};

#[derive(Args)]
pub(crate) struct ServerName {
    /// The stack
    name: String,

    /// A server, or a nested stack or a node that holds just one
    address: String,
}

pub(crate) struct Server {
    pub(crate) location: StackLocation,
    pub(crate) record: ResourceRecord,
    pub(crate) id: String,
}

impl ServerName {
    pub(crate) async fn find(&self, workspace: &Workspace<'_>) -> Result<Server> {
        let (location, stack) = workspace.existing(&self.name).await?;
        let mut records = workspace.store.resources(stack.id).await?;
        records.retain(|record| !record.superseded);
        let is_within = |record: &&ResourceRecord| {
            let rest = record.address.as_str().strip_prefix(&self.address);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let named: Vec<_> = records.iter().filter(is_within).collect();
        let is_server = |record: &&ResourceRecord| calor_resources::is_nova_server(record);
        let addresses = |servers: Vec<&ResourceRecord>| {
            render::some_of(&servers.iter().map(|server| &server.address).collect::<Vec<_>>())
        };
        let record = match named.iter().copied().filter(is_server).collect::<Vec<_>>() {
            servers if servers.len() == 1 => servers[0].clone(),
            servers if servers.is_empty() => {
                let all: Vec<_> = records.iter().filter(is_server).collect();
                let hint = (!all.is_empty()).then(|| format!("the stack has {}", addresses(all)));
                let message = format!("there is no server at `{}`", self.address);
                return Err(Refusal::new(message).hint(hint));
            }
            servers => {
                let refusal = Refusal::new(format!("`{}` holds several servers", self.address));
                return Err(refusal.hint(format!("name one of {}", addresses(servers))));
            }
        };
        let id = record.physical_id.clone();
        let id =
            id.ok_or_else(|| Refusal::new(format!("`{}` has not been made", record.address)))?;
        Ok(Server { location, record, id })
    }
}

impl Server {
    /// Whether the sandbox has booted it, for the command line or for the service.
    pub(crate) fn boots(&self, workspace: &Workspace<'_>) -> Result<bool> {
        Ok(embedded::guests_folder(workspace.options)?.holds(&self.id))
    }

    /// The way to its guest, which lasts as long as the sandbox.
    pub(crate) async fn reach(&self, workspace: &Workspace<'_>) -> Result<(Sandbox, Host)> {
        let is_here = self.boots(workspace)? || self.location.is_sandbox();
        if is_here {
            // After a kill, this may be what first boots it.
            let sandbox = embedded::start(workspace.options, None).await?;
            if let (Some(host), true) = (sandbox.host().cloned(), self.boots(workspace)?) {
                return Ok((sandbox, host));
            }
        }
        let hint = if is_here {
            "make the stack with `--guests boot`"
        } else {
            "on a real cloud, use `ssh`"
        };
        let message = format!("`{}` is no guest that the sandbox boots", self.record.address);
        Err(Refusal::new(message).hint(hint.to_owned()))
    }
}
