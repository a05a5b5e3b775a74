//! Applies the steps that were shown, independent stacks at once.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use calor_engine::{Goal, Plan, Request};
use calor_source::Source;
use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::order::{self, Ended, Job};
use super::{Step, Terms};
use crate::Exit;
use crate::cloud::StackLocation;
use crate::guests::Setup;
use crate::operation::{Locked, Prepared};
use crate::refusal::{self, Refusal};
use crate::render::outputs;
use crate::signals::Signals;
use crate::source::Compiler;
use crate::terminal::{self, BOLD, RED, Text};
use crate::workspace::Workspace;

/// By name, and taken in that order, so that two commands never wait for each other.
pub(super) async fn lock<'a>(
    workspace: &'a Workspace<'a>,
    locations: impl Iterator<Item = &StackLocation>,
    command: &str,
) -> Result<HashMap<String, Locked<'a>>> {
    let mut locations: Vec<_> = locations.cloned().collect();
    locations.sort_by(|left, right| left.key.cmp(&right.key));
    let mut locks = HashMap::new();
    for location in locations {
        locks.insert(location.key.name.clone(), Locked::take(workspace, location, command).await?);
    }
    Ok(locks)
}

/// A failure stops only the stacks that wait for that one.
pub(super) async fn apply(
    workspace: &Workspace<'_>,
    steps: Vec<Step>,
    mut locks: HashMap<String, Locked<'_>>,
    terms: Terms<'_>,
) -> Result<Exit> {
    let (mut jobs, mut ports) = (Vec::new(), HashMap::new());
    for step in steps {
        let name = step.saved.location.key.name.clone();
        let Some(locked) = locks.remove(&name) else { continue };
        let stack = locked.stack.as_ref();
        let request = (terms.amend)(locked.request_of(&step.saved)?);
        let guests = terms.guests.setup(&locked.location, stack)?;
        // Stacks whose guests call one port take turns.
        let port =
            guests.port().map(|port| Arc::<Mutex<()>>::clone(ports.entry(port).or_default()));
        jobs.push(Job {
            name,
            after: step.after.clone(),
            subject: (step, locked, request, guests, port),
        });
    }
    let (mut signals, stop) = (Signals::catch()?, CancellationToken::new());
    let stopper = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        stopper.cancel();
    });
    let work = async |(step, locked, request, guests, port): (
        Step,
        Locked<'_>,
        _,
        _,
        Option<Arc<Mutex<()>>>,
    )| {
        let _turn = match &port {
            Some(port) => Some(port.lock().await),
            None => None,
        };
        let planned =
            stop.run_until_cancelled(plan_again(workspace, &step, locked, request, guests));
        let (mut operation, plan) =
            planned.await.ok_or_else(|| Refusal::new("it was stopped before it began"))??;
        (operation.rollback, operation.is_among_others) = (terms.rollback, true);
        operation.carry_out(plan, terms.operation).await
    };
    let ended = order::run(jobs, work, |(outcome, _)| outcome.succeeded()).await;

    let (mut reports, mut exit, options) = (Vec::new(), Exit::Success, workspace.options);
    for (name, ended) in ended {
        let reason = match ended {
            Ended::Done((outcome, report)) => {
                reports.push(serde_json::to_value(report)?);
                if !outcome.succeeded() {
                    exit = Exit::Failure;
                } else if !(options.wants_json() || outcome.stack.outputs.is_empty()) {
                    outputs::warn(&outcome.stack);
                    let mut text = Text::default();
                    text.end().add(BOLD, format_args!("Stack `{name}`")).end();
                    text.append(&outputs::text(&outcome.stack, options)).print()?;
                }
                continue;
            }
            Ended::Failed(error) => {
                terminal::say(RED, format_args!("Stack `{name}`:"));
                refusal::report(&error);
                refusal::explain(&error)
            }
            Ended::Blocked(other) => {
                let reason = format!("it waits for `{other}`, which did not succeed");
                terminal::say(RED, format_args!("Stack `{name}` is left as it was: {reason}"));
                reason
            }
        };
        reports.push(json!({"name": name, "status": null, "reason": reason}));
        exit = Exit::Failure;
    }
    if options.wants_json() {
        terminal::print_json(&json!({"stacks": reports}))?;
    }
    Ok(exit)
}

/// With the outputs as they have turned out. It may destroy nothing that was not shown.
async fn plan_again<'a>(
    workspace: &Workspace<'_>,
    step: &Step,
    locked: Locked<'a>,
    mut request: Request,
    mut guests: Setup,
) -> Result<(Prepared<'a>, Plan)> {
    let mut is_news = step.follows_changes;
    if let (Goal::Source(text), [_, ..]) = (&request.goal, &step.readings[..]) {
        let mut source = Source::from_stored(text)?;
        for reading in &step.readings {
            is_news |= reading.renew(workspace, &mut source).await?;
        }
        request.goal = Goal::Source(Compiler::with(source)?.1);
    }
    let guest_server = match step.saved.plan.is_deletion {
        true => guests.serve_deletion(workspace).await,
        false => guests.serve(workspace).await?,
    };
    let (operation, plan) = locked.plan(request, Compiler::default(), guests, guest_server).await?;
    match is_news {
        true => step.saved.plan.admit_harms(&plan)?,
        false => step.saved.plan.admit(&plan)?,
    }
    plan.check()?;
    Ok((operation, plan))
}
