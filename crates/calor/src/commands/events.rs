use std::time::Duration;

use anyhow::Result;
use calor_engine::{Event, Store};
use clap::Args;
use serde_json::{Value as Json, json};

use crate::Exit;
use crate::render::{self, table};
use crate::terminal::{self, PLAIN, Text};
use crate::workspace::Workspace;

const PAGE: usize = 5000;
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Events {
    /// The stack
    name: String,

    /// Go on printing until the running operation ends
    #[arg(long)]
    follow: bool,

    /// Print only the events of this resource and those inside it
    #[arg(long, value_name = "ADDRESS")]
    resource: Option<String>,
}

impl Events {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let store = &workspace.store;
        let (location, stack) = workspace.existing(&self.name).await?;
        let (mut after, mut width, mut listed) = (0, 0, Vec::new());
        while !terminal::is_stdout_closed() {
            // Asked first, so that the holder's last events are read after it has gone.
            let is_running = self.follow && store.holder(&location.key).await?.is_some();
            let mut events = store.events(stack.id, after, PAGE).await?;
            let is_last_page = events.len() < PAGE;
            after = events.last().map_or(after, |event| event.sequence);
            events.retain(|event| self.wants(event));
            if workspace.options.wants_json() {
                listed.extend(events.iter().map(as_json));
            } else {
                let subjects =
                    events.iter().filter_map(|event| Some(event.address.as_ref()?.as_str()));
                width = table::column_width(subjects.chain([&*self.name])).max(width);
                let mut text = Text::default();
                events
                    .iter()
                    .for_each(|event| render::stack::event(&mut text, &self.name, event, width));
                text.print()?;
            }
            match (is_last_page, is_running) {
                (false, _) => {}
                (true, true) => tokio::time::sleep(INTERVAL).await,
                (true, false) => break,
            }
        }
        if workspace.options.wants_json() {
            terminal::print_json(&listed)?;
        }
        match store.stack(&location.key).await? {
            None => terminal::say(PLAIN, format_args!("Stack `{}` is deleted", self.name)),
            Some(stack) => {
                let observed = workspace.observe(stack).await?;
                if observed.is_interrupted() {
                    let next = render::next_step(&observed.stack);
                    terminal::say(PLAIN, format_args!("The operation was interrupted. {next}"));
                }
            }
        }
        Ok(Exit::Success)
    }

    fn wants(&self, event: &Event) -> bool {
        let Some(wanted) = self.resource.as_deref().map(calor_model::Address::from) else {
            return true;
        };
        event.address.as_ref().is_some_and(|address| wanted.contains(address))
    }
}

fn as_json(event: &Event) -> Json {
    json!({
        "sequence": event.sequence,
        "time": event.time,
        "address": event.address,
        "type": event.type_name,
        "physical_id": event.physical_id,
        "status": event.status,
        "reason": event.reason,
    })
}
