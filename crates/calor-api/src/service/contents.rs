//! A stack's resources as the API lists them: those recorded, and those not yet begun.

use std::collections::HashMap;
use std::sync::Arc;

use calor_engine::{
    Action, Engine, Event, Outlined, Phase, RecordId, ResourceRecord, Role, StackRecord, Status,
    Store,
};
use calor_model::{Address, Name};
use indexmap::IndexMap;

use super::stack::outline;
use super::{Service, Stack};
use crate::error::Result;

/// All of one top stack, nested stacks included.
#[derive(Default)]
pub struct Contents {
    /// By parent and name: the present generation of each.
    recorded: HashMap<Option<RecordId>, IndexMap<Name, Arc<ResourceRecord>>>,
    outlined: HashMap<Option<Address>, Vec<Outlined>>,
    /// Where in its list each of those is.
    places: HashMap<Address, (Option<Address>, usize)>,
    /// Failures that came before the resource was touched, so that its record does not show them.
    failures: HashMap<Address, Event>,
}

/// One resource of one stack.
#[derive(Clone)]
pub struct Entry {
    pub name: Name,
    pub address: Address,
    pub type_name: Name,
    pub record: Option<Arc<ResourceRecord>>,
    /// None until it is begun.
    pub status: Option<Status>,
    pub reason: String,
    pub required_by: Vec<Name>,
}

impl Contents {
    pub(crate) async fn recorded(service: &Service, top: &StackRecord) -> Result<Self> {
        Self::in_store(&*service.store, top).await
    }

    async fn in_store(store: &dyn Store, top: &StackRecord) -> Result<Self> {
        let mut contents = Self::default();
        for record in store.salvaged_resources(top.id).await? {
            if record.role == Role::Owned {
                continue;
            }
            let siblings = contents.recorded.entry(record.parent).or_default();
            if !record.superseded || siblings.get(&record.name).is_none_or(|old| old.superseded) {
                siblings.insert(record.name.clone(), record.into());
            }
        }
        Ok(contents)
    }

    /// With what an unfinished or failed operation has not come to.
    pub(crate) async fn expected(service: &Service, top: &StackRecord) -> Result<Self> {
        Self::read(&service.reading_engine(&top.project_id, None), top).await
    }

    /// The same, with no service. The engine needs no cloud.
    pub async fn read(engine: &Engine, top: &StackRecord) -> Result<Self> {
        let mut contents = Self::in_store(&*engine.store, top).await?;
        let is_heading_for_nothing = top.status.action == Action::Delete
            || (top.status.action == Action::Rollback && top.good_revision.is_none());
        if !top.status.is_complete() && !is_heading_for_nothing {
            match outline(engine, top).await {
                // What is recorded can still be shown.
                Err(error) if error.is_damage() => {}
                outline => contents.expect(outline?.resources),
            }
        }
        if top.status.phase == Phase::Failed {
            for event in engine.store.events(top.id, 0, usize::MAX).await? {
                match event.address.clone() {
                    None if event.status.phase == Phase::InProgress => contents.failures.clear(),
                    Some(address)
                        if event.record.is_none() && event.status.phase == Phase::Failed =>
                    {
                        contents.failures.insert(address, event);
                    }
                    _ => {}
                }
            }
        }
        Ok(contents)
    }

    pub(crate) fn expect(&mut self, resources: Vec<Outlined>) {
        for resource in resources {
            let siblings = self.outlined.entry(resource.parent.clone()).or_default();
            self.places.insert(resource.address.clone(), (resource.parent.clone(), siblings.len()));
            siblings.push(resource);
        }
    }

    pub(crate) fn all_records(&self) -> impl Iterator<Item = &Arc<ResourceRecord>> {
        self.recorded.values().flat_map(IndexMap::values)
    }

    pub(crate) fn records(&self, stack: &Stack) -> impl Iterator<Item = &Arc<ResourceRecord>> {
        let parent = stack.module.as_ref().map(|module| module.id);
        self.recorded.get(&parent).into_iter().flat_map(IndexMap::values)
    }

    /// What the templates ask for directly inside a module, or at the top.
    pub(crate) fn outlined(&self, module: Option<&Address>) -> &[Outlined] {
        self.outlined.get(&module.cloned()).map(Vec::as_slice).unwrap_or_default()
    }

    /// `stack`, and then those inside it down to `depth` levels.
    pub(crate) fn stacks(&self, stack: &Stack, depth: usize) -> Vec<Stack> {
        let mut stacks = vec![stack.clone()];
        for module in self.records(stack).filter(|record| record.role == Role::Module && depth > 0)
        {
            stacks.extend(self.stacks(&stack.nested(module), depth - 1));
        }
        stacks
    }

    pub fn outline_of(&self, address: &Address) -> Option<&Outlined> {
        let (parent, place) = self.places.get(address)?;
        self.outlined.get(parent)?.get(*place)
    }

    /// Under the names that the API gives them.
    pub(crate) fn entries(&self, stack: &Stack) -> Vec<Entry> {
        let records: Vec<_> = self.records(stack).collect();
        let mut entries = self.merge(self.outlined(stack.address()), &records);
        entries.iter_mut().for_each(|entry| entry.name = stack.name_of(&entry.name));
        entries
    }

    /// What is directly inside another entry, or at the top.
    pub fn inside(&self, outer: Option<&Entry>) -> Vec<Entry> {
        let records = match outer {
            Some(outer) => outer.module().and_then(|module| self.recorded.get(&Some(module.id))),
            None => self.recorded.get(&None),
        };
        let records: Vec<_> = records.into_iter().flat_map(IndexMap::values).collect();
        self.merge(self.outlined(outer.map(|outer| &outer.address)), &records)
    }

    /// The entries of a stack that has no records, in the order of [`Contents::outlined`].
    pub(crate) fn awaited(&self, module: Option<&Address>) -> Vec<Entry> {
        self.merge(self.outlined(module), &[])
    }

    fn merge(&self, outlined: &[Outlined], records: &[&Arc<ResourceRecord>]) -> Vec<Entry> {
        let mut entries: IndexMap<Name, Entry> =
            outlined.iter().map(|found| (found.name.clone(), Entry::awaited(found))).collect();
        entries.extend(records.iter().map(|record| (record.name.clone(), Entry::of(record))));

        let names: HashMap<_, _> = records.iter().map(|at| (at.id, &at.name)).collect();
        let recorded_edges = records.iter().flat_map(|record| {
            let required = record.requires.iter().filter_map(|id| names.get(id));
            required.map(|required| (*required, &record.name))
        });
        let outlined_edges = outlined
            .iter()
            .flat_map(|found| found.requires.iter().map(|required| (required, &found.name)));
        let edges: indexmap::IndexSet<_> = recorded_edges.chain(outlined_edges).collect();
        for (required, dependant) in edges {
            if let Some(entry) = entries.get_mut(required) {
                entry.required_by.push(dependant.clone());
            }
        }
        for entry in entries.values_mut() {
            if let Some(event) = self.failures.get(&entry.address) {
                (entry.status, entry.reason) = (Some(event.status), event.reason.clone());
            }
        }
        entries.into_values().collect()
    }
}

impl Entry {
    fn awaited(outlined: &Outlined) -> Self {
        Self {
            name: outlined.name.clone(),
            address: outlined.address.clone(),
            type_name: outlined.type_name.clone(),
            record: None,
            status: None,
            reason: String::new(),
            required_by: Vec::new(),
        }
    }

    /// Its record, if it is a nested template or a group.
    pub fn module(&self) -> Option<&Arc<ResourceRecord>> {
        self.record.as_ref().filter(|record| record.role == Role::Module)
    }

    pub fn physical_id(&self) -> &str {
        self.record.as_ref().and_then(|record| record.physical_id.as_deref()).unwrap_or_default()
    }

    /// The physical id, masked if it is a secret.
    pub fn shown_id(&self) -> &str {
        self.record.as_ref().and_then(|record| record.shown_id()).unwrap_or_default()
    }

    fn of(record: &Arc<ResourceRecord>) -> Self {
        Self {
            name: record.name.clone(),
            address: record.address.clone(),
            type_name: record.type_name.clone(),
            record: Some(record.clone()),
            status: Some(record.status),
            reason: record.reason.clone(),
            required_by: Vec::new(),
        }
    }
}
