//! What a stack's pages share: its status, the first cause of its failure, and the tabs.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use calor_api::Contents;
use calor_engine::{Event, Phase, StackRecord};
use jiff::Timestamp;

use super::panel::Panel;
use super::words::{moment, seconds};
use crate::Result;
use crate::context::PageContext;
use crate::query::link;
use crate::stack::history::{self, Operation};
use crate::stack::state::{Badge, State, Tally};
use crate::stack::tree::{Node, Tree};

const TABS: [(&str, &str); 6] = [
    ("Graph", ""),
    ("Timeline", "/timeline"),
    ("Resources", "/resources"),
    ("Events", "/events"),
    ("Outputs", "/outputs"),
    ("Drift", "/drift"),
];

/// A stack as it is now.
pub(super) struct StackView {
    pub context: PageContext,
    pub stack: StackRecord,
    pub contents: Contents,
    pub tree: Tree,
    pub events: Vec<Event>,
    is_interrupted: bool,
}

pub(super) struct Head {
    pub name: String,
    pub url: String,
    pub badge: Badge,
    pub description: String,
    pub facts: Vec<String>,
    pub tally: Tally,
    pub failure: Option<Failure>,
    pub tabs: Vec<Link>,
    pub panel: Option<Panel>,
    pub is_deleted: bool,
    /// Empty while the page changes by the moment.
    pub version: String,
}

pub(super) struct Failure {
    pub title: &'static str,
    pub resource: Option<Link>,
    pub reason: String,
    pub others: usize,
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
        let stack = context.stack().await?;
        if !context.seen.is_empty() && context.seen == version(&stack) {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        let engine = context.backend.engine();
        let is_interrupted = context.backend.is_interrupted(&stack).await?;
        let contents = Contents::read(&engine, &stack).await?;
        let events = engine.store.events(stack.id, 0, usize::MAX).await?;
        // A large page must not hold up the operations that share this process.
        let drawn = tokio::task::spawn_blocking(move || {
            let tree = Tree::new(&contents, is_interrupted);
            draw(&Self { context, stack, contents, tree, events, is_interrupted })
        });
        drawn.await.map_err(|error| crate::ApiError::internal(&error))?
    }

    pub(super) fn operations(&self) -> Vec<Operation<'_>> {
        let is_running = self.stack.status.phase == Phase::InProgress && !self.is_interrupted;
        history::operations(&self.events, is_running.then(Timestamp::now))
    }

    /// The nested template or group that the page is about.
    pub(super) fn scope(&self) -> Option<&Node> {
        self.tree.find(self.context.query.get("in")).filter(|node| node.is_module)
    }

    /// The way from the top of the stack to the scope. `enter` links to an address.
    pub(super) fn trail(&self, enter: impl Fn(&str) -> String) -> Vec<Link> {
        let inner = self.tree.lineage(self.scope());
        let mut trail: Vec<_> =
            inner.map(|at| Link::new(&at.entry.name, enter(at.address()))).collect();
        trail.push(Link::new(&self.stack.key.name, enter("")));
        trail.reverse();
        trail
    }

    pub(super) fn head(&self, tab: &str) -> Head {
        let (stack, operations) = (&self.stack, self.operations());
        let url = self.context.frame.stack_url(&stack.id);
        let mut facts =
            vec![self.context.backend.place(stack), format!("revision {}", stack.revision)];
        if let Some(last) = operations.last() {
            let length = seconds(last.length().as_secs_f64());
            facts.push(moment(last.start));
            facts.push(format!("{} {length}", if last.is_running { "running" } else { "took" }));
        }
        let tabs = TABS.map(|(name, path)| Link {
            is_current: name == tab,
            ..Link::new(name, format!("{url}{path}"))
        });
        Head {
            name: stack.key.name.clone(),
            badge: Badge::of_stack(stack, self.is_interrupted),
            description: stack.description.clone().unwrap_or_default(),
            tally: self.tree.tally(),
            failure: self.failure(&operations, &url),
            tabs: tabs.into(),
            panel: Panel::new(self),
            is_deleted: stack.is_deleted(),
            version: version(stack),
            facts,
            url,
        }
    }

    fn failure(&self, operations: &[Operation], url: &str) -> Option<Failure> {
        let Some(cause) = history::first_cause(operations, &self.tree) else {
            let reason = "Its process ended in the middle of an operation. `calor up` goes on from \
                          there; `calor down` deletes the whole stack, with its data.";
            let (title, reason) = ("Interrupted", reason.to_owned());
            return self.is_interrupted.then_some(Failure {
                title,
                resource: None,
                reason,
                others: 0,
            });
        };
        let locate = |address| {
            let outer = self.tree.lineage(self.tree.find(address)).nth(1).map_or("", Node::address);
            Link::new(address, format!("{url}{}", link(&[("in", outer), ("resource", address)])))
        };
        Some(Failure {
            title: if cause.address.is_some() { "First cause" } else { "Failed" },
            resource: cause.address.map(locate),
            reason: cause.reason.to_owned(),
            others: self.tree.tally().count(State::Failed).saturating_sub(1),
        })
    }
}

/// Every change to a stack at rest moves its serial.
fn version(stack: &StackRecord) -> String {
    match stack.status.phase {
        Phase::InProgress => String::new(),
        _ => format!("{}-{}", stack.serial, stack.status),
    }
}
