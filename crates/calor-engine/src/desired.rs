//! What a program asks for, for those who judge that: lint, and a team's rules.

use std::collections::HashSet;
use std::sync::Arc;

use calor_core::{DeletionPolicy, Expansion, ResourceType};
use calor_model::{Address, Expr, Name, Span, Value};

use crate::site::{Leaf, Presence, Site};

#[derive(Default)]
pub struct Desired {
    /// In the order of the walk, without nested stacks, groups and what is only referred to.
    pub resources: Vec<DesiredResource>,
    /// The groups whose members are not known yet. One resource may stand for all of them.
    pub undecided: Vec<Address>,
    retained: HashSet<String>,
}

pub struct DesiredResource {
    pub address: Address,
    /// As the template names it.
    pub type_name: Name,
    pub kind: Arc<dyn ResourceType>,
    /// Checked, with names as they were written. Any part may be unknown or secret.
    pub properties: Value,
    pub metadata: Value,
    /// Its name, or unknown. It is `Retain` inside a nested stack or a group that is retained.
    pub deletion_policy: Value,
    /// False if it rests on an unknown condition or count.
    pub is_certain: bool,
    /// Where its name stands.
    pub span: Span,
    /// The expression that gave the properties.
    pub written: Expr,
}

impl Desired {
    pub(crate) fn note_module(&mut self, site: &Site) {
        if site.deletion_policy == DeletionPolicy::Retain {
            self.retained.insert(site.address.to_string());
        }
    }

    pub(crate) fn note_group(&mut self, site: &Site, expansion: &Expansion) {
        self.undecided.extend(expansion.is_sample.then(|| site.address.clone()));
    }

    pub(crate) fn note_leaf(&mut self, leaf: &Leaf) {
        if leaf.external_id.is_some() {
            return;
        }
        let (site, address) = (&leaf.site, leaf.site.address.as_str());
        let mut around = address.match_indices('.').map(|(dot, _)| &address[..dot]);
        let deletion_policy = match around.any(|outer| self.retained.contains(outer)) {
            true => DeletionPolicy::Retain,
            false => site.deletion_policy,
        };
        let unknown = site.unknown_policy.clone();
        self.resources.push(DesiredResource {
            address: site.address.clone(),
            type_name: site.type_name.clone(),
            kind: leaf.kind.clone(),
            properties: leaf.properties.clone(),
            metadata: site.metadata.clone(),
            deletion_policy: unknown.unwrap_or_else(|| format!("{deletion_policy:?}").into()),
            is_certain: site.presence == Presence::Certain,
            span: site.span.clone(),
            written: site.written.clone(),
        });
    }
}
