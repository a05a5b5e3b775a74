use std::collections::BTreeMap;

use anyhow::Result;
use calor_engine::{Phase, ResourceRecord, Role};
use calor_model::{Address, Hook, Value};
use clap::Args;
use serde_json::json;

use crate::Exit;
use crate::cloud::StackLocation;
use crate::options::Options;
use crate::refusal::no_resource;
use crate::render::table::table;
use crate::render::{self, Plain, outputs};
use crate::terminal::{self, BOLD, DIM, PLAIN, RED, Style, Text, YELLOW};
use crate::workspace::{Observed, Workspace, paused};

#[derive(Args)]
pub(crate) struct Show {
    /// The stack
    name: String,

    /// Show this resource's properties and attributes instead
    address: Option<String>,
}

impl Show {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let options = workspace.options;
        let (location, stack) = workspace.existing(&self.name).await?;
        let observed = workspace.observe(stack).await?;
        let stack = &observed.stack;
        if options.show_secrets {
            workspace.require_key(stack).await?;
        }
        let mut records = render::stack::records(&workspace.store, stack).await?;
        let paused = match observed.holder {
            Some(_) => paused(stack),
            None => BTreeMap::new(),
        };
        options.mask_ids(&mut records);
        if let Some(address) = &self.address {
            show_resource(&records, address, options)?;
        } else if options.wants_json() {
            let document = Value::from(render::stack::json(&observed))
                .with("parameters", outputs::shown(&stack.parameters, options))
                .with("outputs", outputs::json(stack, options).0)
                .with("hooks", serde_json::to_value(&paused)?)
                .with("resources", Value::list(records.iter().map(summary)));
            terminal::print_json(&Plain(document))?;
        } else {
            overview(&location, &observed, &paused).append(&resources(&records)).print()?;
        }
        Ok(Exit::Success)
    }
}

fn overview(
    location: &StackLocation,
    observed: &Observed,
    paused: &BTreeMap<Address, Hook>,
) -> Text {
    let stack = &observed.stack;
    let mut text = Text::default();
    text.add(BOLD, format_args!("Stack `{}`", stack.key.name));
    text.plain(format_args!(" in {location}")).end().end();
    let mut field = |label: &str, (style, value): (Style, String)| {
        text.add(DIM, format_args!("{label:10}")).add(style, value).end();
    };
    field("Status", render::stack::status(observed));
    if !stack.reason.is_empty() {
        field("Reason", (PLAIN, stack.reason.clone()));
    }
    if let Some(holder) = &observed.holder {
        field("Held by", (PLAIN, holder.clone()));
    } else if !stack.status.is_complete() || stack.is_partial {
        field("Next", (PLAIN, render::next_step(stack)));
    }
    for (address, hook) in paused {
        field("Paused", (YELLOW, format!("`{address}`, at its {} hook", hook.name())));
    }
    field("Revision", (PLAIN, stack.revision.to_string()));
    field("Created", (PLAIN, render::time(stack.created_at)));
    if let Some(time) = stack.updated_at {
        field("Updated", (PLAIN, render::time(time)));
    }
    text.end();
    text
}

fn resources(records: &[ResourceRecord]) -> Text {
    let rows = records.iter().map(|record| {
        let remark = match record {
            ResourceRecord { left_over: true, .. } => " (left over)",
            ResourceRecord { superseded: true, .. } => " (replaced)",
            _ => "",
        };
        let is_shown = record.role == Role::Module || records.len() == 1;
        let place = (is_shown && !record.place.is_own()).then(|| format!(" (in {})", record.place));
        [
            (PLAIN, format!("{}{remark}{}", record.address, place.unwrap_or_default())),
            (PLAIN, record.type_name.to_string()),
            (render::status_style(record.status), record.status.to_string()),
            (PLAIN, record.physical_id.clone().unwrap_or_default()),
        ]
    });
    let mut text = table(["ADDRESS", "TYPE", "STATUS", "PHYSICAL ID"], rows);
    let has_failed = |record: &&ResourceRecord| {
        record.status.phase == Phase::Failed && record.role == Role::Resource && !record.interrupted
    };
    for record in records.iter().filter(has_failed) {
        text.end()
            .add(RED, format_args!("`{}` failed: ", record.address))
            .plain(&record.reason)
            .end();
    }
    text
}

fn summary(record: &ResourceRecord) -> Value {
    let mut summary = Value::from(json!({
        "address": record.address,
        "type": record.type_name,
        "status": record.status,
        "physical_id": record.physical_id,
        "reason": record.reason,
        "nested": record.role == Role::Module,
        "superseded": record.superseded,
    }));
    if !record.place.region.is_null() {
        summary = summary.with("region", record.place.region.masked());
    }
    match &record.place.account {
        Some(it) => summary.with("cloud", it.cloud.as_str()).with("project_id", &*it.project_id),
        None => summary,
    }
}

fn show_resource(records: &[ResourceRecord], address: &str, options: &Options) -> Result<()> {
    let record = records.iter().find(|record| record.address.as_str() == address);
    let record = record.ok_or_else(|| no_resource(address, records))?;
    let sections = [
        ("properties", &record.properties),
        ("metadata", &record.metadata),
        ("attributes", &calor_report::attributes(record)),
    ];
    let runtime = record.shared().get("values").map(|values| ("runtime_properties", values));
    // The keys of a map that is secret as a whole are secret too, so it is masked as one value.
    let sections = sections.into_iter().chain(runtime).map(|(name, map)| match map.is_null() {
        true => (name, Value::empty_map()),
        false => (name, outputs::shown(map, options)),
    });
    let sections: Vec<_> = sections.collect();
    if options.wants_json() {
        let document =
            sections.into_iter().fold(summary(record), |all, (name, map)| all.with(name, map));
        return terminal::print_json(&Plain(document));
    }
    let mut text = resources(std::slice::from_ref(record));
    for (name, map) in sections.iter().filter(|(_, map)| *map != Value::empty_map()) {
        text.end().add(DIM, name.to_uppercase().replace('_', " ")).end();
        match map.as_str() {
            Some(mask) => text.plain(mask).end(),
            None => text.append(&outputs::entries(map)),
        };
    }
    text.print()
}
