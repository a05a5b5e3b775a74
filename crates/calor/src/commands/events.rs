use std::time::Duration;

use anyhow::Result;
use calor_engine::{Event, StackRecord, Store};
use calor_report::timeline;
use clap::Args;
use serde_json::{Value as Json, json};

use crate::Exit;
use crate::render::{self, table};
use crate::terminal::{self, BOLD, PLAIN, Text};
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

    /// Print the chain of resources that decided how long the last operation took
    #[arg(long, conflicts_with_all = ["follow", "resource"])]
    critical_path: bool,
}

impl Events {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let store = &workspace.store;
        let (location, stack) = workspace.existing(&self.name).await?;
        if self.critical_path {
            return print_critical_path(workspace, stack).await.map(|()| Exit::Success);
        }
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

async fn print_critical_path(workspace: &Workspace<'_>, stack: StackRecord) -> Result<()> {
    let events = workspace.store.events(stack.id, 0, usize::MAX).await?;
    let is_running = workspace.observe(stack).await?.holder.is_some();
    let run = timeline::runs(&events, is_running.then(jiff::Timestamp::now)).pop();
    let spans = run.as_ref().map(timeline::Run::spans).unwrap_or_default();
    let path = timeline::critical_path(&spans);
    let steps = path.iter().map(|place| &spans[*place]);
    if workspace.options.wants_json() {
        let steps = steps.map(|span| {
            json!({
                "address": span.address(),
                "status": span.outcome.status,
                "began_seconds": span.start.as_secs_f64(),
                "took_seconds": span.length().as_secs_f64(),
            })
        });
        return terminal::print_json(&steps.collect::<Vec<_>>());
    }
    let Some(verdict) = run.and_then(|run| run.verdict(&spans, &path)) else {
        terminal::say(PLAIN, "The last operation touched no resource");
        return Ok(());
    };
    let rows = steps.map(|span| {
        let status = span.outcome.status;
        [
            (BOLD, span.address().to_owned()),
            (render::status_style(status), status.to_string()),
            (PLAIN, timeline::lapse(span.start)),
            (PLAIN, timeline::lapse(span.length())),
        ]
    });
    table::table(["RESOURCE", "STATUS", "BEGAN", "TOOK"], rows).print()?;
    terminal::say(PLAIN, verdict);
    Ok(())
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
