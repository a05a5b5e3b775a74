mod heat;

use anyhow::Result;
use calor_engine::{Control, Store};
use calor_model::Address;
use clap::{ArgGroup, Args};
use serde_json::json;

use self::heat::HeatOptions;
use crate::source::SourceOptions;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
#[command(group = ArgGroup::new("heat").multiple(true).conflicts_with_all(NOT_FROM_HEAT))]
pub(crate) struct Import {
    /// The stack
    #[arg(value_parser = super::new_stack_name, required_unless_present = "heat")]
    name: Option<String>,

    /// The resource in the template that it becomes
    #[arg(required_unless_present = "heat")]
    address: Option<String>,

    /// Its id or its name in the cloud
    #[arg(required_unless_present = "heat")]
    id: Option<String>,

    #[command(flatten)]
    source: SourceOptions,

    #[command(flatten)]
    heat: HeatOptions,
}

const NOT_FROM_HEAT: [&str; 5] = ["name", "template", "environments", "secrets", "secret_files"];

impl Import {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let Self { name: Some(name), address: Some(address), id: Some(id), source, .. } = &self
        else {
            return self.heat.run(workspace, &self.source).await;
        };
        let address = Address::from(address.as_str());
        let location = match source.template {
            Some(_) => workspace.location(name, source).await?,
            None => workspace.existing(name).await?.0,
        };
        let lease = workspace.lock(&location, "import").await?;
        let stack = workspace.store.stack(&location.key).await?;
        match &stack {
            Some(stack) => workspace.require_key(stack).await?,
            None => workspace.store.require_key().await?,
        }
        let (goal, compiler) = super::goal::read(workspace, source, stack.as_ref(), true).await?;
        let connected = workspace.connect(&location, compiler).await?;
        let location = connected.name(location).await;
        let control =
            Control { settings: Some(location.settings(stack.as_ref())?), ..Control::default() };
        let differences =
            connected.engine.import(&*lease, &location.key, goal, (&address, id), &control).await?;

        terminal::say(
            PLAIN,
            format_args!("Imported `{id}` as `{address}` of stack `{name}` in {location}"),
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
