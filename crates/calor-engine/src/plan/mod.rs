//! Works out what an operation would do, by walking the program over the records.

mod closure;
mod drift;
mod explain;
mod fit;
mod follow;
mod groups;
mod leaf;
mod look;
mod outputs;
mod losses;
mod planner;
mod prepare;
mod redaction;
mod removals;
mod saved;
mod sections;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Program, Span, Value, did_you_mean};

use self::closure::Needs;
use self::losses::Newcomer;
use self::planner::{Findings, Planner, immutable_changes};
pub use self::saved::{Review, SavedPlan};
use crate::context::{Context, Foresight};
use crate::engine::Engine;
use crate::error::{DataLoss, EngineError};
use crate::ledger::Ledger;
use crate::moves::Moved;
use crate::operation::{Destination, Intent, intent};
use crate::ordering;
use crate::request::{AllowedLoss, Goal, Request};
use crate::seen::{Look, SeenDrift};
use crate::validate::validate;
use crate::walk::{Pass, Tree, Waits, walk};
use calor_core::{
    Action, Change, Consent, Fate, Marker, Operation, OperationKind, OutputChange, Place, RecordId,
    ResourceRecord, StackAction, StackKey, StackRecord,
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
    /// Every resource was read. `drift` has what was found, none of which counts as a change.
    pub has_looked: bool,
    /// The user has asked for no look.
    pub is_offline: bool,
    pub drift: Vec<calor_core::Drift>,
    /// What has drifted since the plan that was reviewed, in a way that this one acts on.
    unreviewed: Vec<Address>,
    /// Those that change, or may. Attributes that follow the cloud are taken as last read.
    pub outputs: Vec<OutputChange>,
    pub warnings: Vec<Diagnostic>,
    /// Those that an interrupted run of the operation was not allowed already.
    pub losses: Vec<DataLoss>,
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

/// What a first plan has shown, for a second one to act on.
#[derive(Clone, Default, PartialEq)]
struct Hindsight {
    /// A move that was taken back, now or by a rollback, is made again if the template asks for it.
    moves: Vec<(Address, Address)>,
    /// Their deletion was interrupted, and they are wanted again.
    reprieved: BTreeSet<RecordId>,
    /// See [`Foresight::edited`].
    edited: HashSet<RecordId>,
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

    /// Whether any resource or output changes.
    pub fn has_changes(&self) -> bool {
        !(self.changes.is_empty() && self.outputs.is_empty())
    }

    /// Fails if the plan can be shown but not applied.
    pub fn check(&self) -> Result<(), EngineError> {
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
            remade: HashSet::new(),
        }
    }
}

impl Engine {
    /// Works out what reaching the goal takes. It writes nothing. Without a [`Look`], it asks the
    /// cloud only about what changes or was left unfinished.
    pub async fn plan(&self, key: &StackKey, request: Request) -> Result<Plan, EngineError> {
        let stack = self.store.stack(key).await?;
        if let Some(stack) = &stack {
            stack.require_sound()?;
            // Only applying uses them, and a damaged one must stop the operation before it begins.
            crate::lifecycle::tombstones(&*self.store, stack.id).await?;
        }
        let intent = intent(&*self.store, key, stack.as_ref(), &request).await?;
        let plan = match &stack {
            Some(stack) if intent.is_resumed => self.plan_rest(stack, &intent).await?,
            stack => self.plan_anew(key, stack.as_ref(), &request, &intent).await?,
        };
        Ok(Plan { no_destroy: request.no_destroy, allowed_loss: request.allowed_loss, ..plan })
    }

    /// What is left of the stack's unfinished operation.
    async fn plan_rest(&self, stack: &StackRecord, intent: &Intent) -> Result<Plan, EngineError> {
        let key = &stack.key;
        let reasons = match intent.operation.cancel {
            Some(_) => Vec::new(),
            None => {
                let request =
                    Request { defer_refusals: true, skip_checks: true, ..Request::default() };
                let planned = self
                    .plan_intent(key, Some(stack), &request, intent, &Hindsight::default())
                    .await;
                let has_time =
                    intent.operation.deadline.is_none_or(|end| jiff::Timestamp::now() < end);
                match planned.and_then(|plan| plan.check().map(|()| plan)) {
                    Ok(plan) => return Ok(plan),
                    Err(error) if error.may_pass() && has_time => return Err(error),
                    Err(error) => reasons_to_give_up(intent.action, error),
                }
            }
        };
        let mut context = self.context(key, Some(stack), &stack.project_id).await?;
        context.operation = intent.operation.clone();
        Ok(Plan::new(&context, Some(stack), intent, Work::GiveUp(reasons)))
    }

    async fn plan_anew(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        request: &Request,
        intent: &Intent,
    ) -> Result<Plan, EngineError> {
        let plan = self.plan_intent(key, stack, request, intent, &Hindsight::default()).await?;
        let moves = prepare::moves_to_repeat(&plan);
        let reprieved = prepare::reprieved(&plan, &moves);
        let hindsight = Hindsight { reprieved, moves, ..Hindsight::default() };
        let plan = match hindsight == Hindsight::default() {
            true => plan,
            false => self.plan_intent(key, stack, request, intent, &hindsight).await?,
        };
        // That was a survey of the whole stack, if only a part is asked for.
        let Some(extent) = plan.operation.extent else { return Ok(plan) };
        let mut intent = intent.clone();
        intent.operation.extent = Some(extent);
        let part = self.plan_intent(key, stack, request, &intent, &hindsight).await?;
        // A rename is one even if its new name is left out.
        let mut losses = plan.losses;
        losses.retain(|loss| part.operation.reaches(loss.address()));
        Ok(Plan { losses, ..part })
    }

    async fn plan_intent(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        request: &Request,
        intent: &Intent,
        hindsight: &Hindsight,
    ) -> Result<Plan, EngineError> {
        let is_survey = request.is_survey(&intent.operation);
        let source = self.source_of(stack, &intent.destination).await?;
        let source = source.filter(|_| !(is_survey && matches!(request.goal, Goal::Nothing)));
        let program = source.as_deref().map(|source| self.compiler.compile(source));
        let program = program.transpose().map_err(EngineError::Source)?;
        let project_id = match stack {
            Some(stack) => stack.project_id.clone(),
            None => self.project_id(program.as_ref()).await?,
        };
        let mut context = self.context(key, stack, &project_id).await?;
        if stack.is_none() {
            context.settle_region().await?;
        }
        context.operation = intent.operation.clone();
        if let OperationKind::Action(action) = intent.operation.kind {
            return Ok(Plan::new(&context, stack, intent, Work::Act(action)));
        }
        let moves = prepare::place(&context, intent, &hindsight.moves);
        prepare::choose_replacements(&mut context, request, intent)?;
        let resize_reason = prepare::set_group_data(&context, request);
        context.foresight.edited = hindsight.edited.clone();
        context.redactions = (stack.is_some() && !request.heat_rules).then(Arc::default);
        let context = Arc::new(context);

        let planner = Planner::new(&context, request, hindsight);
        let has_looked = planner.looks();
        if program.is_some() {
            // The walk sees to what is in other projects.
            Box::pin(planner.read_cloud(|record| record.place.account.is_none())).await?;
        }
        let mut tree = match &program {
            Some(program) => Some(Box::pin(plan_program(&planner, stack, program)).await?),
            None => None,
        };
        let (mut findings, mut diagnostics) = planner.finish();
        findings.outage.take().map_or(Ok(()), Err)?;
        if context.operation.is_rolling_back {
            // What cannot go back fails by itself when it is reached, and stops nothing else.
            diagnostics.clear();
        }
        // What is wrong outside the part that is asked for may not be in its way.
        let doubts = if is_survey { std::mem::take(&mut diagnostics) } else { Vec::new() };
        let mut warnings = require_valid(diagnostics)?;
        let waits = tree.as_ref().map(|tree| hidden_waits(tree, &findings)).unwrap_or_default();
        let needs = is_survey.then(|| Needs::of_template(tree.as_ref(), &findings, &waits));
        let mut outputs = Vec::new();
        if let Some(tree) = &mut tree {
            require_known(request.imports.keys(), tree.addresses())?;
            explain::add_causes(tree, &mut findings.planned);
            // An attribute is not to be recorded from before a change that may bear on it.
            let is_quiet = findings.planned.iter().all(|it| it.change.is_only_recorded());
            let expected = tree.expected_outputs(is_quiet).await;
            outputs = outputs::compare(stack.map_or(&[], |stack| &stack.outputs), expected);
        }
        if stack.is_none() && !request.allow_twin && request.imports.is_empty() {
            for (place, types) in &findings.places {
                self.refuse_duplicate_stack(&context, place, &Vec::from_iter(types.clone()))
                    .await?;
            }
        }
        follow::explain_followers(&mut findings);
        let (drift, casualties) =
            if has_looked { drift::tell(&context, &mut findings) } else { Default::default() };
        let could_roll = std::mem::take(&mut findings.could_roll);
        let mut newcomers = std::mem::take(&mut findings.newcomers);
        let wanted = fit::take_wanted(&mut findings);
        let mut outcome = removals::complete(&context, findings);
        let edited = groups::edited(&context, &could_roll, &outcome.changes);
        if hindsight.edited.is_empty() && !edited.is_empty() {
            let hindsight = Hindsight { edited, ..hindsight.clone() };
            return Box::pin(self.plan_intent(key, stack, request, intent, &hindsight)).await;
        }
        outcome.foresight.edited = hindsight.edited.clone();
        let earlier = intent.earlier.as_ref();
        let extent = needs.map(|needs| {
            let closed = needs.close(
                &context,
                request,
                &outcome,
                earlier.and_then(|it| it.extent.as_deref()),
            );
            closed.map_err(|error| require_valid(doubts).err().unwrap_or(error))
        });
        let extent = extent.transpose()?;
        if stack.is_some_and(|stack| stack.is_partial && stack.good_revision.is_some()) {
            newcomers.extend(Newcomer::made_lately(&context));
        }
        let mut losses = match intent.is_resumed || matches!(request.goal, Goal::Nothing) {
            true => Vec::new(),
            false => losses::find(&context, &outcome, &newcomers, earlier),
        };
        if !request.refresh {
            losses::add_casualties(&mut losses, casualties);
        }
        let remade = losses::remade(&context, &outcome);
        let prospects = fit::prospects(&context, tree, &outcome.foresight, &wanted);
        warnings.extend(Box::pin(fit::objections(&context, intent, prospects, &wanted)).await);
        let mut warnings = require_valid(warnings)?;
        outcome.tell_moves(&context, &moves);
        if let Some(stack) = stack {
            warnings.extend(outcome.tell_snapshots(&context, &*self.store, stack).await?);
            self.redact(&context, stack, &mut outcome.changes).await;
        }
        let keeps_template =
            request.keeps_template || matches!(intent.destination, Destination::Stored);
        let is_unasked = keeps_template && !context.operation.is_removal();
        let unconfirmed = if is_unasked { outcome.unconfirmed(&context) } else { None };

        let work = Work::Converge(program.map(Box::new), waits);
        let mut plan = Plan::new(&context, stack, intent, work);
        (plan.has_looked, plan.drift) = (has_looked, drift);
        plan.unreviewed = request.look.unreviewed(&plan.drift);
        plan.is_offline = !has_looked && matches!(request.look, Look::Offline);
        plan.outputs = outputs;
        plan.operation.consent = consent(intent, outcome.fates);
        plan.operation.extent = extent.map(Arc::new).or(plan.operation.extent);
        (plan.losses, plan.remade) = (losses, remade);
        let (changes, foresight) = (outcome.changes, outcome.foresight);
        Ok(Plan { source, changes, warnings, foresight, moves, resize_reason, unconfirmed, ..plan })
    }

    async fn source_of(
        &self,
        stack: Option<&StackRecord>,
        destination: &Destination,
    ) -> Result<Option<Arc<str>>, EngineError> {
        let (stack, number) = match (destination, stack) {
            (Destination::Source(source), _) => return Ok(Some(source.clone())),
            (Destination::Nothing | Destination::Unchanged, _) | (_, None) => return Ok(None),
            (Destination::Stored, Some(stack)) => (stack, stack.revision),
            (Destination::Revision(number), Some(stack)) => (stack, *number),
        };
        let missing = || EngineError::NoRevision { name: stack.key.name.clone(), number };
        self.store.source(stack.id, number).await?.ok_or_else(missing).map(Some)
    }

    async fn project_id(&self, program: Option<&Program>) -> Result<String, EngineError> {
        self.catalog.project_id().await.map_err(|failure| {
            // Mistakes in the templates come first, as they do not need the cloud.
            let diagnostics = program.into_iter().flat_map(|it| validate(it, self.catalog.clone()));
            require_valid(diagnostics.collect()).err().unwrap_or(EngineError::Cloud(failure))
        })
    }

    async fn refuse_duplicate_stack(
        &self,
        context: &Context,
        place: &Place,
        types: &[String],
    ) -> Result<(), EngineError> {
        let (key, scrub) = (&context.key, |text: &String| context.secrets.scrub([], text));
        let tag = Marker::tag_of(&key.name);
        match context.catalog_at(place).find_stack(&tag, types).await.map_err(EngineError::Cloud)? {
            found if found.is_empty() => Ok(()),
            found => Err(EngineError::DuplicateStack {
                name: key.name.clone(),
                found: found.iter().map(scrub).collect(),
            }),
        }
    }
}

async fn plan_program(
    planner: &Planner<'_>,
    stack: Option<&StackRecord>,
    program: &Program,
) -> Result<Tree, EngineError> {
    let context = planner.context;
    if let Some(stack) = stack.filter(|stack| stack.good_revision.is_some() || stack.is_partial) {
        let parameters = Value::from(program.parameters.clone());
        immutable_changes(&program.root.immutable, &stack.parameters, &parameters)
            .for_each(|error| planner.report(None, error));
    }
    for (lookup, span) in &program.lookups {
        if stack.is_none_or(|stack| stack.parameters.at(&lookup.path) != Some(&lookup.name)) {
            planner.require_existing(&Place::default(), lookup, span).await;
        }
    }
    Ok(walk(context.clone(), program, Waits::default(), planner).await)
}

/// A resumed operation gets no more consent than it had.
fn consent(intent: &Intent, mut fates: BTreeMap<RecordId, Fate>) -> Consent {
    match (&intent.operation.kind, &intent.operation.consent) {
        (OperationKind::Delete | OperationKind::Abandon, _) => Consent::Everything,
        (_, Consent::Unrecorded) => Consent::Listed(fates.into()),
        (_, given) if intent.is_resumed => given.clone(),
        // What a killed run was allowed to change, the rollback of this one may change back.
        (_, Consent::Listed(earlier)) => {
            for (id, fate) in
                earlier.iter().filter(|(_, it)| matches!(it, Fate::Update | Fate::Rebuild))
            {
                fates.entry(*id).or_insert(*fate);
            }
            Consent::Listed(fates.into())
        }
        (_, Consent::Everything) => Consent::Listed(fates.into()),
    }
}

fn reasons_to_give_up(action: Action, error: EngineError) -> Vec<Diagnostic> {
    let what = match action {
        Action::Rollback => "could not roll back",
        _ => "it was interrupted, and could not be resumed",
    };
    let mut reasons = vec![Diagnostic::error(&Span::default(), format!("{what}: {error}"))];
    if let EngineError::Invalid(diagnostics) = error {
        reasons.extend(diagnostics.into_iter().filter(Diagnostic::is_error));
    }
    reasons
}

/// What was left unfinished is looked at, so that what is sound is kept.
fn needs_a_look(operation: &Operation, hindsight: &Hindsight, record: &ResourceRecord) -> bool {
    if record.may_be_half_deleted() {
        // This look takes time, and is spent only on what is wanted again.
        return match operation.is_rolling_back {
            true => record.is_ready() && !operation.has_added(record),
            false => hindsight.reprieved.contains(&record.id),
        };
    }
    let is_suspect = match operation.kind {
        // Another resource's deletion may have taken it along.
        _ if operation.is_rolling_back => operation.fate_of(record) == Some(Fate::Delete),
        OperationKind::Converge { refresh, .. } => refresh,
        OperationKind::Restore(_) => true,
        _ => false,
    };
    is_suspect || !record.status.is_complete()
}

fn require_valid(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, EngineError> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        Err(EngineError::Invalid(diagnostics))
    } else {
        Ok(diagnostics)
    }
}

fn require_known<'a>(
    asked: impl IntoIterator<Item = &'a Address>,
    known: impl Iterator<Item = &'a Address>,
) -> Result<(), EngineError> {
    let mut asked = asked.into_iter().peekable();
    let known: Vec<&str> =
        if asked.peek().is_some() { known.map(Address::as_str).collect() } else { Vec::new() };
    match asked.find(|address| !known.contains(&address.as_str())) {
        Some(address) => Err(EngineError::NoResource {
            address: address.clone(),
            hint: did_you_mean(address.as_str(), known),
        }),
        None => Ok(()),
    }
}

fn hidden_waits(tree: &Tree, findings: &Findings) -> Waits {
    let mut waits = Waits::default();
    let topics =
        ordering::topics(findings.planned.iter().map(|planned| (planned.node, &planned.relations)));
    if !topics.is_empty() {
        let addresses =
            |nodes: Vec<usize>| nodes.into_iter().map(|node| tree.address(node).clone()).collect();
        for barrier in ordering::impose(&mut tree.graph(), topics) {
            waits.add(addresses(barrier.before), addresses(barrier.after));
        }
    }
    waits
}
