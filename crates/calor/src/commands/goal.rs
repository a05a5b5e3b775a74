//! From the options of `plan`, `up` and `import` to what the engine is asked for.

use anyhow::Result;
use calor_engine::{EngineError, Goal, Look, Request, StackRecord, Store, StoreError};
use calor_model::{Address, Diagnostic};
use clap::Args;

use super::selection::SelectionOptions;
use crate::cloud::StackLocation;
use crate::refusal::Refusal;
use crate::render::diagnostics;
use crate::source::{self, Compiler, SourceOptions, Urls};
use crate::workspace::Workspace;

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

    /// Do not check quotas, addresses, names, zones and roles first
    #[arg(long)]
    pub(super) skip_checks: bool,

    #[command(flatten)]
    pub(super) part: SelectionOptions,

    #[command(flatten)]
    source: SourceOptions,
}

impl GoalOptions {
    /// With no template, the stack must exist.
    pub(super) async fn location(
        &self,
        workspace: &Workspace<'_>,
        name: &str,
    ) -> Result<StackLocation> {
        if self.source.template.is_some() && !self.existing {
            let location = workspace.location(name, &self.source).await?;
            if !self.allow_twin {
                workspace.refuse_twin(&location).await?;
            }
            return Ok(location);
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
        match stack {
            Some(stack) => workspace.require_key(stack).await?,
            None => workspace.store.require_key().await?,
        }
        let (goal, compiler) = match self.revision {
            Some(number) => (Goal::Revision(number), Compiler::default()),
            None => read(workspace, &self.source, stack, self.keeps_stored()).await?,
        };
        let imports = self.imports.iter().map(|pair| {
            let (address, id) = source::split(pair, "`--import` takes ADDRESS=ID")?;
            Ok((address.into(), id.to_owned()))
        });
        let request = Request {
            goal,
            look: if self.offline { Look::Offline } else { Look::Afresh },
            refresh: self.refresh,
            replace: self.replace.iter().map(|address| Address::from(address.as_str())).collect(),
            imports: imports.collect::<Result<_>>()?,
            allow_twin: self.allow_twin,
            selection: self.part.selection(),
            skip_checks: self.skip_checks,
            batch_size: self.batch_size,
            keeps_template: self.source.template.is_none() && self.revision.is_none(),
            ..Request::default()
        };
        Ok((request, compiler))
    }

    fn keeps_stored(&self) -> bool {
        self.existing || self.source.template.is_none()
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
