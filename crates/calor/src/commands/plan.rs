use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{ChangeAction, EngineError, Goal, Phase, Request, StackRecord, Store};
use calor_model::{Address, Diagnostic};
use clap::Args;
use serde::Serialize;

use crate::Exit;
use crate::cloud::Place;
use crate::guests::GuestOptions;
use crate::refusal::Refusal;
use crate::render::plan::{Detail, JsonChange};
use crate::render::{self, diagnostics};
use crate::saved_plan::SavedPlan;
use crate::source::{self, Compiler, SourceOptions, Urls};
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Plan {
    /// The stack
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// Save the plan, encrypted, for `up --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Exit with 3 if anything would change
    #[arg(long)]
    exit_code: bool,

    /// Fold no group and shorten no value
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    goal: GoalOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

/// What `plan` and `up` are asked to reach.
#[derive(Args)]
pub(super) struct GoalOptions {
    /// Keep the stored parameters and environments, but for those given now
    #[arg(long)]
    existing: bool,

    /// Return to a revision that `calor history` lists
    #[arg(long, value_name = "N", conflicts_with_all = ["SourceOptions", "existing"])]
    revision: Option<u32>,

    /// Read the cloud first, and repair drift
    #[arg(long)]
    refresh: bool,

    /// Replace this resource even if nothing has changed
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,

    /// Take in an existing resource instead of creating one
    #[arg(long = "import", value_name = "ADDRESS=ID")]
    imports: Vec<String>,

    /// Create the stack though the cloud holds resources of another with its name
    #[arg(long)]
    allow_twin: bool,

    #[command(flatten)]
    source: SourceOptions,
}

/// The JSON form of `plan` and `drift`.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    #[serde(flatten)]
    pub(super) key: &'a calor_engine::StackKey,
    pub(super) changes: Vec<JsonChange>,
}

impl Plan {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let options = workspace.options;
        let place = self.goal.place(workspace, &self.name).await?;
        let stack = workspace.store.stack(&place.key).await?;
        let (request, compiler) = self.goal.request(workspace, stack.as_ref()).await?;
        let guests = self.guests.setup(&place, stack.as_ref())?;
        let (_, plan) = workspace.plan(&place, request.clone(), compiler, &guests).await?;

        diagnostics::print(&plan.warnings);
        if let Some(message) = self.goal.undone_move(workspace, &plan).await? {
            diagnostics::warn(message);
        }
        warn_if_busy(workspace, &place).await?;
        if options.wants_json() {
            let changes = render::plan::json(&plan.changes, options);
            terminal::print_json(&Report { key: &place.key, changes })?;
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            render::plan::plan(&place, &plan, detail).print()?;
        }
        if let Some(path) = &self.out {
            let keyring = workspace.store.keyring_for_sealing().await?;
            SavedPlan::new(place, stack.as_ref(), request, &plan).write(keyring, path)?;
            let (name, path) = (&self.name, path.display());
            terminal::say(PLAIN, format_args!("Apply it with `calor up {name} --plan {path}`"));
        }
        Ok(if self.exit_code && !plan.changes.is_empty() { Exit::Different } else { Exit::Success })
    }
}

impl GoalOptions {
    /// With no template, the stack must exist.
    pub(super) async fn place(&self, workspace: &Workspace<'_>, name: &str) -> Result<Place> {
        if self.source.template.is_some() && !self.existing {
            return workspace.place(name, &self.source).await;
        }
        let hint = "a new stack needs a template: `-t FILE`, without `--existing`";
        let found = workspace.existing(name).await;
        Ok(found.map_err(|error| Refusal::or_hint(error, hint))?.0)
    }

    pub(super) async fn request(
        &self,
        workspace: &Workspace<'_>,
        stack: Option<&StackRecord>,
    ) -> Result<(Request, Compiler)> {
        if let Some(stack) = stack {
            workspace.require_key(stack).await?;
        }
        let (goal, compiler) = match self.revision {
            Some(number) => (Goal::Revision(number), Compiler::default()),
            None => goal(workspace, &self.source, stack.filter(|_| self.keeps_stored())).await?,
        };
        let imports = self.imports.iter().map(|pair| {
            let (address, id) = source::split(pair, "`--import` takes ADDRESS=ID")?;
            Ok((address.into(), id.to_owned()))
        });
        let request = Request {
            goal,
            refresh: self.refresh,
            replace: self.replace.iter().map(|address| Address::from(address.as_str())).collect(),
            imports: imports.collect::<Result<_>>()?,
            allow_twin: self.allow_twin,
            ..Request::default()
        };
        Ok((request, compiler))
    }

    /// Tells of it if the plan deletes what was just moved, only because no template was given.
    pub(super) async fn undone_move(
        &self,
        workspace: &Workspace<'_>,
        plan: &calor_engine::Plan,
    ) -> Result<Option<String>> {
        let deleted = plan.changes.iter().filter(|change| change.action == ChangeAction::Delete);
        let deleted: HashSet<_> = deleted.map(|change| &change.address).collect();
        let is_stored = self.source.template.is_none() && self.revision.is_none();
        let Some(stack) = plan.stack.as_ref().filter(|_| is_stored && !deleted.is_empty()) else {
            return Ok(None);
        };
        let events = workspace.store.events(stack.id, 0, usize::MAX).await?;
        let mut latest = (events.iter().rev())
            .take_while(|event| event.address.is_some() || event.status.phase != Phase::InProgress);
        Ok(latest.find_map(|event| {
            let address = event.address.as_ref().filter(|address| deleted.contains(address))?;
            let from = event.reason.strip_prefix("moved from ")?;
            Some(format!(
                "`{address}` was moved from {from} and the stored template lacks it, \
                 so it would be deleted: give a template with `-t FILE`"
            ))
        }))
    }

    fn keeps_stored(&self) -> bool {
        self.existing || self.source.template.is_none()
    }
}

/// What the options give, laid over the source of `base` if there is one.
pub(super) async fn goal(
    workspace: &Workspace<'_>,
    given: &SourceOptions,
    base: Option<&StackRecord>,
) -> Result<(Goal, Compiler)> {
    let stored = match base.filter(|_| !given.is_empty()) {
        Some(stack) => workspace.store.source(stack.id, stack.revision).await?,
        None => None,
    };
    let disk = &workspace.disk;
    let mut inputs = given.inputs(disk)?;
    let read = match (stored, &given.template) {
        (Some(stored), _) => {
            given.amend(disk, calor_source::Source::from_stored(&stored)?, &inputs)
        }
        (None, Some(template)) => given.read(disk, template, &inputs, Urls::Fetch),
        (None, None) => return Ok((Goal::Stored, Compiler::default())),
    };
    match read {
        Ok(source) if !inputs.diagnostics.iter().any(Diagnostic::is_error) => {
            diagnostics::print(&inputs.diagnostics);
            let (compiler, text) = Compiler::with(source)?;
            Ok((Goal::Source(text), compiler))
        }
        read => {
            inputs.diagnostics.extend(read.err().map(|error| *error));
            Err(EngineError::Invalid(inputs.diagnostics).into())
        }
    }
}

pub(super) async fn warn_if_busy(workspace: &Workspace<'_>, place: &Place) -> Result<()> {
    if let Some(holder) = workspace.store.holder(&place.key).await? {
        let message = format!("{holder} is changing the stack, so this may be out of date");
        diagnostics::warn(message);
    }
    Ok(())
}
