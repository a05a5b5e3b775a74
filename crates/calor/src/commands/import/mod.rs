use anyhow::Result;
use calor_engine::{Control, Store};
use calor_model::Address;
use clap::Args;
use serde_json::json;

use crate::source::SourceOptions;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct Import {
    /// The stack
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// The resource in the template that it becomes
    address: String,

    /// Its id in the cloud
    id: String,

    #[command(flatten)]
    source: SourceOptions,
}

impl Import {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let Self { name, id, source, .. } = &self;
        let address = Address::from(self.address.as_str());
        let place = match source.template {
            Some(_) => workspace.place(name, source).await?,
            None => workspace.existing(name).await?.0,
        };
        let lease = workspace.lock(&place, "import").await?;
        let stack = workspace.store.stack(&place.key).await?;
        if let Some(stack) = &stack {
            workspace.require_key(stack).await?;
        }
        let (goal, compiler) = super::plan::goal(workspace, source, stack.as_ref()).await?;
        let connected = workspace.connect(&place, compiler).await?;
        let control =
            Control { settings: Some(place.settings(stack.as_ref())?), ..Control::default() };
        let differences =
            connected.engine.import(&*lease, &place.key, goal, (&address, id), &control).await?;

        terminal::say(
            PLAIN,
            format_args!("Imported `{id}` as `{address}` of stack `{name}` in {place}"),
        );
        if !differences.is_empty() {
            let names = render::some_of(&differences);
            terminal::say(
                PLAIN,
                format_args!("`calor up {name}` will make {names} as the template says"),
            );
        }
        if workspace.options.wants_json() {
            let report = json!({"name": name, "address": address, "physical_id": id, "differences": differences});
            terminal::print_json(&report)?;
        }
        Ok(Exit::Success)
    }
}
