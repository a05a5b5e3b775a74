//! Records a whole stack that another owner has made, in one commit and only reading the cloud.
//!
//! The records say what the templates ask for, as if this engine had applied them. So the next
//! plan is empty, and drift stays drift until someone asks for it to be repaired.

mod adopter;

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Diagnostic, Name, Value};
use jiff::Timestamp;
use parking_lot::Mutex;

use self::adopter::Adopter;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::walk::{Waits, walk};
use calor_core::{
    Action, Batch, Event, EventKind, FormerOwner, Lease, Message, Revision, Role, StackId,
    StackKey, StackRecord, Status, StoreError,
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
        let ForeignStack { id, project_id, state, source, settings, resources } = foreign;
        let program = self.compiler.compile(&source).map_err(EngineError::Source)?;
        let parameters = Value::from(program.parameters.clone());
        let mut context = self.context_over(key.clone(), Some(id), &project_id, Ledger::default());
        context.settle_region().await?;
        context.parameters = parameters.clone();
        context.journal = Some(Journal::new(id));
        let context = Arc::new(context);
        let Some(journal) = &context.journal else { unreachable!("it was just set") };

        let is_whole = state.status != Action::Create.failed();
        let (adopter, outbox) =
            (Adopter::new(&context, &resources, is_whole), Outbox(Batch::new(id).into()));
        let work = async {
            let tree = walk(context.clone(), &program, Waits::default(), &adopter).await;
            let warnings = adopter.finish()?;
            let outputs = if is_whole { tree.outputs(false).await } else { Vec::new() };
            journal.durable().await;
            Ok::<_, EngineError>((outputs, warnings))
        };
        let (outputs, warnings) = tokio::select! {
            biased;
            done = work => done?,
            error = journal.write(&context.ledger, &outbox) => return Err(error.into()),
        };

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
            parameters,
            outputs,
            settings,
        };
        let records: Vec<_> = context.ledger().all().cloned().collect();
        let named = records.iter().filter(|record| record.role != Role::Owned);
        let events =
            named.map(|record| Event::about(record, EventKind::Imported, "taken over".to_owned()));
        let summary = "taken over".to_owned();
        let batch = Batch {
            events: events.chain([Event::about_stack(&stack)]).collect(),
            revisions: vec![Revision {
                number: 1,
                time: Timestamp::now(),
                status,
                summary,
                author: None,
            }],
            sources: vec![(1, source)],
            endpoints: std::mem::take(&mut outbox.0.lock().endpoints),
            stack: Some(stack),
            records,
            ..Batch::new(id)
        };
        Ok((batch, warnings))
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
