//! Holds resources back at the hidden barriers that the plan found.

use std::collections::HashMap;

use crate::site::NodeId;
use calor_model::Address;

/// Barriers go by address, since the resources on either side may not be in the tree yet.
#[derive(Default)]
pub(crate) struct Waits {
    barriers: Vec<Barrier>,
    holding: HashMap<Address, Vec<usize>>,
    held: HashMap<Address, Vec<usize>>,
}

struct Barrier {
    unfinished: usize,
    parked: Vec<NodeId>,
}

impl Waits {
    pub(crate) fn add(&mut self, before: Vec<Address>, after: Vec<Address>) {
        let number = self.barriers.len();
        self.barriers.push(Barrier { unfinished: before.len(), parked: Vec::new() });
        before
            .into_iter()
            .for_each(|address| self.holding.entry(address).or_default().push(number));
        after.into_iter().for_each(|address| self.held.entry(address).or_default().push(number));
    }

    /// Those before each barrier, and those after it.
    pub(crate) fn sides(&self) -> Vec<(Vec<&Address>, Vec<&Address>)> {
        let mut sides = vec![(Vec::new(), Vec::new()); self.barriers.len()];
        for (address, numbers) in &self.holding {
            numbers.iter().for_each(|number| sides[*number].0.push(address));
        }
        for (address, numbers) in &self.held {
            numbers.iter().for_each(|number| sides[*number].1.push(address));
        }
        sides
    }

    /// Keeps `node` if it has to wait, and says whether it did.
    pub(super) fn park(&mut self, address: &Address, node: NodeId) -> bool {
        let closed = self
            .held
            .get(address)
            .into_iter()
            .flatten()
            .find(|number| self.barriers[**number].unfinished > 0);
        closed.map(|number| self.barriers[*number].parked.push(node)).is_some()
    }

    /// The nodes to try again now that `address` is finished.
    pub(super) fn finished(&mut self, address: &Address) -> Vec<NodeId> {
        let mut woken = Vec::new();
        for number in self.holding.remove(address).unwrap_or_default() {
            let barrier = &mut self.barriers[number];
            barrier.unfinished -= 1;
            if barrier.unfinished == 0 {
                woken.append(&mut barrier.parked);
            }
        }
        woken
    }

    /// Opens every barrier, for when one waits for something that the plan foresaw in vain.
    pub(super) fn give_up(&mut self) -> Vec<NodeId> {
        std::mem::take(self).barriers.into_iter().flat_map(|barrier| barrier.parked).collect()
    }
}
