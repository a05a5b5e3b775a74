use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use calor_core::{Directives, Resize, Selection, StackAction, StackKey};
use calor_model::{Address, Span};
use uuid::Uuid;

use crate::seen::Look;

/// What to plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub goal: Goal,
    pub look: Look,
    /// Read every resource from the cloud first, and repair what has drifted.
    pub refresh: bool,
    /// Replace these resources, and all inside them, even if nothing has changed.
    pub replace: Vec<Address>,
    /// How many members of a series an update takes at once.
    pub batch_size: Option<std::num::NonZeroUsize>,
    /// Take in the existing resource with this physical id instead of creating one.
    pub imports: BTreeMap<Address, String>,
    /// They take the place of the stack's own.
    pub directives: Option<Arc<Directives>>,
    /// What these protect is protected too, though no update has stored them yet.
    pub also_protected: Option<Arc<Directives>>,
    /// Where each address among the directives is written.
    pub spans: Arc<BTreeMap<String, Span>>,
    /// These stacks are to be deleted before this one is, so they read nothing of it.
    pub going_first: Vec<StackKey>,
    /// Another stack is about to make things with these names, so not finding them is no mistake.
    pub coming_names: BTreeSet<String>,
    /// Create a stack though the cloud holds resources marked with its name.
    pub allow_twin: bool,
    /// Do not ask the cloud whether it fits.
    pub skip_checks: bool,
    /// Nothing may go that is there now, even in a rollback.
    pub no_destroy: bool,
    pub allowed_loss: AllowedLoss,
    /// Confines an update, or a delete, to a part of the stack.
    pub selection: Selection,
    /// The source has the stored template, which knows of no move since, with other values.
    pub keeps_template: bool,
    /// See [`calor_core::Operation::resets_sizes`].
    pub resets_sizes: bool,
    /// A change that a resource does not allow fails when it is reached, and not the plan.
    pub defer_refusals: bool,
    /// What Heat passes over, such as a removal policy that names no member, is only warned of.
    pub tolerates_lapses: bool,
    /// Nobody is shown the plan. As in Heat, an update then takes over only from a create or an
    /// update, and is called an update even if the stack was never complete.
    pub heat_rules: bool,
}

/// Which of a plan's losses of data are agreed to.
#[derive(Clone, Debug, Default)]
pub enum AllowedLoss {
    /// Someone reads the plan, or has said so.
    #[default]
    All,
    /// Those at these addresses, or inside them.
    At(Vec<Address>),
}

/// What a stack should become.
#[derive(Clone, Debug, Default)]
pub enum Goal {
    Source(Arc<str>),
    /// The source that the stack was last heading for. With nothing else asked, an unfinished
    /// rollback, restore or stack action is finished instead.
    #[default]
    Stored,
    /// Moves that were made since are taken back.
    Revision(u32),
    /// Nothing: the stack is deleted.
    Nothing,
    /// The stack is deleted, and its resources stay in the cloud.
    Abandon,
    Resize(Resize),
    /// The revision and the copies of the snapshot with this id.
    Restore(Uuid),
    Action(StackAction),
    /// Whatever the unfinished operation was doing, with no more consent and no more time than it had.
    Resume,
}

impl Request {
    pub(crate) fn span_of(&self, entry: impl ToString) -> Span {
        self.spans.get(&entry.to_string()).cloned().unwrap_or_default()
    }

    /// Whether a part is asked for, and the whole stack is being planned to find out which.
    pub(crate) fn is_survey(&self, operation: &calor_core::Operation) -> bool {
        !self.selection.is_whole() && operation.extent.is_none()
    }
}

impl AllowedLoss {
    pub(crate) fn covers(&self, address: &Address) -> bool {
        match self {
            Self::All => true,
            Self::At(allowed) => allowed.iter().any(|outer| outer.contains(address)),
        }
    }
}

impl From<Goal> for Request {
    fn from(goal: Goal) -> Self {
        Self { goal, ..Self::default() }
    }
}
