//! Gives resources other addresses, and takes that back.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::error::EngineError;
use crate::ledger::Ledger;
use calor_core::{
    Action, DeletionPolicy, Move, Origin, RecordId, ResourceRecord, Role, Transition,
};
use calor_model::{Address, Name};
use uuid::Uuid;

/// The first depends on the second.
type Edge = (RecordId, RecordId);

/// A change of address that has been made in the ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Moved {
    pub record: RecordId,
    pub from: Address,
}

impl Ledger {
    /// Every generation at the address.
    pub(crate) fn at(&self, address: &Address) -> Vec<Arc<ResourceRecord>> {
        let is_there =
            |record: &ResourceRecord| record.address == *address && record.role != Role::Owned;
        self.all().filter(|record| is_there(record)).cloned().collect()
    }

    /// Moves generations of one resource, with all inside them, and notes the move as pending.
    pub(crate) fn relocate(
        &mut self,
        generations: Vec<Arc<ResourceRecord>>,
        to: &Address,
    ) -> Result<Vec<Moved>, EngineError> {
        let last = self.all().flat_map(|record| &record.moves).map(|moved| moved.number).max();
        let number = last.unwrap_or(0) + 1;
        let moved = self.shift(generations, to)?;
        for Moved { record, from } in &moved {
            self.change(*record, |record| {
                record.moves.push(Move { number, from: from.clone(), revision: None });
                record.intended_address = None;
            });
        }
        Ok(moved)
    }

    /// Puts each resource where this revision had it. That is a pending move like any other.
    pub(crate) fn follow_moves_to(&mut self, revision: u32) -> Vec<Moved> {
        let is_later = |moved: &Move| moved.revision.is_none_or(|first| first > revision);
        let mut all = Vec::new();
        for (number, from) in self.moves_back(is_later) {
            all.extend(self.relocate(self.moved_by(number), &from).unwrap_or_default());
        }
        net(all, self)
    }

    /// Undoes the pending moves, and leaves only a note of where each resource had been put.
    pub(crate) fn take_back_moves(&mut self) -> Vec<Moved> {
        let mut all = Vec::new();
        for (number, from) in self.moves_back(|moved| moved.revision.is_none()) {
            for moved in self.shift(self.moved_by(number), &from).unwrap_or_default() {
                self.change(moved.record, |record| {
                    record.moves.retain(|it| it.number != number);
                    record.intended_address.get_or_insert_with(|| moved.from.clone());
                });
                all.push(moved);
            }
        }
        net(all, self)
    }

    /// This revision is complete with the resources where they are.
    pub(crate) fn settle_moves(&mut self, revision: u32) {
        let moved = self.all().filter(|record| record.pending_move().is_some());
        for id in moved.map(|record| record.id).collect::<Vec<_>>() {
            self.change(id, |record| {
                record.moves.iter_mut().for_each(|moved| _ = moved.revision.get_or_insert(revision))
            });
        }
    }

    /// The parent and name that `address` stands for. A nested stack on the way that has no record
    /// gets a placeholder, which the next operation takes for whatever module it finds there.
    pub(crate) fn make_room(
        &mut self,
        address: &Address,
    ) -> Result<(Option<RecordId>, Name), EngineError> {
        let refused = |message| EngineError::refused(message, None);
        let mut names = address.names().unwrap_or_default();
        let name = names.pop().ok_or_else(|| refused(format!("`{address}` is not an address")))?;
        let (mut parent, mut path) = (None, None);
        for name in names {
            let here = Address::new(path.as_ref(), &name);
            let generations = self.generations(parent, &name);
            let module = generations.iter().filter(|record| record.role == Role::Module);
            parent = Some(match module.max_by_key(|record| !record.superseded) {
                Some(record) => record.id,
                None if generations.is_empty() => {
                    let ids = (self.next_id(), Uuid::new_v4());
                    self.add_placeholder(ids, parent, name, &here)
                }
                None => return Err(refused(format!("`{here}` is not a nested stack or a group"))),
            });
            path = Some(here);
        }
        Ok((parent, name))
    }

    /// Records a module under `id`, in place of whatever had that id.
    pub(crate) fn add_placeholder(
        &mut self,
        (id, uuid): (RecordId, Uuid),
        parent: Option<RecordId>,
        name: Name,
        at: &Address,
    ) -> RecordId {
        let mut record =
            ResourceRecord::new(id, uuid, name, at.clone(), Name::default(), Origin::Made(0));
        (record.parent, record.role) = (parent, Role::Module);
        (record.status, record.physical_id) = (Action::Adopt.complete(), Some(uuid.to_string()));
        record.advance(Transition::Identify).ok();
        self.remove(id);
        self.insert(record);
        id
    }

    /// The number and former address of each chosen move, newest first.
    fn moves_back(&self, is_chosen: impl Fn(&Move) -> bool) -> Vec<(u64, Address)> {
        let moves = self.all().flat_map(|record| &record.moves).filter(|moved| is_chosen(moved));
        let moves: BTreeSet<_> = moves.map(|moved| (moved.number, moved.from.clone())).collect();
        moves.into_iter().rev().collect()
    }

    fn moved_by(&self, number: u64) -> Vec<Arc<ResourceRecord>> {
        let is_it = |record: &ResourceRecord| record.moves.iter().any(|it| it.number == number);
        self.all().filter(|record| is_it(record)).cloned().collect()
    }

    /// Whatever has come to hold `to` gives way, as it would to a replacement.
    fn shift(
        &mut self,
        generations: Vec<Arc<ResourceRecord>>,
        to: &Address,
    ) -> Result<Vec<Moved>, EngineError> {
        let Some(first) = generations.first().cloned() else { return Ok(Vec::new()) };
        let from = &first.address;
        if from.contains(to) {
            let hint = "move it to another name first, and from there to its place";
            let message = format!("`{from}` cannot be moved into itself");
            return Err(EngineError::refused(message, Some(hint)));
        }
        let (parent, name) = self.make_room(to)?;
        for occupant in self.generations(parent, &name) {
            self.change(occupant.id, |occupant| occupant.superseded = true);
        }
        let edges = if parent == first.parent { Vec::new() } else { detach(self, &generations) };
        let mut moved = Vec::new();
        for record in self.with_descendants(generations) {
            let inner = record.address.as_str().strip_prefix(from.as_str()).unwrap_or_default();
            let Some(mut record) = self.get(record.id).map(|record| (**record).clone()) else {
                continue;
            };
            record.address = format!("{to}{inner}").as_str().into();
            if inner.is_empty() {
                (record.parent, record.name) = (parent, name.clone());
                moved.push(Moved { record: record.id, from: from.clone() });
            }
            self.remove(record.id);
            self.insert(record);
        }
        attach(self, edges);
        Ok(moved)
    }
}

/// One move for each record, from where it first was, and none if it is there again.
pub(crate) fn net(mut moves: Vec<Moved>, ledger: &Ledger) -> Vec<Moved> {
    let mut seen = HashSet::new();
    moves.retain(|Moved { record, from }| {
        seen.insert(*record) && ledger.get(*record).is_some_and(|record| record.address != *from)
    });
    moves
}

/// Takes records out of their siblings' edges, and returns all that ordered them: their own edges
/// first, then those of the modules around them. A module's promise to retain them stays too.
fn detach(ledger: &mut Ledger, records: &[Arc<ResourceRecord>]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for record in records {
        for holder in ledger.lineage(record) {
            edges.extend(required(holder).map(|id| (record.id, id)));
            let dependants = ledger.children(holder.parent);
            let dependants = dependants.filter(|other| required(other).any(|id| id == holder.id));
            edges.extend(dependants.map(|other| (other.id, record.id)));
        }
        if ledger.is_retained(record) {
            ledger.change(record.id, |record| record.deletion_policy = DeletionPolicy::Retain);
        }
    }
    for &(dependant, dependency) in &edges {
        ledger.change(dependant, |record| {
            record.requires.retain(|id| *id != dependency);
            record.required_before.retain(|id| *id != dependency);
        });
    }
    edges
}

/// Edges join only siblings, so each is raised to the modules that are. One that would close a
/// cycle is left out: the next operation records the template's own.
fn attach(ledger: &mut Ledger, edges: Vec<Edge>) {
    let mut raised = HashSet::new();
    for edge in edges {
        let Some((dependant, dependency)) = raise(ledger, edge) else { continue };
        if raised.insert((dependant, dependency)) && !reaches(ledger, dependency, dependant) {
            ledger.change(dependant, |record| {
                let all: BTreeSet<_> =
                    record.requires.iter().copied().chain([dependency]).collect();
                record.requires = all.into_iter().collect();
            });
        }
    }
}

fn raise(ledger: &Ledger, (dependant, dependency): Edge) -> Option<Edge> {
    let dependency = ledger.get(dependency)?;
    ledger.lineage(ledger.get(dependant)?).find_map(|left| {
        let right = ledger.lineage(dependency).find(|right| right.parent == left.parent)?;
        Some((left.id, right.id))
    })
}

/// Linear in what `start` depends on.
fn reaches(ledger: &Ledger, start: RecordId, goal: RecordId) -> bool {
    let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(id) = pending.pop() {
        let next = ledger.get(id).into_iter().flat_map(|record| required(record));
        pending.extend(next.filter(|id| seen.insert(*id)));
    }
    seen.contains(&goal)
}

fn required(record: &ResourceRecord) -> impl Iterator<Item = RecordId> {
    record.requires.iter().chain(&record.required_before).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::tests::{id_at, ledger};

    fn relocate(ledger: &mut Ledger, from: &str, to: &str) {
        assert!(ledger.relocate(ledger.at(&from.into()), &to.into()).is_ok());
    }

    fn address_of(ledger: &Ledger, physical_id: &str) -> String {
        let record = id_at(ledger, physical_id).and_then(|id| ledger.get(id));
        record.map(|record| record.address.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_swap_and_a_move_into_a_moved_module_are_taken_back_in_order() {
        let mut ledger = ledger(&["a", "b", "tier", "tier.net"]);
        for (from, to) in [("a", "c"), ("b", "a"), ("c", "tier.b"), ("tier", "outer.tier")] {
            relocate(&mut ledger, from, to);
        }
        assert_eq!(address_of(&ledger, "a"), "outer.tier.b");
        assert_eq!(ledger.take_back_moves().len(), 3);
        for original in ["a", "b", "tier.net"] {
            assert_eq!(address_of(&ledger, original), original);
        }
        assert!(ledger.all().all(|record| record.moves.is_empty()));
    }

    #[test]
    fn each_revision_gets_the_address_that_it_had() {
        let mut ledger = ledger(&["a"]);
        relocate(&mut ledger, "a", "b");
        ledger.settle_moves(2);
        for (goal, next, address) in [(2, 3, "b"), (1, 4, "a"), (3, 5, "b"), (4, 6, "a")] {
            ledger.follow_moves_to(goal);
            ledger.settle_moves(next);
            assert_eq!(address_of(&ledger, "a"), address, "revision {goal}");
        }
    }
}
