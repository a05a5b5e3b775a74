//! What a stack's pages share: its status, what needs attention, what can be done, and the tabs.

use std::sync::Arc;

use axum::response::Response;
use calor_engine::{EventKind, Phase, StackRecord};
use calor_report::timeline::{self, Run, lapse};
use jiff::Timestamp;

use super::panel::Panel;
use super::words::moment;
use crate::Result;
use crate::actions::{Action, inbox};
use crate::context::PageContext;
use crate::query::link;
use crate::stack::cause::first_cause;
use crate::stack::reading::{Reading, version};
use crate::stack::state::{Badge, State, Tally};
use crate::stack::tree::{Node, Tree};

const MOST_PAUSES: usize = 10;

const TABS: [(&str, &str); 7] = [
    ("Graph", ""),
    ("Timeline", "/timeline"),
    ("Resources", "/resources"),
    ("Events", "/events"),
    ("Outputs", "/outputs"),
    ("Drift", "/drift"),
    ("History", "/history"),
];

/// A stack as it is now.
pub(super) struct StackView {
    pub context: PageContext,
    pub stack: StackRecord,
    pub reading: Arc<Reading>,
    /// The resource that is open beside the page is waiting for a signal.
    pub takes_signal: bool,
    /// Some process is at work on it.
    pub is_held: bool,
    is_interrupted: bool,
}

pub(super) struct Head {
    pub name: String,
    pub url: String,
    pub badge: Badge,
    pub description: String,
    pub facts: Vec<String>,
    pub tally: Tally,
    pub notices: Vec<Notice>,
    pub actions: Vec<Link>,
    pub tabs: Vec<Link>,
    pub panel: Option<Panel>,
    /// Empty while the page changes by the moment.
    pub version: String,
}

pub(super) struct Notice {
    pub state: State,
    pub title: &'static str,
    pub resource: Option<Link>,
    pub reason: String,
    /// How many more have failed.
    pub others: usize,
    pub action: Option<Link>,
}

#[derive(Default)]
pub(super) struct Link {
    pub text: String,
    pub url: String,
    pub is_current: bool,
}

impl Link {
    pub(super) fn new(text: &str, url: String) -> Self {
        Self { text: text.to_owned(), url, is_current: false }
    }
}

impl StackView {
    /// Draws a page of the stack, unless the browser has it already.
    pub(super) async fn answer(
        context: PageContext,
        draw: impl FnOnce(&Self) -> Result<Response> + Send + 'static,
    ) -> Result<Response> {
        if context.is_current().await? {
            return Ok(super::unchanged());
        }
        let (stack, engine) = (context.stack().await?, context.backend.engine());
        let is_held = engine.store.holder(&stack.key).await?.is_some();
        let is_interrupted = context.backend.is_interrupted(&stack).await?;
        let version = version(&stack, is_held);
        let reading = context.readings.of(&engine, &stack, &version, is_interrupted).await?;
        let open = reading.tree.find(context.query.get("resource"));
        let takes_signal = match open.and_then(|node| node.entry.record.as_deref()) {
            Some(record) => inbox(&engine, &stack, record).await?.is_some(),
            None => false,
        };
        let stack_view = Self { context, stack, reading, takes_signal, is_held, is_interrupted };
        // A large page must not hold up the operations that share this process.
        let drawn = tokio::task::spawn_blocking(move || draw(&stack_view));
        drawn.await.map_err(|error| crate::ApiError::internal(&error))?
    }

    pub(super) fn tree(&self) -> &Tree {
        &self.reading.tree
    }

    pub(super) fn url(&self) -> String {
        self.context.frame.stack_url(&self.stack.id)
    }

    pub(super) fn runs(&self) -> Vec<Run<'_>> {
        let is_running = self.stack.status.phase == Phase::InProgress && !self.is_interrupted;
        timeline::runs(&self.reading.events, is_running.then(Timestamp::now))
    }

    /// The nested template or group that the page is about.
    pub(super) fn scope(&self) -> Option<&Node> {
        self.tree().find(self.context.query.get("in")).filter(|node| node.is_module)
    }

    /// The way from the top of the stack to the scope. `enter` links to an address.
    pub(super) fn trail(&self, enter: impl Fn(&str) -> String) -> Vec<Link> {
        let inner = self.tree().lineage(self.scope());
        let mut trail: Vec<_> =
            inner.map(|at| Link::new(&at.entry.name, enter(at.address()))).collect();
        trail.push(Link::new(&self.stack.key.name, enter("")));
        trail.reverse();
        trail
    }

    pub(super) fn head(&self, tab: &str) -> Head {
        let (stack, runs, url) = (&self.stack, self.runs(), self.url());
        let mut facts =
            vec![self.context.backend.place(stack), format!("revision {}", stack.revision)];
        if stack.directives.as_ref().is_some_and(|directives| directives.protects_all()) {
            facts.push("protected".to_owned());
        }
        if let Some(last) = runs.last() {
            let verb = if last.is_running { "running" } else { "took" };
            facts.extend([moment(last.start), format!("{verb} {}", lapse(last.length()))]);
        }
        let tabs = TABS.map(|(name, path)| Link {
            is_current: name == tab,
            ..Link::new(name, format!("{url}{path}"))
        });
        Head {
            name: stack.key.name.clone(),
            badge: Badge::of_stack(stack, self.is_interrupted),
            description: stack.description.clone().unwrap_or_default(),
            tally: self.tree().tally(),
            notices: self.trouble(&runs).into_iter().chain(self.pauses()).collect(),
            actions: self.actions(),
            tabs: tabs.into(),
            panel: Panel::new(self),
            version: version(stack, self.is_held),
            facts,
            url,
        }
    }

    /// Those that suit the stack as it is, and the user.
    fn actions(&self) -> Vec<Link> {
        let (stack, url) = (&self.stack, self.url());
        if !self.context.frame.may_change() || stack.is_deleted() {
            return Vec::new();
        }
        let is_running = self.is_held || stack.unfinished().is_some();
        let is_short =
            stack.status.phase == Phase::Failed || self.is_interrupted || stack.is_partial;
        let can_resume = match stack.status.action {
            calor_engine::Action::Delete => false,
            calor_engine::Action::Suspend => !is_running,
            _ => is_short && !self.is_held,
        };
        let runs_scripts = self.context.backend.errands().is_some();
        let has_nodes = self.reading.is_blueprint && runs_scripts && !is_running;
        let offered = [
            (is_running, "Cancel", Action::Cancel.url(&url, &[])),
            (can_resume, "Resume", Action::Resume.url(&url, &[])),
            (has_nodes, "Run an operation", Action::Run.url(&url, &[])),
            (has_nodes, "Scale", Action::Scale.url(&url, &[])),
            (runs_scripts || !self.reading.is_blueprint, "Plan a change", format!("{url}/update")),
            (true, "Delete", Action::Delete.url(&url, &[])),
        ];
        offered.into_iter().filter(|it| it.0).map(|(_, text, url)| Link::new(text, url)).collect()
    }

    /// Why the stack is not as it was asked to be, or is no more.
    fn trouble(&self, runs: &[Run]) -> Option<Notice> {
        if self.stack.is_deleted() {
            let time = moment(self.stack.updated_at.unwrap_or(self.stack.created_at));
            let reason =
                format!("This stack was deleted at {time}. Its events and history are kept.");
            return Some(Notice::new(State::Waiting, "Deleted", reason));
        }
        let Some(cause) = first_cause(runs, self.tree()) else {
            let reason = "Its process ended in the middle of an operation. It can be resumed, \
                          cancelled or deleted.";
            return self
                .is_interrupted
                .then(|| Notice::new(State::Stopped, "Interrupted", reason.to_owned()));
        };
        let (state, title) = match (&cause.address, cause.kind) {
            (Some(_), _) => (State::Failed, "First cause"),
            (None, EventKind::Stopped | EventKind::Cancelled) => (State::Stopped, "Cancelled"),
            (None, _) => (State::Failed, "Failed"),
        };
        Some(Notice {
            resource: cause.address.as_ref().map(|address| self.locate(address.as_str())),
            others: self.tree().tally().count(State::Failed).saturating_sub(1),
            ..Notice::new(state, title, cause.reason.clone())
        })
    }

    fn pauses(&self) -> impl Iterator<Item = Notice> {
        let operation = self.stack.unfinished().filter(|_| !self.is_interrupted);
        let paused = operation.into_iter().flat_map(|operation| &operation.paused);
        paused.take(MOST_PAUSES).map(|(address, hook)| Notice {
            resource: Some(self.locate(address.as_str())),
            action: self.context.frame.may_change().then(|| {
                let url = Action::ClearHook.url(&self.url(), &[("resource", address.as_str())]);
                Link::new("Clear the hook", url)
            }),
            ..Notice::new(
                State::Working,
                "Paused",
                format!("It waits at its {} hook.", hook.name()),
            )
        })
    }

    /// A link to the resource, open beside its level of the graph.
    fn locate(&self, address: &str) -> Link {
        let tree = self.tree();
        let outer = tree.lineage(tree.find(address)).nth(1).map_or("", Node::address);
        Link::new(address, self.url() + &link(&[("in", outer), ("resource", address)]))
    }
}

impl Notice {
    fn new(state: State, title: &'static str, reason: String) -> Self {
        Self { state, title, resource: None, reason, others: 0, action: None }
    }
}
