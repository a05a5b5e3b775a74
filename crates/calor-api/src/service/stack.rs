//! Finds stacks as the API knows them: a nested template or a group is a stack with its own id.

use std::sync::Arc;

use calor_engine::{
    Engine, OperationKind, Outline, Phase, ResourceRecord, StackQuery, StackRecord, Status, Store,
};
use calor_model::{Address, Name};
use calor_openstack::Session;
use calor_source::Source;
use jiff::Timestamp;
use uuid::Uuid;

use super::members::shown_name;
use super::{Access, Caller, Contents, Service, StackMetadata};
use crate::error::{ApiError, Result};

#[derive(Clone)]
pub(crate) struct Stack {
    pub top: Arc<StackRecord>,
    pub metadata: Arc<StackMetadata>,
    /// The resource that it is, if it is nested.
    pub module: Option<Arc<ResourceRecord>>,
    /// What the API calls that resource.
    pub resource_name: Option<Name>,
    pub id: Uuid,
    pub name: String,
    pub parent: Option<Uuid>,
}

impl Stack {
    pub(crate) fn new(top: StackRecord) -> Self {
        let (id, name, metadata) = (top.id.0, top.key.name.clone(), StackMetadata::of(&top).into());
        Self {
            top: top.into(),
            metadata,
            module: None,
            resource_name: None,
            id,
            name,
            parent: None,
        }
    }

    pub(crate) fn nested(&self, module: &Arc<ResourceRecord>) -> Self {
        Self {
            name: module.nested_stack_name(&self.name),
            id: module.uuid,
            module: Some(module.clone()),
            resource_name: Some(self.name_of(&module.name)),
            parent: Some(self.id),
            ..self.clone()
        }
    }

    pub(crate) fn address(&self) -> Option<&Address> {
        self.module.as_ref().map(|module| &module.address)
    }

    /// What the API calls one of its resources.
    pub(crate) fn name_of(&self, resource: &Name) -> Name {
        shown_name(self.module.as_deref(), resource).unwrap_or_else(|| resource.clone())
    }

    pub(crate) fn status(&self) -> Status {
        self.state().0
    }

    /// With its reason. An operation on this stack alone begins before its record says so, and
    /// ends only when what it replaced is gone.
    pub(crate) fn state(&self) -> (Status, &str) {
        let top = (self.top.status, self.top.reason.as_str());
        let Some(module) = &self.module else { return top };
        let kind = self.top.operation.as_ref().map(|operation| &operation.kind);
        let is_own = matches!(kind, Some(OperationKind::Resize(it)) if *it == module.address);
        match (top.0.phase, module.status.phase) {
            (Phase::InProgress, _) | (Phase::Failed, Phase::Complete) if is_own => top,
            _ => (module.status, &module.reason),
        }
    }

    pub(crate) fn created_at(&self) -> Timestamp {
        self.module.as_ref().map_or(self.top.created_at, |module| module.created_at)
    }

    pub(crate) fn updated_at(&self) -> Option<Timestamp> {
        self.module.as_ref().map_or(self.top.updated_at, |module| module.updated_at)
    }

    /// The stack's record, if an operation can be run on this stack by itself.
    pub(crate) fn changeable(&self) -> Result<&StackRecord> {
        match &self.module {
            _ if self.top.is_deleted() => Err(ApiError::no_stack(&self.name)),
            Some(_) => {
                let (name, top) = (&self.name, &self.top.key.name);
                let message = format!("`{name}` is a part of stack `{top}`: change that one");
                Err(ApiError::refused("NotSupported", message))
            }
            None => Ok(self.top.require_sound().map(|()| &*self.top)?),
        }
    }
}

impl Service {
    /// The stacks of this cloud that `query` selects.
    pub(crate) async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>> {
        let mut stacks = self.store.select(query).await?;
        stacks.retain(|stack| self.serves(&stack.key));
        Ok(stacks)
    }

    /// The top stacks of the caller's project or, for an administrator, of every project.
    pub(crate) async fn stacks_in_reach(&self, caller: &Caller) -> Result<Vec<StackRecord>> {
        if caller.access != Access::Admin {
            return self.select(StackQuery::Project(&caller.project_id)).await;
        }
        let mut stacks = self.store.stacks().await?;
        stacks.retain(|stack| self.serves(&stack.key));
        Ok(stacks)
    }

    /// The stacks in the caller's reach that have this id, or hold a resource whose own id it is.
    pub(crate) async fn holding(&self, caller: &Caller, id: &str) -> Result<Vec<Stack>> {
        let Ok(id) = id.parse() else { return Ok(Vec::new()) };
        let mut stacks = self.select(StackQuery::Id(id)).await?;
        stacks.retain(|stack| caller.reaches(&stack.project_id));
        // Adoption lets a user choose a resource's id, which must not hide a stack.
        stacks.sort_by_key(|stack| (stack.id.0 != id, stack.created_at));
        Ok(stacks.into_iter().map(Stack::new).collect())
    }

    /// Only this finds a deleted stack.
    pub(crate) async fn stack_by_id(&self, caller: &Caller, id: &str) -> Result<Option<Stack>> {
        let is_it = |stack: &Stack| Ok(stack.id) == id.parse();
        for top in self.holding(caller, id).await? {
            if is_it(&top) {
                return Ok(Some(top));
            }
            if let Some(found) = self.descendants(&top).await?.into_iter().find(is_it) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// `identity` is an id, an ARN, or a name in the caller's project.
    pub(crate) async fn find_stack(&self, caller: &Caller, identity: &str) -> Result<Stack> {
        let arn = identity.strip_prefix("arn:openstack:heat::");
        let id = arn.and_then(|arn| arn.split('/').nth(2)).unwrap_or(identity);
        if let Some(stack) = self.stack_by_id(caller, id).await? {
            return Ok(stack);
        }
        let project_id = &caller.project_id;
        let named = self.select(StackQuery::Named { project_id, name: identity }).await?;
        if let Some(stack) = named.into_iter().next() {
            return Ok(Stack::new(stack));
        }
        // A nested stack's name begins with that of the stack around it.
        let may_be_nested = identity.matches('-').count() >= 2;
        let tops = match may_be_nested {
            true => self.select(StackQuery::Project(project_id)).await?,
            false => Vec::new(),
        };
        for top in tops.into_iter().filter(|top| identity.starts_with(&top.key.name)) {
            let mut nested = self.descendants(&Stack::new(top)).await?.into_iter();
            if let Some(found) = nested.find(|stack| stack.name == identity) {
                return Ok(found);
            }
        }
        Err(ApiError::no_stack(identity))
    }

    /// Every stack inside this one.
    pub(crate) async fn descendants(&self, stack: &Stack) -> Result<Vec<Stack>> {
        Ok(Contents::recorded(self, &stack.top).await?.stacks(stack, usize::MAX).split_off(1))
    }

    pub(crate) async fn source(&self, top: &StackRecord) -> Result<Source> {
        Ok(Source::from_stored(&source_text(&*self.store, top).await?)?)
    }

    /// `session` reads the attributes that expressions need and no record has.
    pub(crate) async fn outline(
        &self,
        top: &StackRecord,
        session: Option<&Session>,
    ) -> Result<Outline> {
        outline(&self.reading_engine(&top.project_id, session), top).await
    }
}

pub(super) async fn outline(engine: &Engine, top: &StackRecord) -> Result<Outline> {
    let program = engine.compiler.compile(&source_text(&*engine.store, top).await?);
    let program = program.map_err(|cause| ApiError::internal(&cause))?;
    Ok(engine.outline(&top.key, Some(top), &program).await?)
}

/// The text of the source that the stack is at, or is heading for.
async fn source_text(store: &dyn Store, top: &StackRecord) -> Result<Arc<str>> {
    top.require_sound()?;
    store.source(top.id, top.revision).await?.ok_or_else(|| ApiError::no_stack(&top.key.name))
}
