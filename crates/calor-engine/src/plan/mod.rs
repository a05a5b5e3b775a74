//! Works out what an operation would do, by walking the program over the records.

mod change;
mod explain;
mod leaf;
mod planner;
mod removals;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Program, Value, did_you_mean};

pub use change::{Change, ChangeAction, PropertyChange, Reason};

use self::planner::{Findings, Planner, immutable_changes};
use crate::ledger::Ledger;
use crate::survey::survey;
use crate::walk::{Pass, Tree, Waits, walk};
use crate::{
    Action, Claim, Engine, EngineError, Goal, Marker, Phase, RecordId, Request, ResourceRecord,
    StackKey, StackRecord, ordering, validate,
};

/// What reaching a goal takes, and all that [`Engine::apply`] needs to do it.
pub struct Plan {
    pub key: StackKey,
    pub project_id: String,
    /// The stack as it was found; none for a new one.
    pub stack: Option<StackRecord>,
    /// The stack's [`StackRecord::serial`], or 0 for a new one.
    pub serial: u64,
    /// None if the stack is to be deleted.
    pub source: Option<Arc<str>>,
    /// What is made or changed, dependencies first, and then what is deleted.
    pub changes: Vec<Change>,
    pub warnings: Vec<Diagnostic>,
    pub(crate) program: Option<Program>,
    pub(crate) ledger: Ledger,
    pub(crate) announced: Announced,
    pub(crate) waits: Waits,
    pub(crate) action: Option<Action>,
    /// With one and no program, nothing else is done.
    pub(crate) visit: Option<crate::Visit>,
}

/// What a plan binds its operation to.
#[derive(Default)]
pub(crate) struct Announced {
    /// Records that must be neither replaced nor deleted.
    pub safe: HashSet<RecordId>,
    /// Those of them that may be rebuilt.
    pub rebuilds: HashSet<RecordId>,
    /// Modules in which something changes.
    pub touched: HashSet<RecordId>,
    /// What the records on their way out hold, by key.
    pub claims: HashMap<String, Vec<(RecordId, Claim)>>,
    pub replace: Vec<Address>,
    pub imports: BTreeMap<Address, String>,
    pub inherited: BTreeMap<Address, crate::Inherited>,
    pub resize: Option<crate::Resize>,
}

impl Plan {
    /// Such as "2 to create, 1 to replace".
    pub fn summary(&self) -> String {
        let mut counts: BTreeMap<ChangeAction, usize> = BTreeMap::new();
        self.changes.iter().for_each(|change| *counts.entry(change.action).or_default() += 1);
        let parts: Vec<String> =
            counts.iter().map(|(action, count)| format!("{count} to {}", action.name())).collect();
        if parts.is_empty() { "no changes".to_owned() } else { parts.join(", ") }
    }
}

pub(crate) async fn plan(
    engine: &Engine,
    key: &StackKey,
    request: Request,
) -> Result<Plan, EngineError> {
    let stack = engine.store.stack(key).await?;
    let source = source_of(engine, key, stack.as_ref(), &request.goal).await?;
    let program = source
        .as_deref()
        .map(|source| engine.compiler.compile(source))
        .transpose()
        .map_err(EngineError::Source)?;
    let project_id = match &stack {
        Some(stack) => stack.project_id.clone(),
        None => engine.catalog.project_id().await.map_err(|failure| {
            // Mistakes in the templates come first, as they do not need the cloud.
            let diagnostics = program
                .iter()
                .flat_map(|program| validate(program, engine.catalog.clone()))
                .collect();
            require_valid(diagnostics).err().unwrap_or(EngineError::Cloud(failure))
        })?,
    };
    let mut context = engine.context(key, stack.as_ref(), &project_id).await?;
    context.announced.resize = request.resize.clone();
    crate::resize::take_order(&context);
    let context = Arc::new(context);
    require_known(&request.replace, context.ledger().all().map(|record| &record.address))?;

    context.ledger().retains_all = request.retain;
    let planner = Planner::new(&context, &request);
    let mut tree = None;
    if let Some(program) = &program {
        survey(&context, |record| needs_a_look(record, request.refresh)).await?;
        if let Some(stack) = stack.as_ref().filter(|stack| stack.good_revision.is_some()) {
            let parameters = Value::from(program.parameters.clone());
            immutable_changes(&program.root.immutable, &stack.parameters, &parameters)
                .for_each(|error| planner.report(None, error));
        }
        for (lookup, span) in &program.lookups {
            if stack
                .as_ref()
                .is_none_or(|stack| stack.parameters.at(&lookup.path) != Some(&lookup.name))
            {
                planner.require_existing(lookup, span).await;
            }
        }
        tree = Some(walk(context.clone(), program, Waits::default(), &planner).await);
    }
    let (mut findings, diagnostics) = planner.finish();
    let warnings = require_valid(diagnostics)?;
    let waits = tree.as_ref().map(|tree| hidden_waits(tree, &findings)).unwrap_or_default();
    if let Some(tree) = tree {
        require_known(request.imports.keys(), tree.addresses())?;
        explain::add_causes(&tree, &mut findings.planned);
    }
    if stack.is_none()
        && findings.makes_something
        && !request.allow_twin
        && request.imports.is_empty()
    {
        let found = engine
            .catalog
            .find_stack(&Marker::tag_of(&key.name))
            .await
            .map_err(EngineError::Cloud)?;
        if !found.is_empty() {
            return Err(EngineError::DuplicateStack { name: key.name.clone(), found });
        }
    }
    let (changes, announced) = removals::complete(&context, findings);
    let ledger = std::mem::take(&mut *context.ledger());
    Ok(Plan {
        key: key.clone(),
        project_id,
        serial: stack.as_ref().map_or(0, |stack| stack.serial),
        stack,
        source,
        changes,
        warnings,
        program,
        ledger,
        announced: Announced {
            replace: request.replace,
            imports: request.imports,
            inherited: request.inherited,
            resize: request.resize,
            ..announced
        },
        waits,
        action: request.action,
        visit: request.visit,
    })
}

async fn source_of(
    engine: &Engine,
    key: &StackKey,
    stack: Option<&StackRecord>,
    goal: &Goal,
) -> Result<Option<Arc<str>>, EngineError> {
    let (stack, number) = match (goal, stack) {
        (Goal::Source(source), _) => return Ok(Some(source.clone())),
        (_, None) => return Err(EngineError::NoStack(key.name.clone())),
        (Goal::Nothing, Some(_)) => return Ok(None),
        (Goal::Stored, Some(stack)) => (stack, stack.revision),
        (Goal::Revision(number), Some(stack)) => (stack, *number),
    };
    let missing = || EngineError::NoRevision { name: key.name.clone(), number };
    engine.store.source(stack.id, number).await?.ok_or_else(missing).map(Some)
}

/// What was left unfinished is looked at, so that what is sound is kept.
fn needs_a_look(record: &ResourceRecord, refresh: bool) -> bool {
    let may_be_half_deleted = record.status.action == Action::Delete
        && (record.interrupted || record.status.phase != Phase::Failed);
    !may_be_half_deleted && (refresh || !record.status.is_complete())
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
