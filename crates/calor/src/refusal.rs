//! Why a command stops, and how that is told.

use calor_engine::{EngineError, Obstacle, Part, ResourceRecord, StoreError};
use calor_model::{Diagnostic, Span, did_you_mean};
use calor_openstack::ConfigError;

use crate::{Exit, render};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    message: String,
    hint: Option<String>,
    exit: Exit,
}

impl Refusal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, exit: Exit::Failure }
    }

    /// The command line itself is wrong.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { exit: Exit::Usage, ..Self::new(message) }
    }

    pub(crate) fn hint(self, hint: impl Into<Option<String>>) -> anyhow::Error {
        Self { hint: hint.into(), ..self }.into()
    }

    /// Gives a refusal this hint, unless it has a better one.
    pub(crate) fn or_hint(mut error: anyhow::Error, hint: &str) -> anyhow::Error {
        if let Some(refusal) = error.downcast_mut::<Self>() {
            refusal.hint.get_or_insert_with(|| hint.to_owned());
        }
        error
    }
}

pub(crate) fn no_resource(address: &str, records: &[ResourceRecord]) -> anyhow::Error {
    let hint = did_you_mean(address, records.iter().map(|record| record.address.as_str()));
    Refusal::new(format!("there is no resource `{address}` in the stack")).hint(hint)
}

/// Prints the error with its causes and, where there is one, the next step.
pub(crate) fn report(error: &anyhow::Error) -> Exit {
    if let Some(EngineError::Invalid(diagnostics)) = error.downcast_ref() {
        render::diagnostics::print(diagnostics);
        render::diagnostics::print_tally(diagnostics, "Nothing was changed");
    } else {
        render::diagnostics::print(&diagnostics(error));
    }
    error.downcast_ref::<Refusal>().map_or(Exit::Failure, |refusal| refusal.exit)
}

/// What [`report`] prints.
pub(crate) fn diagnostics(error: &anyhow::Error) -> Vec<Diagnostic> {
    match error.downcast_ref() {
        Some(EngineError::Invalid(diagnostics)) => diagnostics.clone(),
        _ => vec![Diagnostic::error(&Span::default(), explain(error)).with_hint(hint(error))],
    }
}

/// The error and its causes, in the words of the command line where it has its own.
pub(crate) fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(EngineError::WouldDestroy(addresses)) => format!(
            "`--no-destroy` refuses a plan that deletes, replaces or rebuilds {}",
            render::some_of(addresses)
        ),
        Some(EngineError::WouldLoseData { losses, .. }) => {
            format!(
                "`--yes` does not agree to lose data, and the plan {}",
                render::losses::describe(losses)
            )
        }
        Some(EngineError::BeyondReview(addresses)) => {
            format!("{error}, and it would now also destroy {}", render::some_of(addresses))
        }
        Some(EngineError::Unreviewed(addresses)) => {
            format!("{error}, and it would now do more to {}", render::some_of(addresses))
        }
        Some(EngineError::PendingMove { .. } | EngineError::PendingImport(_)) => {
            format!("{error}: give a template with `-t FILE`")
        }
        _ => format!("{error:#}"),
    }
}

pub(crate) fn hint(error: &anyhow::Error) -> Option<String> {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return refusal.hint.clone();
    }
    if let Some(ConfigError::NoCloud) = error.downcast_ref() {
        return Some("add `--sandbox` to try it with no cloud".into());
    }
    match error.downcast_ref() {
        Some(EngineError::Store(error)) => store_hint(error),
        Some(EngineError::Cloud(failure) | EngineError::Refused(failure)) => failure.hint.clone(),
        Some(EngineError::NoResource { hint, .. }) => hint.clone(),
        Some(EngineError::WouldLoseData { name, losses }) => {
            Some(render::losses::ways_out(name, losses))
        }
        Some(EngineError::NoRevision { name, .. }) => {
            Some(format!("`calor history {name}` lists its revisions"))
        }
        Some(EngineError::Stale(_) | EngineError::BeyondReview(_) | EngineError::Unreviewed(_)) => {
            Some("make a new plan with `calor plan --out`".into())
        }
        Some(EngineError::StackExists(name)) => {
            Some(format!("`calor forget {name} --all` drops its record, and deletes nothing"))
        }
        Some(EngineError::AddressTaken(_)) => {
            Some("`calor move` or `calor forget` makes room there".into())
        }
        Some(EngineError::ImportTooEarly { address, .. }) => {
            Some(format!("`calor up --import {address}=ID` makes that first, and then imports"))
        }
        Some(EngineError::NotAdmitted { name, obstacle: Obstacle::Unfinished, .. }) => {
            Some(format!("`calor up {name}` finishes that, and `calor cancel {name}` ends it"))
        }
        Some(EngineError::NotAdmitted { name, obstacle: Obstacle::Suspended, .. }) => {
            Some(format!("`openstack stack resume {name}` does that, through `calor serve`"))
        }
        Some(EngineError::DuplicateStack { .. }) => Some(
            "use the state that made them (`--state`, or `calor state import`), `calor recover` it if it is lost, \
             or add `--allow-twin` to build a second stack of this name"
                .into(),
        ),
        _ => store_hint(error.downcast_ref()?),
    }
}

fn store_hint(error: &StoreError) -> Option<String> {
    match error {
        StoreError::Busy { name, .. } => Some(format!(
            "queue with `--wait-for-lock`, watch it with `calor events {name} --follow`, or stop it with `calor cancel {name}`"
        )),
        StoreError::Key(message) if message.contains(" in Barbican ") => {
            Some("give the state's URL the `key` that it was made with".into())
        }
        StoreError::Key(_) => {
            Some("set `CALOR_KEY_FILE` to the key file that they were written with".into())
        }
        StoreError::Damaged { stack, part } => Some(way_out(stack.as_deref().unwrap_or("NAME"), part)),
        StoreError::ReadOnly(_) => Some(
            "make the folder writable, or copy it to a disk that is and name the copy with `--state`"
                .into(),
        ),
        StoreError::Backend { .. } => None,
    }
}

/// What to do about a damaged part of the stack with this name.
pub(crate) fn way_out(name: &str, part: &Part) -> String {
    let keep = format!("`calor state export {name}` saves what is left");
    match part {
        Part::Stack => {
            format!("{keep}, and `calor forget {name} --all` drops the stack and lists its ids")
        }
        Part::Source(_) => {
            format!("give the template and all its parameters again: `calor up {name} -t FILE`")
        }
        _ => format!(
            "{keep}. Then `calor forget {name} --damaged` drops only what is damaged, \
             and `calor import` takes a resource back in"
        ),
    }
}
