use anyhow::Result;
use calor_engine::{Forgotten, Role};
use calor_model::{Address, Diagnostic, Span};
use clap::Args;

use crate::project::require_editable;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, questions, refusal, render};

#[derive(Args)]
pub(crate) struct Forget {
    /// The stack
    name: String,

    /// The resource, nested stack or group
    #[arg(required_unless_present_any = ["all", "damaged"])]
    address: Option<String>,

    /// Forget the whole stack and its history
    #[arg(long, conflicts_with = "address")]
    all: bool,

    /// Forget only the records that cannot be read
    #[arg(long, conflicts_with_all = ["address", "all"])]
    damaged: bool,

    /// Do not ask before forgetting a whole stack
    #[arg(short, long)]
    yes: bool,
}

impl Forget {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let name = &self.name;
        let (location, stack) = workspace.existing(name).await?;
        if !self.damaged {
            require_editable(workspace, &location, &stack, self.address.as_deref()).await?;
        }
        let lease = workspace.lock(&location, "forget").await?;
        if self.all && !self.yes {
            questions::confirm(&format!("Forget stack `{name}` in {location}?"))?;
        }
        // The cloud is needed only to take markers off, and its absence must not stand in the way.
        let connected = workspace.connect(&location, Compiler::default()).await;
        let offline = workspace.offline_engine()?;
        let engine = connected.as_ref().map_or(&offline, |connected| &connected.engine);
        let Forgotten { mut records, still_marked, mut warnings } = match self.address.as_deref() {
            Some(address) => engine.forget(&*lease, &location.key, &address.into()).await?,
            None if self.damaged => engine.forget_damaged(&*lease, &location.key).await?,
            None => engine.forget_stack(&*lease, &location.key).await?,
        };
        warnings.extend(markers_stay(&still_marked, connected.as_ref().err()));
        render::diagnostics::print(&warnings);
        records.retain(|record| record.role != Role::Module);
        workspace.options.mask_ids(records.iter_mut().map(std::sync::Arc::make_mut));
        let forgotten = render::count(records.len(), "resource");
        terminal::say(PLAIN, format_args!("Forgot {forgotten}. Nothing in the cloud was deleted."));
        render::records::print(
            workspace.options,
            name,
            records.iter().map(AsRef::as_ref),
            &warnings,
        )?;
        Ok(Exit::Success)
    }
}

/// With no connection, that is the cause for all of them.
fn markers_stay(
    still_marked: &[(Address, String)],
    unconnected: Option<&anyhow::Error>,
) -> Option<Diagnostic> {
    let (_, cause) = still_marked.first()?;
    let cause = unconnected.map_or_else(|| cause.clone(), refusal::explain);
    let names =
        render::some_of(&still_marked.iter().map(|(address, _)| address).collect::<Vec<_>>());
    let message = format!("the markers of {names} stay, as they could not be taken off: {cause}");
    let hint = "while they do, a new stack of this name needs `--allow-twin`".to_owned();
    Some(Diagnostic::warning(&Span::default(), message).with_hint(hint))
}
