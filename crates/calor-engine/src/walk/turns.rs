//! The order that rolling groups put on a walk. Each sequence goes by the number of a node.

use calor_model::Name;

use super::Tree;
use crate::site::{NodeId, Parent};
use calor_core::Turn;

impl Tree {
    /// The turns of a step that has this position among those of one resource.
    pub(crate) fn turns_within(&self, node: NodeId, position: usize) -> Vec<Turn> {
        let (mut turns, mut inner) = (vec![Turn { sequence: node, position }], &self.nodes[node]);
        while let Some(owner) = &self.instances[inner.instance].owner {
            let sequence = owner.site.node;
            // The odd positions are the clean-ups.
            turns.extend(inner.batch.map(|batch| Turn { sequence, position: 2 * batch }));
            inner = &self.nodes[sequence];
        }
        turns.reverse();
        turns
    }

    /// Each clean-up between two batches, with its group and members. Inner groups come first.
    pub(crate) fn clean_ups(&self) -> Vec<(Vec<Turn>, Parent, Vec<Name>)> {
        let mut clean_ups = Vec::new();
        for instance in self.instances.iter().rev() {
            let Some((group, owner)) = instance.group.as_ref().zip(instance.owner.as_ref()) else {
                continue;
            };
            for (number, [batch, _]) in group.batches.array_windows().enumerate() {
                let names = batch.iter().map(|member| self.resource(*member).0.clone()).collect();
                let turns = self.turns_within(owner.site.node, 2 * number + 1);
                clean_ups.push((turns, instance.record, names));
            }
        }
        clean_ups
    }
}
