//! Records a whole stack that another owner has made, in one commit and only reading the cloud.
//!
//! The records say what the templates ask for, as if this engine had applied them. So the next
//! plan is empty, and drift stays drift until someone asks for it to be repaired.

mod adopter;
mod recovery;
mod taker;

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Diagnostic, Name, Program, Value};
use jiff::Timestamp;
use parking_lot::Mutex;

use self::adopter::Adopter;
pub use self::recovery::{LostStack, Recovery};
use crate::context::Context;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::walk::{Waits, walk};
use calor_core::{
    Action, Batch, Directives, Event, EventKind, FormerOwner, Lease, Message, OutputRecord,
    Revision, Role, StackId, StackKey, StackRecord, Status, StoreError,
};

/// A stack as its former owner has it.
pub struct ForeignStack {
    pub id: StackId,
    pub project_id: String,
    pub state: ForeignStatus,
    pub source: Arc<str>,
    /// Becomes [`StackRecord::settings`].
    pub settings: Value,
    /// Those that were begun, oldest first.
    pub resources: Vec<ForeignResource>,
}

pub struct ForeignResource {
    pub name: Name,
    /// A nested stack without one gets a new id.
    pub physical_id: Option<String>,
    pub state: ForeignStatus,
    /// The name of the nested stack that it is, if that is to be kept.
    pub stack_name: Option<String>,
    /// What is inside that nested stack.
    pub members: Vec<ForeignResource>,
    pub former_owner: Box<dyn FormerOwner>,
}

/// A status, and the times that go with it.
#[derive(Clone, Debug, PartialEq)]
pub struct ForeignStatus {
    pub status: Status,
    pub reason: String,
    pub created_at: Timestamp,
    pub updated_at: Option<Timestamp>,
}

/// Takes the journal's commits, and keeps their endpoints for the one real commit.
struct Outbox(Mutex<Batch>);

impl Engine {
    /// Gives the commit that records the stack, to be made under the lease of `key`, which must
    /// have no stack. It also gives warnings, such as where the cloud differs from the templates.
    pub async fn prepare_adoption(
        &self,
        key: &StackKey,
        foreign: ForeignStack,
    ) -> Result<(Batch, Vec<Diagnostic>), EngineError> {
        let program = self.compiler.compile(&foreign.source).map_err(EngineError::Source)?;
        let context =
            self.adopting(key, foreign.id, &foreign.project_id, &program, Arc::default()).await?;
        let adopter = Adopter::new(&context, &foreign.resources, foreign.is_whole());
        let work = async {
            let tree = walk(context.clone(), &program, Waits::default(), &adopter).await;
            let warnings = adopter.finish()?;
            let outputs = if foreign.is_whole() { tree.outputs(false).await } else { Vec::new() };
            Ok((outputs, warnings))
        };
        let ((outputs, warnings), outbox) = withholding(&context, foreign.id, work).await?;
        Ok((foreign.commit(&context, &program, outputs, outbox, "taken over"), warnings))
    }

    async fn adopting(
        &self,
        key: &StackKey,
        id: StackId,
        project_id: &str,
        program: &Program,
        directives: Arc<Directives>,
    ) -> Result<Arc<Context>, EngineError> {
        let mut context = self.context_over(key.clone(), Some(id), project_id, Ledger::default());
        context.settle_region().await?;
        context.set_parameters(program.parameters.clone().into());
        context.directives = directives;
        context.journal = Some(Journal::new(id));
        Ok(Arc::new(context))
    }
}

/// Does the work and commits nothing. The batch has the endpoints that it has set.
async fn withholding<T>(
    context: &Context,
    id: StackId,
    work: impl Future<Output = Result<T, EngineError>>,
) -> Result<(T, Batch), EngineError> {
    let Some(journal) = &context.journal else { return Ok((work.await?, Batch::new(id))) };
    let outbox = Outbox(Batch::new(id).into());
    let work = async {
        let done = work.await;
        journal.durable().await;
        done
    };
    let done = tokio::select! {
        biased;
        done = work => done?,
        error = journal.write(&context.ledger, &outbox) => return Err(error.into()),
    };
    Ok((done, outbox.0.into_inner()))
}

impl ForeignStack {
    fn is_whole(&self) -> bool {
        let changes = [Action::Create, Action::Update, Action::Rollback, Action::Restore];
        !changes.iter().any(|action| self.state.status == action.failed())
    }

    fn commit(
        self,
        context: &Context,
        program: &Program,
        outputs: Vec<OutputRecord>,
        outbox: Batch,
        summary: &str,
    ) -> Batch {
        let (key, is_whole) = (&context.key, self.is_whole());
        let Self { id, project_id, state, source, settings, .. } = self;
        let ForeignStatus { status, reason, created_at, updated_at } = state;
        let stack = StackRecord {
            damaged: false,
            id,
            key: key.clone(),
            project_id,
            default_region: key.default_region(&context.own_region),
            status,
            reason,
            serial: 1,
            revision: 1,
            good_revision: is_whole.then_some(1),
            good_serial: 1,
            is_partial: false,
            casualties: Default::default(),
            directives: None,
            created_at,
            updated_at,
            operation: None,
            description: program.root.description.clone(),
            parameters: context.parameters.clone(),
            outputs,
            settings,
        };
        let records: Vec<_> = context.ledger().all().cloned().collect();
        let named = records.iter().filter(|record| record.role != Role::Owned);
        let events =
            named.map(|record| Event::about(record, EventKind::Imported, summary.to_owned()));
        let summary = summary.to_owned();
        Batch {
            events: events.chain([Event::about_stack(&stack)]).collect(),
            revisions: vec![Revision {
                number: 1,
                time: Timestamp::now(),
                status,
                summary,
                author: None,
            }],
            sources: vec![(1, source)],
            endpoints: outbox.endpoints,
            stack: Some(stack),
            records,
            ..Batch::new(id)
        }
    }
}

impl ForeignStatus {
    /// Of what is adopted now.
    pub fn adopted(reason: &str) -> Self {
        let (status, created_at) = (Action::Adopt.complete(), Timestamp::now());
        Self { status, reason: reason.to_owned(), created_at, updated_at: None }
    }
}

#[async_trait]
impl Lease for Outbox {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.0.lock().endpoints.extend(batch.endpoints);
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        std::future::pending().await
    }
}
