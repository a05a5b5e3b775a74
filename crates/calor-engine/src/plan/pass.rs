//! One pass of planning: it walks the program over the records, and announces what follows.

use std::collections::BTreeMap;
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Program, Value, did_you_mean};

use super::cautions;
use super::closure::Needs;
use super::passes::Hindsight;
use super::planner::{Findings, Planner, immutable_changes};
use super::{Plan, Work, drift, explain, fit, follow, groups, losses, outputs, prepare, removals};
use super::{batches, directed, installations, protection};
use crate::context::Context;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::moves::net;
use crate::operation::{Destination, Intent};
use crate::ordering;
use crate::request::{Goal, Request};
use crate::seen::Look;
use crate::validate::validate_within;
use crate::walk::{Pass, Tree, Waits, walk};
use calor_core::{Consent, Fate, Marker, OperationKind, Place, RecordId, StackKey, StackRecord};

impl Engine {
    pub(super) async fn plan_intent(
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
        let stored = stack.and_then(|stack| stack.directives.as_deref());
        let protected = protection::Protected::find(&context, stored, request);
        let mut moves = prepare::place(&context, intent, &hindsight.moves);
        let listed = directed::make_moves(&context, request, stored)?;
        moves.extend(listed.iter().cloned());
        let moves = net(moves, &context.ledger());
        directed::choose_imports(&mut context, request, stored)?;
        protection::direct(&context, request);
        let directives = directed::in_force(&context, request, stored, &moves);
        context.directives = directives.clone().unwrap_or_default();
        prepare::choose_replacements(&mut context, request, intent, program.as_ref())?;
        context.upheaval.get_mut().unsettled.clone_from(&hindsight.unsettled);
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
        let types = findings.types.clone();
        findings.outage.take().map_or(Ok(()), Err)?;
        if context.operation.is_rolling_back {
            // What cannot go back fails by itself when it is reached, and stops nothing else.
            diagnostics.clear();
        }
        // What is wrong outside the part that is asked for may not be in its way.
        let doubts = if is_survey { std::mem::take(&mut diagnostics) } else { Vec::new() };
        if let Some(tree) = tree.as_ref().filter(|_| !diagnostics.iter().any(Diagnostic::is_error))
        {
            diagnostics.extend(directed::mistakes(tree, request, stored));
        }
        let mut warnings = require_valid(diagnostics)?;
        // Batches only order an operation, and are no reason for a part of it to take in more.
        let batches = match is_survey {
            true => Vec::new(),
            false => batches::schedule(&mut findings, request.batch_size),
        };
        let waits =
            tree.as_ref().map(|tree| hidden_waits(tree, &findings, batches)).unwrap_or_default();
        let needs =
            is_survey.then(|| Needs::of_template(&context, tree.as_ref(), &findings, &waits));
        let mut outputs = Vec::new();
        if let Some(tree) = &mut tree {
            require_known(request.imports.keys(), tree.addresses())?;
            explain::add_causes(tree, &mut findings.planned);
            // An attribute is not to be recorded from before a change that may bear on it.
            let is_quiet = findings.planned.iter().all(|it| it.change.is_only_recorded());
            let before = stack.map_or(&[][..], |stack| &stack.outputs);
            outputs = outputs::compare(before, tree.outputs_foreseen(before, is_quiet).await);
        }
        if stack.is_none() && !request.allow_twin && request.imports.is_empty() {
            for (place, types) in &findings.places {
                self.refuse_duplicate_stack(&context, place, &Vec::from_iter(types.clone()))
                    .await?;
            }
        }
        follow::explain_followers(&mut findings);
        let (drift, mut casualties) =
            if has_looked { drift::tell(&context, &mut findings) } else { Default::default() };
        let desired = std::mem::take(&mut findings.desired);
        let could_roll = std::mem::take(&mut findings.could_roll);
        let mut newcomers = std::mem::take(&mut findings.newcomers);
        let wanted = fit::take_wanted(&mut findings);
        let mut outcome = removals::complete(&context, findings);
        directed::check_moves(&context, request, stored, &listed, &outcome)?;
        let edited = groups::edited(&context, &could_roll, &outcome.changes);
        if hindsight.edited.is_empty() && !edited.is_empty() {
            let hindsight = Hindsight { edited, ..hindsight.clone() };
            return Box::pin(self.plan_intent(key, stack, request, intent, &hindsight)).await;
        }
        let unsettled = installations::unsettled_by(&context, &outcome.foresight.departures);
        if !unsettled.is_subset(&hindsight.unsettled) {
            let unsettled = &unsettled | &hindsight.unsettled;
            let hindsight = Hindsight { unsettled, ..hindsight.clone() };
            return Box::pin(self.plan_intent(key, stack, request, intent, &hindsight)).await;
        }
        outcome.foresight.edited = hindsight.edited.clone();
        let earlier = intent.earlier.as_ref();
        let extent = needs.map(|needs| {
            let agreed = earlier.and_then(|it| it.extent.as_deref());
            let closed = needs.close(&context, request, &outcome, agreed);
            closed.map_err(|error| require_valid(doubts).err().unwrap_or(error))
        });
        let extent = extent.transpose()?;
        if stack.is_some_and(|stack| stack.is_partial && stack.good_revision.is_some()) {
            newcomers.extend(losses::Newcomer::made_lately(&context));
        }
        let mut losses = match intent.is_resumed || matches!(request.goal, Goal::Nothing) {
            true => Vec::new(),
            false => losses::find(&context, &outcome, &newcomers, earlier),
        };
        casualties.extend(stack.iter().flat_map(|stack| stack.casualties.iter().cloned()));
        if !intent.is_resumed && !matches!(request.goal, Goal::Nothing) {
            losses::add_casualties(&context, &mut losses, &casualties, &outcome, earlier);
        }
        let remade = losses::remade(&context, &outcome);
        let tree = tree.filter(|_| fit::is_checked(&context, request));
        let prospects = fit::prospects(&context, tree, &outcome.foresight, &wanted);
        warnings.extend(Box::pin(fit::objections(&context, intent, prospects, &wanted)).await);
        let mut warnings = require_valid(warnings)?;
        let steps = std::mem::take(&mut outcome.steps);
        warnings.extend(Box::pin(cautions::gather(&context, steps)).await);
        outcome.tell_moves(&context, &moves);
        if let Some(stack) = stack {
            warnings.extend(outcome.tell_snapshots(&context, &*self.store, stack).await?);
            self.redact(&context, stack, &mut outcome.changes).await;
        }
        let veto = (!intent.is_resumed)
            .then(|| protection::object(&context, request, &protected, &outcome, &mut warnings));
        if request.directives.is_some() {
            protection::tell(&context, &protected, &mut outcome);
        }
        let keeps_template =
            request.keeps_template || matches!(intent.destination, Destination::Stored);
        let is_unasked = keeps_template && !context.operation.is_removal();
        let unconfirmed = if is_unasked { outcome.unconfirmed(&context) } else { None };

        let work = Work::Converge(program.map(Box::new), waits);
        let mut plan = Plan::new(&context, stack, intent, work);
        (plan.has_looked, plan.drift) = (has_looked, drift);
        plan.types = types;
        plan.unreviewed = request.look.unreviewed(&plan.drift);
        plan.is_offline = !has_looked && matches!(request.look, Look::Offline);
        (plan.outputs, plan.desired, plan.veto) = (outputs, desired, veto.flatten());
        plan.directives = directives;
        plan.operation.consent = consent(intent, outcome.fates);
        plan.operation.extent = extent.map(Arc::new).or(plan.operation.extent);
        (plan.losses, plan.casualties, plan.remade) = (losses, casualties, remade);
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
            let diagnostics = program.into_iter().flat_map(|it| {
                validate_within(it, self.catalog.clone(), self.settings.budget.clone())
            });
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

fn require_valid(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, EngineError> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        Err(EngineError::Invalid(diagnostics))
    } else {
        Ok(diagnostics)
    }
}

pub(super) fn require_known<'a>(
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

fn hidden_waits(tree: &Tree, findings: &Findings, batches: Vec<ordering::Barrier>) -> Waits {
    let mut waits = Waits::default();
    let mut topics =
        ordering::topics(findings.planned.iter().map(|planned| (planned.node, &planned.relations)));
    topics.extend(batches);
    if !topics.is_empty() {
        let addresses =
            |nodes: Vec<usize>| nodes.into_iter().map(|node| tree.address(node).clone()).collect();
        for barrier in ordering::impose(&mut tree.graph(), topics) {
            waits.add(addresses(barrier.before), addresses(barrier.after));
        }
    }
    waits
}
