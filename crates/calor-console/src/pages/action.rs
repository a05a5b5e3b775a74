//! One action on a stack: its options, what it would do, and, once that is accepted, the doing.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use calor_engine::guest::{Delivery, Endpoint, Sender, Signal};
use calor_engine::{Message, OnFailure, ResourceRecord, StackRecord, TypeKind};
use calor_model::{Address, Hook, Program};

use super::changes::Changes;
use super::review::{self, Input, Review, some_of};
use super::stack_view::Link;
use super::{Frame, no_page, render};
use crate::access::digest;
use crate::actions::{Action, Step};
use crate::context::PageContext;
use crate::query::Query;
use crate::{ApiError, Order, Result};

#[derive(Template)]
#[template(path = "action.html")]
struct Page<'a> {
    frame: &'a Frame,
    name: &'a str,
    url: &'a str,
    title: String,
    about: &'static str,
    options: Vec<Input>,
    note: &'a str,
    problem: Option<&'a ApiError>,
    review: Option<Review<'a>>,
}

struct Asking<'a> {
    context: &'a PageContext,
    stack: StackRecord,
    url: String,
    action: Action,
    /// The form's fields, and then the query's.
    given: Query,
    /// The fingerprint of what is being accepted. No link can give it.
    accepted: String,
}

pub(crate) async fn answer(context: PageContext) -> Result<Response> {
    context.require_member()?;
    let action = Action::at(&context.action).ok_or_else(no_page)?;
    let (stack, form) = (context.stack().await?, Query::parse(&context.body));
    let asking = Asking {
        context: &context,
        url: context.frame.stack_url(&stack.id),
        accepted: form.get("plan").to_owned(),
        given: form.or(&context.query),
        stack,
        action,
    };
    let answered = calor_api::blocking(Box::pin(asking.answer())).await;
    Ok(answered.unwrap_or_else(|error| asking.page("", Some(&error), None)))
}

impl Asking<'_> {
    async fn answer(&self) -> Result<Response> {
        let engine = self.context.backend.engine();
        match self.action.step(&engine, &self.stack, &self.given).await? {
            Step::Ask(note) => Ok(self.page(&note, None, None)),
            Step::Operation(order) => self.operate(*order).await,
            Step::Errand(program) => self.run(*program).await,
            Step::Cancel(then) => self.cancel(then).await,
            Step::Signal(endpoint) => self.signal(&endpoint).await,
            Step::ClearHook(address, hook) => self.clear_hook(address, hook).await,
        }
    }

    async fn operate(&self, order: Order) -> Result<Response> {
        let backend = &*self.context.backend;
        if self.action == Action::Signal {
            backend.admit_signal()?;
        }
        let (plan, full) = (backend.plan(&order).await?, !self.given.get("full").is_empty());
        let mut review = Review::of(backend, &plan, full).await?;
        review.alternative = (!full).then(|| {
            let size = self.given.get("size");
            let fields =
                [("full", "yes"), ("resource", self.given.get("resource")), ("size", size)];
            Link::new("Show everything", self.context.query.with(&fields))
        });
        let start = async { review::start(backend, order, &plan).await.map(drop) };
        Ok(self.offer(review, "", start).await)
    }

    async fn run(&self, program: Program) -> Result<Response> {
        let refusal = || ApiError::bad("the service runs no scripts: use `calor run`");
        let errands = self.context.backend.errands().ok_or_else(refusal)?;
        let runs = errands.list(&self.stack, &program).await?;
        let addresses: Vec<_> = runs.iter().map(|run| run.address.as_str()).collect();
        let review = Review {
            heading: format!("{} to run", calor_report::count(runs.len(), "script")),
            changes: Some(Changes::of_errands(&runs)),
            button: format!("Run {}", self.given.get("operation")),
            fingerprint: digest(&format!("{} {addresses:?}", self.stack.serial)),
            ..Review::default()
        };
        Ok(self.offer(review, "/events", errands.run(&self.stack, program)).await)
    }

    async fn cancel(&self, then: OnFailure) -> Result<Response> {
        let (stack, is_undone) = (&self.stack, then == OnFailure::RollBack);
        let lost = if is_undone { self.lost_in_rollback().await? } else { Vec::new() };
        let lost: Vec<_> = lost.iter().map(Address::as_str).collect();
        let what = stack.unfinished().map_or("run", |_| stack.status.action.name()).to_lowercase();
        let warning = match is_undone {
            true => "A rollback deletes what this update has made, and undoes its changes.",
            false => "What has been made stays, and the stack can be resumed or deleted.",
        };
        let review = Review {
            heading: format!(
                "Stop the {what}{}",
                if is_undone { ", and roll it back" } else { "" }
            ),
            warnings: vec![warning.to_owned()],
            losses: Vec::from_iter(
                lost.first().map(|_| format!("Data is lost with {}", some_of(&lost))),
            ),
            name_to_type: lost.first().map(|_| stack.key.name.clone()),
            button: if is_undone { "Stop and roll back" } else { "Stop" }.to_owned(),
            alternative: is_undone.then(|| {
                Link::new("Stop without a rollback", self.context.query.with(&[("rollback", "no")]))
            }),
            destroys: is_undone,
            fingerprint: digest(&format!("{} {} {is_undone}", stack.serial, stack.status)),
            ..Review::default()
        };
        Ok(self.offer(review, "", self.context.backend.cancel(stack, then)).await)
    }

    /// What the running operation has made that holds data.
    async fn lost_in_rollback(&self) -> Result<Vec<Address>> {
        let engine = self.context.backend.engine();
        let is_lost = |record: &ResourceRecord| {
            self.stack.unfinished().is_some_and(|operation| operation.has_made(record))
                && record.is_ready()
                && matches!(engine.catalog.kind(&record.implementation),
                    Some(TypeKind::Resource(kind)) if kind.loses_data(&record.properties, false))
        };
        let records = engine.store.resources(self.stack.id).await?;
        Ok(records.into_iter().filter(is_lost).map(|record| record.address).collect())
    }

    async fn signal(&self, endpoint: &Endpoint) -> Result<Response> {
        let backend = &self.context.backend;
        backend.admit_signal()?;
        let label =
            "The JSON object that a guest would send. With none, the signal reports success.";
        let review = Review {
            heading: "The signal".to_owned(),
            inputs: vec![self.input("data", label, "lines")],
            button: "Send the signal".to_owned(),
            fingerprint: digest(endpoint.key.as_str()),
            ..Review::default()
        };
        let deliver = async {
            let signal = Signal::parse(Sender::User, self.given.get("data").as_bytes());
            let (signal, signal_store) =
                (signal.map_err(ApiError::bad)?, backend.engine().store.signal_store());
            match signal_store.deliver(&endpoint.key, signal).await? {
                Delivery::Stored => Ok(()),
                _ => Err(ApiError::busy("it has had all the signals that it takes")),
            }
        };
        Ok(self.offer(review, "", deliver).await)
    }

    async fn clear_hook(&self, address: Address, hook: Hook) -> Result<Response> {
        let (backend, stack) = (&self.context.backend, &self.stack);
        backend.admit_signal()?;
        if backend.is_interrupted(stack).await? {
            return Err(ApiError::busy("the operation was interrupted: resume it first"));
        }
        let review = Review {
            heading: format!("It waits at its {} hook", hook.name()),
            button: "Clear the hook".to_owned(),
            fingerprint: digest(&format!("{} {address} {}", stack.serial, hook.name())),
            ..Review::default()
        };
        let (store, message) = (backend.engine().store, Message::ClearHook { address, hook });
        Ok(self.offer(review, "", async { Ok(store.send(&stack.key, message).await?) }).await)
    }

    /// Shows the review. If it has been accepted, does `work` instead and leads to the stack's `tab`.
    async fn offer(
        &self,
        mut review: Review<'_>,
        tab: &str,
        work: impl Future<Output = Result<()>>,
    ) -> Response {
        let options = self.options().into_iter();
        review.inputs.extend(options.map(|option| Input { kind: "hidden", ..option }));
        if self.accepted.is_empty() {
            return self.page("", None, Some(review));
        }
        let done = match review.admit(&self.accepted, self.given.get("confirm")) {
            Ok(()) => work.await,
            refused => refused,
        };
        match done {
            Ok(()) => Redirect::to(&format!("{}{tab}", self.url)).into_response(),
            Err(error) => self.page("", Some(&error), Some(review)),
        }
    }

    fn page(&self, note: &str, problem: Option<&ApiError>, review: Option<Review>) -> Response {
        let (name, resource) = (&self.stack.key.name, self.given.get("resource"));
        let (title, about) = match self.action {
            Action::Cancel => (format!("Cancel the operation on {name}"), ""),
            Action::Delete => {
                (format!("Delete {name}"), "The stack goes, with all that it has made.")
            }
            Action::Resume => (format!("Resume {name}"), "It goes on to what it was heading for."),
            Action::Repair => (
                format!("Repair {name}"),
                "Edits by hand are undone, and what is gone or broken is made again.",
            ),
            Action::Replace => {
                (format!("Replace {resource}"), "It is made again, though nothing has changed.")
            }
            Action::Return => (
                format!("Return {name} to revision {}", self.given.get("revision")),
                "This is an update like any other, to that revision's files and parameters.",
            ),
            Action::Scale => (format!("Scale {name}"), ""),
            Action::Signal => (format!("Signal {resource}"), ""),
            Action::ClearHook => (format!("Let {resource} go on"), ""),
            Action::Run => {
                (format!("Run an operation on {name}"), "It runs in the order of an install.")
            }
        };
        let (frame, url, options) = (&self.context.frame, &self.url, self.options());
        let page = Page { frame, name, url, title, about, options, note, problem, review };
        (problem.map_or(StatusCode::OK, |problem| problem.status), render(&page)).into_response()
    }

    fn options(&self) -> Vec<Input> {
        match self.action {
            Action::Scale => {
                vec![
                    self.input("resource", "Group or node", "text"),
                    self.input("size", "New size", "number"),
                ]
            }
            Action::Run => vec![
                self.input("operation", "Operation", "text"),
                self.input("nodes", "Only on these nodes, separated by spaces", "text"),
                self.input("inputs", "Inputs, a line KEY=VALUE for each", "lines"),
            ],
            _ => Vec::new(),
        }
    }

    fn input(&self, name: &'static str, label: &'static str, kind: &'static str) -> Input {
        Input { name, label, kind, value: self.given.get(name).to_owned() }
    }
}
