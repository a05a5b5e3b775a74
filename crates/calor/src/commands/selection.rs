//! The options that confine `plan`, `up` and `down` to a part of the stack.

use anyhow::Result;
use calor_engine::{Goal, Request, Selection, StackRecord};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::cloud::StackLocation;
use crate::project::require_target;
use crate::workspace::Workspace;

#[derive(Args)]
pub(super) struct SelectionOptions {
    /// Act only on this resource, and on what must change with it
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    target: Vec<String>,

    /// Leave this resource as it is, and what cannot change without it
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    exclude: Vec<String>,
}

impl SelectionOptions {
    pub(super) fn selection(&self) -> Selection {
        let addresses = |given: &[String]| given.iter().map(|it| it.as_str().into()).collect();
        Selection { targets: addresses(&self.target), excluded: addresses(&self.exclude) }
    }

    /// The deletion of the stack, or of this part, which takes its template and so its key.
    pub(super) async fn removal(
        &self,
        workspace: &Workspace<'_>,
        stack: Option<&StackRecord>,
    ) -> Result<Request> {
        let selection = self.selection();
        if let Some(stack) = stack {
            require_target(workspace.options, &StackLocation::of(stack), Some(stack))?;
        }
        if let Some(stack) = stack.filter(|_| !selection.is_whole()) {
            workspace.require_key(stack).await?;
        }
        Ok(Request { selection, ..Goal::Nothing.into() })
    }
}
