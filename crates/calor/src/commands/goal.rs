//! From the options of `plan`, `up` and `import` to what the engine is asked for.

use std::collections::HashMap;

use anyhow::Result;
use calor_engine::{EngineError, Goal, Look, Request, StackRecord, Store, StoreError};
use calor_model::{Address, Diagnostic, did_you_mean};
use clap::Args;

use super::selection::SelectionOptions;
use crate::cloud::StackLocation;
use crate::project::{Foreseen, Listed, Reading, require_target};
use crate::refusal::Refusal;
use crate::render::diagnostics;
use crate::source::{self, Compiler, SourceOptions, Urls};
use crate::workspace::Workspace;

/// The options that make sense for only one stack.
pub(super) const OF_ONE_STACK: [&str; 7] =
    ["name", "SourceOptions", "SelectionOptions", "existing", "revision", "replace", "imports"];

/// What `plan` and `up` are asked to reach.
#[derive(Args)]
pub(super) struct GoalOptions {
    /// Keep the stored parameters and environments, but for those given now
    #[arg(long)]
    existing: bool,

    /// Return to a revision that `calor history` lists
    #[arg(long, value_name = "N", conflicts_with_all = ["SourceOptions", "existing"])]
    revision: Option<u32>,

    /// Also undo what was edited by hand, and replace what is broken
    #[arg(long)]
    refresh: bool,

    /// Go by the records, and do not look at what the cloud holds
    #[arg(long, conflicts_with = "refresh")]
    offline: bool,

    /// Replace this resource even if nothing has changed
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,

    /// Change this many of a blueprint node's instances at once [default: a quarter]
    #[arg(long, value_name = "N")]
    pub(super) batch_size: Option<std::num::NonZeroUsize>,

    /// Take in an existing resource instead of creating one
    #[arg(long = "import", value_name = "ADDRESS=ID")]
    imports: Vec<String>,

    /// Create the stack though the cloud holds resources of another with its name
    #[arg(long)]
    allow_twin: bool,

    /// Give the stack to the chosen target, though it belongs to another
    #[arg(long, conflicts_with_all = ["existing", "revision"])]
    retarget: bool,

    /// Do not check quotas, addresses, names, zones and roles first
    #[arg(long)]
    pub(super) skip_checks: bool,

    #[command(flatten)]
    pub(super) part: SelectionOptions,

    #[command(flatten)]
    source: SourceOptions,
}

/// One stack, and the options for it with its entry in the project file beneath them.
pub(super) struct Asked<'a> {
    pub(super) location: StackLocation,
    given: &'a GoalOptions,
    listed: Option<Listed<'a>>,
}

impl GoalOptions {
    /// With no template, the stack must exist.
    pub(super) async fn ask<'a>(
        &'a self,
        workspace: &Workspace<'a>,
        name: &str,
    ) -> Result<Asked<'a>> {
        let listed = match self.existing || self.revision.is_some() {
            true => None,
            false => Listed::find(workspace, name, &self.source)?,
        };
        if self.retarget && listed.is_none() {
            return Err(Refusal::usage("`--retarget` is for a stack of a project file").into());
        }
        let source = listed.as_ref().map_or(&self.source, |listed| &listed.source);
        let location = if source.template.is_some() && !self.existing {
            let location = workspace.location(name, source).await?;
            // A target that names a region means it.
            let is_placed =
                workspace.options.project.as_ref().is_some_and(|it| it.region.is_some());
            if !(self.allow_twin || (is_placed && listed.is_some())) {
                workspace.refuse_twin(&location).await?;
            }
            location
        } else {
            let names = workspace.options.project.iter().flat_map(|it| it.stacks.keys());
            let hint = did_you_mean(name, names).unwrap_or_else(|| {
                "a new stack needs a template: `-t FILE`, without `--existing`".to_owned()
            });
            let found = workspace.existing(name).await;
            found.map_err(|error| Refusal::or_hint(error, &hint))?.0
        };
        Ok(Asked { location, given: self, listed })
    }
}

impl Asked<'_> {
    /// `foreseen` has the stacks whose outputs are about to change.
    pub(super) async fn request(
        &mut self,
        workspace: &Workspace<'_>,
        stack: Option<&StackRecord>,
        foreseen: &HashMap<String, Foreseen>,
    ) -> Result<(Request, Compiler)> {
        let given = self.given;
        match stack {
            Some(stack) => workspace.require_key(stack).await?,
            None => workspace.store.require_key().await?,
        }
        if !given.retarget {
            require_target(workspace.options, &self.location, stack)?;
        }
        let imports = given.imports.iter().map(|pair| {
            let (address, id) = source::split(pair, "`--import` takes ADDRESS=ID")?;
            Ok((address.into(), id.to_owned()))
        });
        let request = Request {
            look: if given.offline { Look::Offline } else { Look::Afresh },
            refresh: given.refresh,
            replace: given.replace.iter().map(|address| Address::from(address.as_str())).collect(),
            imports: imports.collect::<Result<_>>()?,
            allow_twin: given.allow_twin,
            selection: given.part.selection(),
            skip_checks: given.skip_checks,
            batch_size: given.batch_size,
            ..Request::default()
        };
        // As with no project file, a bare `up` finishes a killed rollback or part, and no more.
        let is_bare = given.source.is_empty() && given.revision.is_none();
        if is_bare && stack.is_some_and(|stack| calor_engine::resumes(stack, &request)) {
            self.listed = None;
        }
        if let Some(listed) = &mut self.listed {
            listed.complete(workspace, &self.location, foreseen).await?;
        }
        let source = self.listed.as_ref().map_or(&given.source, |listed| &listed.source);
        let keeps_stored = given.existing || source.template.is_none();
        let (goal, compiler) = match given.revision {
            Some(number) => (Goal::Revision(number), Compiler::default()),
            None => read(workspace, source, stack, keeps_stored).await?,
        };
        let keeps_template = source.template.is_none() && given.revision.is_none();
        let request = Request { goal, keeps_template, ..request };
        Ok((self.listed.iter().fold(request, |request, listed| listed.direct(request)), compiler))
    }

    pub(super) fn into_readings(self) -> Vec<Reading> {
        self.listed.map(|listed| listed.readings).unwrap_or_default()
    }
}

/// What the options give, laid over the stack's source if that is to be kept.
pub(super) async fn read(
    workspace: &Workspace<'_>,
    given: &SourceOptions,
    stack: Option<&StackRecord>,
    keeps_stored: bool,
) -> Result<(Goal, Compiler)> {
    let stored = match stack.filter(|_| keeps_stored && !given.is_empty()) {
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
        Ok(mut source) if !inputs.diagnostics.iter().any(Diagnostic::is_error) => {
            if let Some(stack) = stack.filter(|_| source::is_blueprint(&source)) {
                match workspace.stored_source(stack).await {
                    Ok(stored) => calor_cloudify::keep_sizes(&mut source, &stored),
                    // Giving the template again is what mends a damaged source.
                    Err(error)
                        if matches!(error.downcast_ref(), Some(StoreError::Damaged { .. })) => {}
                    Err(error) => return Err(error),
                }
            }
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
