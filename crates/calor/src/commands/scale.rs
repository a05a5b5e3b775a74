use std::str::FromStr;

use anyhow::Result;
use calor_engine::{EngineError, Goal, Look, Request, StackRecord, Store};
use calor_model::Diagnostic;
use calor_source::Source;
use clap::Args;

use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::refusal::Refusal;
use crate::source::{Compiler, is_blueprint};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Scale {
    /// The stack
    name: String,

    /// A blueprint's node or scaling group, or the address of one of Heat's groups
    what: String,

    /// The new size, or a change such as +2 or -1 [default: less by those that are removed]
    #[arg(allow_negative_numbers = true, required_unless_present = "remove")]
    size: Option<Size>,

    /// An instance or a member that is to go, by its address or id
    #[arg(long, value_name = "INSTANCE")]
    remove: Vec<String>,

    /// Fold no group and shorten no value in the plan
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    operation: OperationOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

#[derive(Clone, Copy)]
enum Size {
    Exactly(usize),
    By(isize),
}

impl Scale {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (location, _) = workspace.existing(&self.name).await?;
        let locked = Locked::take(workspace, location, "scale").await?;
        let (_, stack) = workspace.existing(&self.name).await?;
        crate::project::require_target(workspace.options, &locked.location, Some(&stack))?;
        let (request, compiler) = match workspace.stored_source(&stack).await? {
            source if is_blueprint(&source) => self.of_blueprint(&stack, source)?,
            _ => (self.of_group(workspace, &stack).await?, Compiler::default()),
        };
        let mut guests = self.guests.setup(&locked.location, Some(&stack))?;
        let guest_server = guests.serve(workspace).await?;
        let (operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        operation.show(&plan, self.full);
        operation.run(plan, &self.operation, "Go ahead?").await
    }

    fn of_blueprint(&self, stack: &StackRecord, mut source: Source) -> Result<(Request, Compiler)> {
        if stack.is_partial {
            let hint = "finish that with `calor up` first".to_owned();
            return Err(Refusal::new("the stack is partly applied").hint(hint));
        }
        let invalid = |error: Box<Diagnostic>| EngineError::Invalid(vec![*error]);
        let identity = [&*stack.project_id, &stack.key.name];
        let found = calor_cloudify::Scalable::find(&source, identity, &self.what, &self.remove);
        let found = found.map_err(invalid)?;
        let size = self.size_from(found.size(), found.leaving())?;
        found.resize(&mut source, size).map_err(invalid)?;
        let (compiler, text) = Compiler::with(source)?;
        // As in `up --yes`, nobody has read which data a server that is made again would cost.
        let allowed_loss = match self.operation.yes {
            true => calor_engine::AllowedLoss::At(Vec::new()),
            false => calor_engine::AllowedLoss::All,
        };
        let request = Goal::Source(text).into();
        Ok((
            Request { look: Look::Afresh, keeps_template: true, allowed_loss, ..request },
            compiler,
        ))
    }

    async fn of_group(&self, workspace: &Workspace<'_>, stack: &StackRecord) -> Result<Request> {
        let (records, address) =
            (workspace.store.resources(stack.id).await?, self.what.as_str().into());
        let found =
            calor_resources::scaling::Scalable::find(stack, &records, &address, &self.remove);
        let refusal =
            |failure: calor_engine::Failure| Refusal::new(failure.message).hint(failure.hint);
        let found = found.map_err(refusal)?;
        let size = self.size_from(found.size(), found.leaving())?;
        Ok(Goal::Resize(found.resize(size).map_err(refusal)?).into())
    }

    fn size_from(&self, present: usize, leaving: usize) -> Result<usize> {
        let size = match self.size {
            Some(Size::Exactly(size)) => Some(size),
            Some(Size::By(change)) => present.checked_add_signed(change),
            None => present.checked_sub(leaving),
        };
        size.ok_or_else(|| {
            Refusal::new(format!("`{}` has a size of only {present}", self.what)).into()
        })
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size = match text.starts_with(['+', '-']) {
            true => text.parse().map(Self::By),
            false => text.parse().map(Self::Exactly),
        };
        size.map_err(|_| "expected a size such as 3, +2 or -1")
    }
}
