//! Adopts stacks from a running Heat. Heat and the cloud are only read, and each stack is
//! recorded in one commit, so an import can be stopped and repeated at any time.

mod client;
mod resources;
mod source;

use std::collections::HashMap;
use std::sync::Arc;

use calor_engine::{
    Action, Batch, Compiler, Engine, EngineError, Failure, ForeignResource, ForeignStack,
    ForeignStatus, Phase, RecordId, ResourceRecord, StackId, StackKey, StackQuery, StackRecord,
    Store,
};
use calor_model::{Address, Diagnostic, Name, Value};
use calor_openstack::Session;
use calor_resources::{Callbacks, Resources, former_source};

pub use self::client::Listed;
use self::client::{Heat, parse_status};
use super::stacks::request::{stored, with_options};
use crate::error::ApiError;
use crate::service::StackMetadata;

/// Gives the value of a hidden parameter that Heat will not show, if it can.
pub type Hidden<'a> = &'a (dyn Fn(&str) -> Option<Value> + Sync);

pub struct Importer {
    /// Its orchestration endpoint is Heat's.
    pub session: Session,
    pub store: Arc<dyn Store>,
    pub compiler: Arc<dyn Compiler>,
    pub callbacks: Callbacks,
    /// What stands for the cloud in its stacks' keys.
    pub cloud: String,
    /// What the stacks of the session's own project begin their settings with.
    pub settings: Value,
    /// All is done but the commit.
    pub is_dry_run: bool,
}

pub struct Imported {
    pub progress: Progress,
    pub warnings: Vec<Diagnostic>,
    pub guests: Vec<Guest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Imported,
    /// It had changed in Heat since it was imported.
    Renewed,
    Unchanged,
    /// calor has worked on it since, so it is calor's.
    Kept,
    /// It came with the stack whose `OS::Heat::Stack` it is.
    Nested,
}

/// A server whose guest was told to poll Heat, and has not called calor.
pub struct Guest {
    pub address: Address,
    pub server_id: String,
    pub polls: String,
}

impl Importer {
    /// The top stacks that Heat shows the session, or those of them with this name or id.
    pub async fn list(&self, name_or_id: Option<&str>) -> Result<Vec<Listed>, EngineError> {
        Heat(self.session.clone()).list(name_or_id).await.map_err(EngineError::Cloud)
    }

    /// After an error the store has the stack as before or, if a renewal was cut short, not at all.
    pub async fn import(
        &self,
        stack: &Listed,
        hidden: Hidden<'_>,
    ) -> Result<Imported, EngineError> {
        let (heat, key) = (Heat(self.session.clone()), self.key(stack));
        let lease = self.store.lock(&key, "an import from Heat").await?;
        let earlier = self.earlier(stack).await?;
        if earlier.as_ref().is_some_and(|holder| holder.id.0 != stack.id) {
            let progress = Progress::Nested;
            return Ok(Imported { progress, warnings: Vec::new(), guests: Vec::new() });
        }
        if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.serial > 1) {
            return self.as_recorded(earlier.id, Progress::Kept).await;
        }
        let shown = heat.show(stack).await.map_err(EngineError::Cloud)?;
        let state = parse_status(&shown, "stack").map_err(EngineError::Cloud)?;
        require_settled(&state)?;
        let resources = resources::read(&heat, stack).await.map_err(EngineError::Cloud)?;
        if let Some(earlier) = &earlier
            && self.is_unchanged(earlier, &state, &resources).await?
        {
            return self.as_recorded(earlier.id, Progress::Unchanged).await;
        }

        let source = source::read(&heat, stack, hidden).await.map_err(EngineError::Refused)?;
        let owner = shown["stack_owner"].as_str().map(str::to_owned);
        let metadata = with_options(
            StackMetadata { owner, is_imported: true, ..StackMetadata::default() },
            &shown,
            &source,
        )?;
        let is_own = self.session.project_id().await.is_ok_and(|own| own == stack.project_id);
        let settings = if is_own { self.settings.clone() } else { Value::NULL };
        let foreign = ForeignStack {
            id: StackId(stack.id),
            project_id: stack.project_id.clone(),
            state: state.clone(),
            source: stored(&source)?,
            settings: metadata.added_to(settings).map_err(ApiError::from)?,
            resources,
        };
        let (batch, mut warnings) =
            self.engine(stack, is_own).prepare_adoption(&key, foreign).await?;
        warnings.extend(unapplied(&state));
        self.require_alone(&batch).await?;
        let latest = heat.show(stack).await.and_then(|shown| client::parse_status(&shown, "stack"));
        if latest.map_err(EngineError::Cloud)? != state {
            return Err(refused("it changed in Heat while it was read", "import it again"));
        }

        let guests = self.guests(batch.stack_id, batch.records.iter().map(Arc::as_ref));
        let progress = if earlier.is_some() { Progress::Renewed } else { Progress::Imported };
        let imported = Imported { progress, warnings, guests: guests.await? };
        if !self.is_dry_run {
            if let Some(earlier) = earlier {
                lease.commit(Batch { remove_stack: true, ..Batch::new(earlier.id) }).await?;
            }
            lease.commit(batch).await?;
        }
        Ok(imported)
    }

    fn key(&self, stack: &Listed) -> StackKey {
        StackKey {
            cloud: self.cloud.clone(),
            region: self.session.config().region.clone().unwrap_or_default(),
            project: stack.project_id.clone(),
            name: stack.name.clone(),
        }
    }

    fn engine(&self, stack: &Listed, is_own: bool) -> Engine {
        let session = if is_own {
            self.session.clone()
        } else {
            self.session.on_behalf_of(&stack.project_id)
        };
        Engine {
            store: self.store.clone(),
            compiler: self.compiler.clone(),
            catalog: Arc::new(Resources::with_callbacks(session, self.callbacks.clone())),
            settings: calor_engine::Settings::default(),
        }
    }

    /// What an earlier import made of the stack, even if that has been deleted since, or else the
    /// stack that it is nested in.
    async fn earlier(&self, stack: &Listed) -> Result<Option<StackRecord>, EngineError> {
        let holders = self.store.select(StackQuery::Id(stack.id)).await?;
        let holders = holders.into_iter().filter(|holder| holder.project_id == stack.project_id);
        if let Some(holder) = holders.min_by_key(|holder| holder.id.0 != stack.id) {
            return Ok(Some(holder));
        }
        let named = StackQuery::Named { project_id: &stack.project_id, name: &stack.name };
        if self.store.select(named).await?.iter().any(|other| other.key.cloud == self.cloud) {
            let hint = "delete one of the two, or let go of calor's with `calor forget --all`";
            return Err(refused("calor has another stack of this name in its project", hint));
        }
        Ok(None)
    }

    /// Two records of one stack would each delete its resources.
    async fn require_alone(&self, batch: &Batch) -> Result<(), EngineError> {
        for module in batch.records.iter().filter(|record| record.stack_name.is_some()) {
            let holders = self.store.select(StackQuery::Id(module.uuid)).await?;
            if let Some(top) = holders.iter().find(|holder| holder.id.0 == module.uuid) {
                let message = format!("its `{}` was imported by itself", module.address);
                let hint = format!("let go of that with `calor forget {} --all`", top.key.name);
                return Err(refused(&message, &hint));
            }
        }
        Ok(())
    }

    async fn is_unchanged(
        &self,
        earlier: &StackRecord,
        state: &ForeignStatus,
        resources: &[ForeignResource],
    ) -> Result<bool, EngineError> {
        let records = self.store.resources(earlier.id).await?;
        let places = records.iter().map(|record| ((record.parent, &record.name), record)).collect();
        Ok((earlier.status, earlier.updated_at) == (state.status, state.updated_at)
            && are_recorded(&places, None, resources))
    }

    async fn as_recorded(&self, id: StackId, progress: Progress) -> Result<Imported, EngineError> {
        let records = self.store.resources(id).await?;
        Ok(Imported { progress, warnings: Vec::new(), guests: self.guests(id, &records).await? })
    }

    async fn guests(
        &self,
        stack: StackId,
        records: impl IntoIterator<Item = &ResourceRecord>,
    ) -> Result<Vec<Guest>, EngineError> {
        let (signal_store, mut guests) = (self.store.signal_store(), Vec::new());
        for record in records {
            guests.extend(former_source(&*signal_store, stack, record).await?.map(|polls| Guest {
                address: record.address.clone(),
                server_id: record.physical_id.clone().unwrap_or_default(),
                polls,
            }));
        }
        Ok(guests)
    }
}

impl From<ApiError> for EngineError {
    fn from(error: ApiError) -> Self {
        Self::Refused(Failure::new(error.message))
    }
}

/// A nested stack can change with no word in the one around it, as when a group scales.
fn are_recorded(
    places: &HashMap<(Option<RecordId>, &Name), &ResourceRecord>,
    parent: Option<RecordId>,
    resources: &[ForeignResource],
) -> bool {
    let mut made = resources.iter().filter(|resource| resource.physical_id.is_some());
    made.all(|resource| {
        places.get(&(parent, &resource.name)).is_some_and(|record| {
            let ForeignStatus { status, updated_at, .. } = resource.state;
            record.status == status
                && (resource.stack_name.is_none() || record.updated_at == updated_at)
                && are_recorded(places, Some(record.id), &resource.members)
        })
    })
}

fn require_settled(state: &ForeignStatus) -> Result<(), EngineError> {
    let status = state.status;
    let hint = match (status.action, status.phase) {
        (_, Phase::InProgress) => "import it once that has ended",
        (Action::Delete, _) => "finish deleting it in Heat",
        (Action::Adopt, Phase::Failed) => "complete an update in Heat first",
        _ => return Ok(()),
    };
    Err(refused(&format!("it is {status} in Heat"), hint))
}

/// After an update that failed, Heat shows the template that it was heading for, and not what each
/// resource was last given.
fn unapplied(state: &ForeignStatus) -> Option<Diagnostic> {
    let actions = [Action::Update, Action::Rollback, Action::Restore];
    actions.iter().find(|action| state.status == action.failed())?;
    let message =
        format!("it is {} in Heat, so its template may be ahead of its resources", state.status);
    let hint = "`stack update --existing --converge` applies the rest, but for what the cloud does \
                not show, such as user data or a deployment's config";
    Some(Diagnostic::warning(&calor_model::Span::default(), message).with_hint(hint.to_owned()))
}

fn refused(message: &str, hint: &str) -> EngineError {
    EngineError::Refused(Failure::new(message).with_hint(hint.to_owned()))
}
