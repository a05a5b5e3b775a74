//! What can be asked of a stack beside a change of its files or values, and the step that each means.

use calor_cloudify::Errand;
use calor_engine::guest::{Endpoint, EndpointKind, EndpointQuery, Owner};
use calor_engine::{
    Engine, Failure, Goal, Look, OnFailure, Phase, Request, ResourceRecord, StackAction,
    StackRecord,
};
use calor_model::{Address, Diagnostic, Hook, Program};
use calor_resources::scaling::{self, Verdict};

use crate::launch::language::{is_blueprint, source_at};
use crate::query::Query;
use crate::{ApiError, Order, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Cancel,
    Delete,
    Resume,
    Repair,
    Replace,
    Return,
    Scale,
    Signal,
    ClearHook,
    Run,
}

pub(crate) enum Step {
    /// The user has more to say, and is told this.
    Ask(String),
    Operation(Box<Order>),
    Errand(Box<Program>),
    Cancel(OnFailure),
    Signal(Endpoint),
    ClearHook(Address, Hook),
}

impl Action {
    const PATHS: [(Self, &str); 10] = [
        (Self::Cancel, "cancel"),
        (Self::Delete, "delete"),
        (Self::Resume, "resume"),
        (Self::Repair, "repair"),
        (Self::Replace, "replace"),
        (Self::Return, "return"),
        (Self::Scale, "scale"),
        (Self::Signal, "signal"),
        (Self::ClearHook, "clear-hook"),
        (Self::Run, "run"),
    ];

    pub(crate) fn at(path: &str) -> Option<Self> {
        Self::PATHS.into_iter().find(|it| it.1 == path).map(|it| it.0)
    }

    /// Its page, beneath that of a stack.
    pub(crate) fn url(self, stack_url: &str, fields: &[(&str, &str)]) -> String {
        let path = Self::PATHS.into_iter().find(|it| it.0 == self).map_or("", |it| it.1);
        format!("{stack_url}/actions/{path}{}", crate::query::link(fields).trim_end_matches('?'))
    }

    /// Each asks the engine for what the command of that meaning does.
    pub(crate) async fn step(
        self,
        engine: &Engine,
        stack: &StackRecord,
        given: &Query,
    ) -> Result<Step> {
        let address = Address::from(given.get("resource"));
        let stored = Request { look: Look::Afresh, keeps_template: true, ..Goal::Stored.into() };
        let request = match self {
            Self::Cancel => return cancel(engine, stack, given).await,
            Self::Scale => return scale(engine, stack, given).await,
            Self::Signal => return signal(engine, stack, &address).await,
            Self::ClearHook => return clear_hook(stack, address),
            Self::Run => return run(engine, stack, given).await,
            Self::Delete => Goal::Nothing.into(),
            Self::Resume if stack.status.action == calor_engine::Action::Suspend => {
                Goal::Action(StackAction::Resume).into()
            }
            Self::Resume => stored,
            Self::Repair => Request { refresh: true, ..stored },
            Self::Replace => Request { replace: vec![address], ..stored },
            Self::Return => {
                let goal = Goal::Revision(number(given, "revision")?);
                Request { look: Look::Afresh, ..goal.into() }
            }
        };
        Ok(Order::on(stack, request).into())
    }
}

/// Rolling back a stack that was never complete would delete it.
fn can_roll_back(stack: &StackRecord) -> bool {
    stack.status == calor_engine::Action::Update.in_progress() && stack.good_revision.is_some()
}

/// The endpoint at which the resource takes a signal now.
pub(crate) async fn inbox(
    engine: &Engine,
    stack: &StackRecord,
    record: &ResourceRecord,
) -> Result<Option<Endpoint>> {
    let query = EndpointQuery::Owner(Owner { stack: stack.id, record: record.id });
    let endpoint = engine.store.signal_store().find_one(query).await?;
    Ok(endpoint.filter(|endpoint| match endpoint.kind {
        EndpointKind::Reader => false,
        EndpointKind::Task => record.status.phase == Phase::InProgress,
        EndpointKind::Collector => true,
    }))
}

async fn cancel(engine: &Engine, stack: &StackRecord, given: &Query) -> Result<Step> {
    if stack.unfinished().is_none() && engine.store.holder(&stack.key).await?.is_none() {
        return Err(ApiError::busy(format!("no operation is running on `{}`", stack.key.name)));
    }
    let rollback = can_roll_back(stack) && given.get("rollback") != "no";
    Ok(Step::Cancel(OnFailure::roll_back_if(rollback)))
}

async fn scale(engine: &Engine, stack: &StackRecord, given: &Query) -> Result<Step> {
    let what = given.get("resource");
    if what.is_empty() {
        return Ok(Step::Ask("Name a group, or a blueprint's node.".to_owned()));
    }
    let size = Some(given.get("size")).filter(|size| !size.is_empty());
    let size = size.map(|_| number(given, "size")).transpose()?;
    let ask = |present: usize| Ok(Step::Ask(format!("`{what}` has a size of {present}.")));
    let mut source = source_at(engine, stack, stack.revision).await?;
    if !is_blueprint(&source) {
        let records = engine.store.resources(stack.id).await?;
        let group = scaling::Scalable::find(stack, &records, &what.into(), &[]).map_err(refusal)?;
        let Some(size) = size else { return ask(group.size()) };
        let goal = Goal::Resize(group.resize(size).map_err(refusal)?);
        return Ok(Order::on(stack, goal.into()).into());
    }
    if stack.is_partial {
        return Err(ApiError::bad("the stack is partly applied: resume it first"));
    }
    let invalid = |error: Box<Diagnostic>| ApiError::bad(error.in_one_line());
    let identity = [&*stack.project_id, &stack.key.name];
    let node = calor_cloudify::Scalable::find(&source, identity, what, &[]).map_err(invalid)?;
    let Some(size) = size else { return ask(node.size()) };
    node.resize(&mut source, size).map_err(invalid)?;
    let request = Request { look: Look::Afresh, keeps_template: true, ..Request::default() };
    Ok(Order::on(stack, request).towards(source)?.into())
}

async fn signal(engine: &Engine, stack: &StackRecord, address: &Address) -> Result<Step> {
    let records = engine.store.resources(stack.id).await?;
    // A replaced deployment may be the one that waits, to run its DELETE action.
    for record in records.iter().rev().filter(|record| record.address == *address) {
        if scaling::is_policy(record) {
            let verdict = scaling::weigh(stack, &records, record, jiff::Timestamp::now());
            return match verdict.map_err(refusal)? {
                Verdict::Resize(resize) => Ok(Order::on(stack, Goal::Resize(resize).into()).into()),
                Verdict::Ignored(why) => Err(ApiError::busy(format!("it would do nothing: {why}"))),
            };
        }
        if let Some(endpoint) = inbox(engine, stack, record).await? {
            return Ok(Step::Signal(endpoint));
        }
    }
    Err(ApiError::busy(format!("`{address}` is not waiting for a signal")))
}

fn clear_hook(stack: &StackRecord, address: Address) -> Result<Step> {
    let mut paused = stack.unfinished().into_iter().flat_map(|operation| &operation.paused);
    match paused.find(|(at, _)| *at == address) {
        Some((_, hook)) => Ok(Step::ClearHook(address, *hook)),
        None => Err(ApiError::busy(format!("`{address}` is not waiting at a hook"))),
    }
}

async fn run(engine: &Engine, stack: &StackRecord, given: &Query) -> Result<Step> {
    let source = source_at(engine, stack, stack.revision).await?;
    if !is_blueprint(&source) {
        return Err(ApiError::bad("only a blueprint's stack has operations"));
    }
    let operation = given.get("operation").trim().to_owned();
    if operation.is_empty() {
        return Ok(Step::Ask("Name an operation of the blueprint's nodes.".to_owned()));
    }
    let lines = given.get("inputs").lines().filter(|line| !line.trim().is_empty());
    let inputs = lines.map(|line| {
        // The line is not quoted back, as it may be a secret that lost its key.
        let pair = line.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, value) = pair.ok_or_else(|| ApiError::bad("each input is a line KEY=VALUE"))?;
        Ok((name.into(), value.into()))
    });
    let errand = Errand {
        operation,
        nodes: given.get("nodes").split_whitespace().map(str::to_owned).collect(),
        instances: Vec::new(),
        types: Vec::new(),
        inputs: inputs.collect::<Result<_>>()?,
        order: calor_cloudify::Order::Install,
        stack: [stack.project_id.clone(), stack.key.name.clone()],
    };
    Ok(Step::Errand(calor_cloudify::compile_errand(&source, &errand).into()))
}

fn number<T: std::str::FromStr>(given: &Query, name: &str) -> Result<T> {
    given.get(name).parse().map_err(|_| ApiError::bad(format!("the {name} is a whole number")))
}

pub(crate) fn refusal(failure: Failure) -> ApiError {
    let hint = failure.hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
    ApiError::bad(failure.message + &hint)
}

impl From<Order> for Step {
    fn from(order: Order) -> Self {
        Self::Operation(order.into())
    }
}
