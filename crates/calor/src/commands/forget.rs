use anyhow::Result;
use calor_engine::Role;
use clap::Args;
use serde_json::json;

use crate::render::table::table;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, questions, render};

#[derive(Args)]
pub(crate) struct Forget {
    /// The stack
    name: String,

    /// The resource, nested stack or group
    #[arg(required_unless_present = "all")]
    address: Option<String>,

    /// Forget the whole stack and its history
    #[arg(long, conflicts_with = "address")]
    all: bool,

    /// Do not ask before forgetting a whole stack
    #[arg(short, long)]
    yes: bool,
}

impl Forget {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (store, name) = (&workspace.store, &self.name);
        let (location, _) = workspace.existing(name).await?;
        let lease = workspace.lock(&location, "forget").await?;
        let mut records = match self.address.as_deref() {
            Some(address) => {
                calor_engine::forget(store, &*lease, &location.key, &address.into()).await?
            }
            None => {
                if !self.yes {
                    questions::confirm(&format!("Forget stack `{name}` in {location}?"))?;
                }
                calor_engine::forget_stack(store, &*lease, &location.key).await?
            }
        };
        records.retain(|record| record.role != Role::Module);
        let forgotten = render::count(records.len(), "resource");
        terminal::say(PLAIN, format_args!("Forgot {forgotten}. Nothing in the cloud was changed."));
        if workspace.options.wants_json() {
            let listed = records.iter().map(|record| {
                json!({"address": record.address, "type": record.type_name, "physical_id": record.physical_id})
            });
            terminal::print_json(&json!({"name": name, "resources": listed.collect::<Vec<_>>()}))?;
        } else {
            let rows = records.iter().map(|record| {
                let id = record.physical_id.as_deref().unwrap_or_default();
                [record.address.as_str(), &record.type_name, id]
                    .map(|cell| (PLAIN, cell.to_owned()))
            });
            table(["ADDRESS", "TYPE", "PHYSICAL ID"], rows).print()?;
        }
        Ok(Exit::Success)
    }
}
