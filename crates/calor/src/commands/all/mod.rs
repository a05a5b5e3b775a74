//! `--all`: every stack of the project file, in dependency order.
//!
//! All are planned before any is changed. Each is then applied as a saved plan would be: planned
//! again, with the outputs that are known by then, and held to what was shown.

mod apply;
mod order;
mod preview;

use std::path::Path;

use anyhow::{Context, Result};
use calor_engine::{EngineError, Plan, Request};
use calor_project::Project;
use calor_store::{Keyring, Sealer};
use serde::{Deserialize, Serialize};

use self::apply::{apply, lock};
pub(super) use self::preview::{Previewed, Wanted};
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::OperationOptions;
use crate::options::Options;
use crate::project::{self, Reading};
use crate::refusal::{self, Refusal};
use crate::render::{self, diagnostics, plan::Detail};
use crate::saved_plan::{self, PlanFile};
use crate::workspace::Workspace;

/// One stack's part in the whole.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub saved: PlanFile,
    /// The stacks that must have succeeded.
    after: Vec<String>,
    readings: Vec<Reading>,
    /// One of those changes, so this plan could not know all that it rests on.
    follows_changes: bool,
}

/// What `up` or `down` adds to each step.
pub(super) struct Terms<'a> {
    pub command: &'static str,
    pub operation: &'a OperationOptions,
    pub guests: &'a GuestOptions,
    pub rollback: bool,
    pub full: bool,
    pub amend: &'a dyn Fn(Request) -> Request,
}

pub(super) async fn plan_and_apply(
    workspace: &Workspace<'_>,
    wanted: Wanted<'_>,
    terms: Terms<'_>,
) -> Result<Exit> {
    let locks = lock(workspace, wanted.locations(), terms.command).await?;
    let previewed = wanted.plan(workspace, terms.guests, terms.amend).await?;
    for Previewed { step, plan } in &previewed {
        diagnostics::print(&plan.warnings);
        terms.show(workspace, step);
    }
    previewed.iter().try_for_each(|previewed| check(&previewed.plan))?;
    let steps: Vec<_> = previewed.into_iter().map(|previewed| previewed.step).collect();
    terms.ask(&steps)?;
    apply(workspace, steps, locks, terms).await
}

pub(super) async fn apply_saved(
    workspace: &Workspace<'_>,
    path: &Path,
    terms: Terms<'_>,
) -> Result<Exit> {
    let steps = read(workspace.store.keyring(), path)?;
    steps.iter().try_for_each(|step| step.saved.require_command(terms.command))?;
    let locks =
        lock(workspace, steps.iter().map(|step| &step.saved.location), terms.command).await?;
    steps.iter().for_each(|step| terms.show(workspace, step));
    terms.ask(&steps)?;
    apply(workspace, steps, locks, terms).await
}

fn check(plan: &Plan) -> Result<()> {
    let (Err(error), name) = (plan.check(), &plan.key.name) else { return Ok(()) };
    let is_loss = matches!(error, EngineError::WouldLoseData { .. });
    let error = error.into();
    let hint = match is_loss {
        true => Some(format!(
            "apply a plan that `calor plan --all --out` saved, or see `calor up {name}`"
        )),
        false => refusal::hint(&error),
    };
    Err(Refusal::new(format!("{}, so no stack was changed", refusal::explain(&error))).hint(hint))
        .with_context(|| format!("stack `{name}`"))
}

impl Terms<'_> {
    fn show(&self, workspace: &Workspace<'_>, step: &Step) {
        let detail = Detail { full: self.full, show_secrets: workspace.options.show_secrets };
        if let Some(review) = &step.saved.plan.review {
            render::plan::review(&step.saved.location, review, detail).end().report();
        }
    }

    fn ask(&self, steps: &[Step]) -> Result<()> {
        let names: Vec<_> = steps.iter().map(|step| &step.saved.location.key.name).collect();
        let question = match self.command {
            "down" => format!("Delete {}?", render::some_of(&names)),
            _ => "Go ahead?".to_owned(),
        };
        self.operation.ask(&question, steps.iter().any(|step| step.saved.plan.has_changes()))
    }
}

pub(super) fn project(options: &Options) -> Result<&Project> {
    match options.project.as_deref() {
        Some(project) if project.stacks.is_empty() => {
            Err(Refusal::new("the project file lists no stack").into())
        }
        project => project.ok_or_else(|| project::absent("`--all`")),
    }
}

pub(super) fn write(steps: &[Step], sealer: &Sealer, path: &Path) -> Result<()> {
    saved_plan::write(saved_plan::OF_ALL, &steps, sealer, path)
}

pub(super) fn read(keyring: &Keyring, path: &Path) -> Result<Vec<Step>> {
    saved_plan::read(saved_plan::OF_ALL, keyring, path)
}
