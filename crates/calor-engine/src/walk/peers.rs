//! Finds the resource that an id stands for, whether or not it exists yet.

use calor_model::{Unknown, Value};

use super::tree::Tree;
use crate::site::Site;
use calor_core::{Peer, Peers, Place};

/// The tree as one resource sees it.
pub(super) struct Surroundings<'a> {
    pub tree: &'a Tree,
    pub site: &'a Site,
}

impl Surroundings<'_> {
    /// Lets later resources find this one while it has no id. An operation has records for that.
    pub(super) fn introduce(&self, properties: &Value) {
        let Site { node, address, implementation, .. } = self.site;
        if self.tree.context.journal.is_none() {
            let introduction = (*node, implementation.clone(), properties.clone());
            self.tree.introduced.borrow_mut().insert(address.clone(), introduction);
        }
    }
}

impl Peers for Surroundings<'_> {
    fn named_by(&self, id: &Value) -> Option<Peer> {
        let Self { tree, site } = self;
        let is_elsewhere =
            |place: &Place| place.is_known() && site.place.is_known() && !place.is(&site.place);
        if let Some(Unknown::IdOf(address)) = id.first_unknown().filter(|_| id.is_unknown()) {
            let (node, implementation, properties) = tree.introduced.borrow().get(address)?.clone();
            let is_sibling = tree.nodes[node].instance == tree.nodes[site.node].instance;
            let (address, data) = (address.clone(), Value::NULL);
            let is_elsewhere = is_elsewhere(&tree.instances[tree.nodes[node].instance].place());
            let peer = Peer { address, implementation, properties, data, is_sibling, is_elsewhere };
            return Some(peer);
        }
        let record = tree.context.ledger().known_in(&site.place, id.as_str()?)?.clone();
        Some(Peer {
            address: record.address.clone(),
            implementation: record.implementation.clone(),
            properties: record.properties.clone(),
            data: record.data.clone(),
            is_sibling: site.parent.recorded() == Some(record.parent),
            is_elsewhere: is_elsewhere(&record.place),
        })
    }
}
