//! Works out what an operation would do, by walking the program over the records.

mod batches;
mod cautions;
mod closure;
mod directed;
mod drift;
mod explain;
mod fit;
mod follow;
mod groups;
mod installations;
mod leaf;
mod look;
mod losses;
mod outputs;
mod pass;
mod passes;
mod planner;
mod prepare;
mod protection;
mod redaction;
mod removals;
mod saved;
mod sections;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Name, Program};
use serde::{Deserialize, Serialize};

pub use self::saved::{Review, SavedPlan};
use crate::context::{Context, Foresight};
use crate::error::{DataLoss, EngineError};
use crate::ledger::Ledger;
use crate::moves::Moved;
use crate::operation::Intent;
use crate::request::AllowedLoss;
use crate::seen::SeenDrift;
use crate::walk::Waits;
use calor_core::{
    Action, Change, Directives, Drift, Extent, Failure, Operation, OutputChange, RecordId,
    StackAction, StackKey, StackRecord,
};

/// What reaching a goal takes, and all that [`Engine::apply`] needs to do it.
pub struct Plan {
    pub key: StackKey,
    pub project_id: String,
    /// The stack as it was found; none for a new one.
    pub stack: Option<StackRecord>,
    /// The stack's [`StackRecord::serial`], or 0 for a new one.
    pub serial: u64,
    /// None if no template is applied.
    pub source: Option<Arc<str>>,
    /// What is made or changed, dependencies first, and then what is deleted.
    pub changes: Vec<Change>,
    /// What the program asks for, changed or not, within the extent. Empty under Heat's rules.
    pub desired: crate::desired::Desired,
    /// The types, as the catalog names them, of what is to be made or changed.
    pub types: BTreeSet<Name>,
    /// Every resource was read. `drift` has what was found, none of which counts as a change.
    pub has_looked: bool,
    /// The user has asked for no look.
    pub is_offline: bool,
    pub drift: Vec<Drift>,
    /// What has drifted since the plan that was reviewed, in a way that this one acts on.
    unreviewed: Vec<Address>,
    /// Those that change, or may. Attributes that follow the cloud are taken as last read.
    pub outputs: Vec<OutputChange>,
    pub warnings: Vec<Diagnostic>,
    /// Those that an interrupted run of the operation was not allowed already.
    pub losses: Vec<DataLoss>,
    /// See [`StackRecord::casualties`].
    pub(crate) casualties: BTreeSet<Address>,
    /// They take the place of the stack's own.
    pub(crate) directives: Option<Arc<Directives>>,
    /// Why no consent can let it be applied.
    veto: Option<Failure>,
    /// What is stored when it is applied. To apply a plan is to give its consent.
    pub operation: Operation,
    /// What the stack's status will call it.
    pub action: Action,
    /// It goes on with the stack's unfinished operation.
    pub is_resumed: bool,
    /// The stack's own. Empty if nothing says which it is.
    pub(crate) region: String,
    pub(crate) work: Work,
    pub(crate) ledger: Ledger,
    pub(crate) foresight: Foresight,
    /// Made in `ledger`, and not yet told of in an event.
    pub(crate) moves: Vec<Moved>,
    /// The event of the group that is resized.
    pub(crate) resize_reason: Option<(RecordId, String)>,
    /// What a plan that is not given a template would lose.
    unconfirmed: Option<Unconfirmed>,
    /// Of this request, whatever an operation that it resumes was allowed.
    no_destroy: bool,
    allowed_loss: AllowedLoss,
    /// Where what is replaced exists only in calor, and is made again the same.
    remade: HashSet<Address>,
}

/// What is told ahead of a plan's changes.
#[derive(Serialize, Deserialize)]
pub struct Preface {
    /// If it is for a part, the changes that it leaves out.
    pub left_out: Option<Vec<Address>>,
    pub has_looked: bool,
    pub is_offline: bool,
    pub drift: Vec<Drift>,
}

pub(crate) enum Work {
    /// On the program, or on nothing.
    Converge(Option<Box<Program>>, Waits),
    Act(StackAction),
    /// An unfinished operation only ends, for these reasons or because it was cancelled.
    GiveUp(Vec<Diagnostic>),
}

/// A change to the record that the stored template knows nothing of.
enum Unconfirmed {
    Move { address: Address, from: Address },
    Import(Address),
}

impl Plan {
    /// Such as "2 to create, 1 to replace".
    pub fn summary(&self) -> String {
        calor_core::summary(&self.changes, &self.outputs)
    }

    pub fn preface(&self) -> Preface {
        let left_out = |extent: &Extent| {
            extent.left_out.iter().filter(|_| !extent.is_removal).cloned().collect()
        };
        Preface {
            left_out: self.operation.extent.as_deref().map(left_out),
            has_looked: self.has_looked,
            is_offline: self.is_offline,
            drift: self.drift.clone(),
        }
    }

    /// The stack's records as it found them, at the addresses that it gives them.
    pub fn records(&self) -> impl Iterator<Item = &calor_core::ResourceRecord> {
        self.ledger.all().map(|record| &**record)
    }

    /// Whether any resource or output changes.
    pub fn has_changes(&self) -> bool {
        !(self.changes.is_empty() && self.outputs.is_empty())
    }

    /// Fails if it harms what is protected, or deletes a stack that another reads.
    pub fn check_protection(&self) -> Result<(), EngineError> {
        self.veto.clone().map_or(Ok(()), |veto| Err(EngineError::Refused(veto)))
    }

    /// Fails if the plan can be shown but not applied.
    pub fn check(&self) -> Result<(), EngineError> {
        self.check_protection()?;
        if !self.unreviewed.is_empty() {
            return Err(EngineError::Unreviewed(self.unreviewed.clone()));
        }
        match &self.unconfirmed {
            Some(Unconfirmed::Move { address, from }) => {
                return Err(EngineError::PendingMove {
                    address: address.clone(),
                    from: from.clone(),
                });
            }
            Some(Unconfirmed::Import(address)) => {
                return Err(EngineError::PendingImport(address.clone()));
            }
            None => {}
        }
        let destroyed = self.changes.iter().filter(|change| change.destroys());
        let destroyed = destroyed.filter(|change| !self.remade.contains(&change.address));
        let destroyed: Vec<_> = destroyed.map(|change| change.address.clone()).collect();
        if self.no_destroy && !destroyed.is_empty() {
            return Err(EngineError::WouldDestroy(destroyed));
        }
        let losses = self.losses.iter().filter(|it| !self.allowed_loss.covers(it.address()));
        match losses.cloned().collect::<Vec<_>>() {
            losses if losses.is_empty() => Ok(()),
            losses => Err(EngineError::WouldLoseData { name: self.key.name.clone(), losses }),
        }
    }

    /// The drift that it acts on, if it has looked.
    pub fn seen_drift(&self) -> Option<SeenDrift> {
        self.has_looked.then(|| SeenDrift::of(&self.drift))
    }

    /// A plan with no changes, that takes the context's records.
    fn new(context: &Context, stack: Option<&StackRecord>, intent: &Intent, work: Work) -> Self {
        Self {
            key: context.key.clone(),
            project_id: context.identity.project_id.as_str().unwrap_or_default().to_owned(),
            stack: stack.cloned(),
            serial: stack.map_or(0, |stack| stack.serial),
            source: None,
            changes: Vec::new(),
            desired: Default::default(),
            types: BTreeSet::new(),
            has_looked: false,
            is_offline: false,
            drift: Vec::new(),
            unreviewed: Vec::new(),
            outputs: Vec::new(),
            warnings: Vec::new(),
            operation: context.operation.clone(),
            action: intent.action,
            is_resumed: intent.is_resumed,
            region: context.own_region.clone(),
            work,
            ledger: std::mem::take(&mut *context.ledger()),
            foresight: Foresight::default(),
            moves: Vec::new(),
            resize_reason: None,
            unconfirmed: None,
            no_destroy: false,
            allowed_loss: AllowedLoss::All,
            losses: Vec::new(),
            casualties: stack.map(|stack| stack.casualties.clone()).unwrap_or_default(),
            remade: HashSet::new(),
            directives: None,
            veto: None,
        }
    }
}
