//! What is true of a stack's records at every commit.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use calor_engine::{Phase, ResourceRecord, Role, StackRecord};
use calor_model::Address;

pub(crate) fn check(stack: &StackRecord, records: &[ResourceRecord]) -> Result<()> {
    let by_id: HashMap<_, _> = records.iter().map(|record| (record.id, record)).collect();
    let (mut places, mut physical_ids) = (HashSet::new(), HashSet::new());
    for record in records {
        let address = &record.address;
        let parent = record.parent.map(|id| by_id.get(&id));
        ensure!(!matches!(parent, Some(None)), "`{address}` has lost its parent");
        let parent = parent.flatten();
        ensure!(
            *address == Address::new(parent.map(|parent| &parent.address), &record.name),
            "`{address}` is not inside its parent"
        );
        ensure!(
            parent.is_none_or(|it| (it.role == Role::Module) != (record.role == Role::Owned)),
            "`{address}` has the wrong kind of parent"
        );
        ensure!(
            record.superseded || places.insert((record.parent, &record.name)),
            "two records hold `{address}`"
        );
        let mut required = record.requires.iter().filter_map(|id| by_id.get(id));
        ensure!(
            required.all(|other| other.parent == record.parent),
            "`{address}` depends on what is not its sibling"
        );
        ensure!(
            !record.is_ready() || record.physical_id.is_some(),
            "`{address}` is ready with no id"
        );
        // A natural key, such as a key pair's name, passes from one generation to the next.
        if let Some(id) = record.physical_id.as_ref().filter(|id| is_generated(id)) {
            ensure!(physical_ids.insert((id, &record.implementation)), "two records hold `{id}`");
        }
        ensure!(
            stack.status.phase == Phase::InProgress || record.status.phase != Phase::InProgress,
            "an operation has ended, and `{address}` is still {}",
            record.status
        );
    }
    Ok(())
}

fn is_generated(id: &str) -> bool {
    id.len() == 36 || id.starts_with("http")
}
