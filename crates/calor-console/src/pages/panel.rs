//! One resource, beside any page of its stack. Values are as recorded: no cloud is asked.

use calor_engine::{Event, EventKind, Phase, ResourceRecord};
use calor_model::Value;
use calor_resources::scaling::{Scalable, is_policy};

use super::events::Row;
use super::stack_view::{Link, StackView};
use super::words::Pair;
use crate::actions::Action;
use crate::query::link;
use crate::stack::state::{Badge, State};
use crate::stack::tree::Node;

const LOGS: [(&str, &str); 2] = [("deploy_stderr", "stderr"), ("deploy_stdout", "stdout")];
/// Parts of the names of the types whose notes are what a script has printed.
const RUNNERS: [&str; 2] = ["Deployment", "Calor::Operation"];
const MOST_EVENTS: usize = 100;
const MOST_NEIGHBOURS: usize = 30;

pub(super) struct Panel {
    pub address: String,
    pub type_name: String,
    pub badge: Badge,
    pub reason: String,
    pub physical_id: String,
    pub is_protected: bool,
    pub actions: Vec<Link>,
    pub logs: Vec<Pair>,
    pub sections: Vec<(&'static str, Vec<Pair>)>,
    pub neighbours: Vec<Neighbours>,
    pub events: Vec<Row>,
    /// Where the rest are, if there are more.
    pub all_events: Option<String>,
    pub close: String,
}

pub(super) struct Neighbours {
    pub title: &'static str,
    pub links: Vec<(State, Link)>,
    pub more: usize,
}

impl Panel {
    pub(super) fn new(stack_view: &StackView) -> Option<Self> {
        let query = &stack_view.context.query;
        let address = Some(query.get("resource")).filter(|address| !address.is_empty())?;
        let is_own =
            |event: &&Event| event.address.as_ref().is_some_and(|at| at.as_str() == address);
        let events: Vec<_> = stack_view.reading.events.iter().rev().filter(is_own).collect();
        let url = stack_view.url();
        // What has been deleted, or rolled back, still has its events.
        let last = events.first();
        let mut panel = Self {
            address: address.to_owned(),
            type_name: last.and_then(|last| last.type_name.as_deref()).unwrap_or_default().into(),
            badge: Badge { state: State::Waiting, text: "Not in the stack".to_owned() },
            reason: String::new(),
            physical_id: String::new(),
            is_protected: false,
            actions: Vec::new(),
            logs: Vec::new(),
            sections: Vec::new(),
            neighbours: Vec::new(),
            events: events.iter().take(MOST_EVENTS).map(|event| Row::new(query, event)).collect(),
            all_events: (events.len() > MOST_EVENTS)
                .then(|| format!("{url}/events{}", link(&[("q", address)]))),
            close: query.showing(""),
        };
        if let Some(node) = stack_view.tree().find(address) {
            panel.describe(stack_view, node);
            let is_running = node.badge.state == State::Working;
            let runs_scripts =
                |it: &&ResourceRecord| RUNNERS.iter().any(|name| it.implementation.contains(name));
            if node.entry.record.as_deref().filter(runs_scripts).is_some()
                && (is_running || panel.logs.is_empty())
            {
                // What is recorded is of the run before.
                panel.logs = Vec::from_iter(output(&events));
            }
        }
        Some(panel)
    }

    fn describe(&mut self, stack_view: &StackView, node: &Node) {
        let entry = &node.entry;
        self.type_name = entry.type_name.to_string();
        self.badge = Badge { state: node.badge.state, text: node.badge.text.clone() };
        self.reason = entry.reason.clone();
        self.physical_id = entry.shown_id().to_owned();

        let record = entry.record.as_deref();
        self.is_protected = record.is_some_and(|record| {
            let directives = stack_view.stack.directives.as_ref();
            record.protected || directives.is_some_and(|it| it.protects(&record.address))
        });
        if let Some(record) = record.filter(|_| stack_view.context.frame.may_change()) {
            self.actions = actions(stack_view, record);
        }
        let mut attributes = record.map(calor_report::attributes).unwrap_or_default();
        for (attribute, name) in LOGS {
            let log = attributes.get(attribute).filter(|log| !log.is_null());
            self.logs.extend(log.map(|log| Pair::log(name, log)));
            attributes = attributes.without(attribute);
        }
        let outlined =
            stack_view.reading.contents.outline_of(&entry.address).map(|found| &found.properties);
        let applied = record.filter(|record| !record.properties.is_null());
        let properties = applied.map(as_written).or(outlined.map(readable)).unwrap_or_default();
        self.sections = vec![
            ("Properties", Pair::all(&properties)),
            ("Attributes", Pair::all(&attributes)),
            ("Metadata", record.map(|record| Pair::all(&record.metadata)).unwrap_or_default()),
        ];
        self.sections.retain(|(_, pairs)| !pairs.is_empty());

        let tree = stack_view.tree();
        let siblings =
            tree.inside(tree.lineage(Some(node)).nth(1)).iter().map(|at| &tree.nodes[*at]);
        let needs_it = |other: &&Node| {
            other.requires.iter().any(|place| std::ptr::eq(&tree.nodes[*place], node))
        };
        let lists: [(_, Vec<_>); 2] = [
            ("Depends on", node.requires.iter().map(|place| &tree.nodes[*place]).collect()),
            ("Needed by", siblings.filter(needs_it).collect()),
        ];
        for (title, nodes) in lists.into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
            let links = nodes.iter().take(MOST_NEIGHBOURS).map(|other| {
                let url = stack_view.context.query.showing(other.address());
                (other.badge.state, Link::new(&other.entry.name, url))
            });
            let more = nodes.len().saturating_sub(MOST_NEIGHBOURS);
            self.neighbours.push(Neighbours { title, links: links.collect(), more });
        }
    }
}

fn actions(stack_view: &StackView, record: &ResourceRecord) -> Vec<Link> {
    let (stack, url, address) = (&stack_view.stack, stack_view.url(), record.address.as_str());
    let to = |action: Action| action.url(&url, &[("resource", address)]);
    let is_at_rest = !stack_view.is_held && stack.unfinished().is_none();
    let has_size =
        Scalable::find(stack, std::slice::from_ref(record), &record.address, &[]).is_ok();
    let has_log = calor_resources::is_nova_server(record) && record.physical_id.is_some();
    let offered = [
        (stack_view.takes_signal || is_policy(record), "Signal", to(Action::Signal)),
        (has_log, "Its log", format!("{url}/log{}", link(&[("server", address)]))),
        (has_size, "Scale", to(Action::Scale)),
        (is_at_rest, "Replace", to(Action::Replace)),
    ];
    offered.into_iter().filter(|it| it.0).map(|(_, text, url)| Link::new(text, url)).collect()
}

/// The notes of the resource's last run. `events` are its own, latest first.
fn output(events: &[&Event]) -> Option<Pair> {
    let begins =
        |event: &Event| event.kind == EventKind::Status && event.status.phase == Phase::InProgress;
    let run = events.iter().take_while(|event| !begins(event));
    let mut lines: Vec<_> =
        run.filter(|it| it.kind == EventKind::Note).map(|it| it.reason.as_str()).collect();
    lines.reverse();
    (!lines.is_empty()).then(|| Pair::log("output", &lines.join("\n").into()))
}

/// With the names that were resolved to ids: a flavor's id says little.
fn as_written(record: &ResourceRecord) -> Value {
    let names = record.unresolved.entries().iter();
    names
        .fold(record.properties.clone(), |all, (name, value)| all.with(name.clone(), value.clone()))
}

/// With words in place of what is not known yet.
fn readable(value: &Value) -> Value {
    match value {
        _ if value.is_known() || value.is_secret() => value.clone(),
        _ if value.is_unknown() => "(not known yet)".into(),
        _ => value.map_children(readable),
    }
}
