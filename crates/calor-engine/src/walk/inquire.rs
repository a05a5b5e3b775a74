//! Questions put to a tree that has been walked.

use calor_model::{Address, Name, Scope, Value};

use super::outputs::read_attributes;
use super::tree::{InstanceId, Reading, State, TOP, Tree};
use crate::site::Site;
use calor_core::{OutputRecord, Role};

/// A resource as its template describes it. Any value may be unknown.
#[derive(Clone, Debug)]
pub struct Outlined {
    pub address: Address,
    /// The nested template or group that holds it.
    pub parent: Option<Address>,
    pub name: Name,
    pub type_name: Name,
    pub implementation: Name,
    pub is_module: bool,
    /// The file of a nested template.
    pub template: Option<String>,
    /// The siblings that it depends on.
    pub requires: Vec<Name>,
    pub properties: Value,
    pub metadata: Value,
}

impl Tree {
    pub(crate) fn outlined(&self, site: Site, properties: Value) -> Outlined {
        let node = &self.nodes[site.node];
        let owner = self.instances[node.instance].owner.as_ref();
        let template = match node.state {
            State::Module { instance, .. } => Some(&self.instances[instance]),
            _ => None,
        };
        let template = template.filter(|inner| inner.group.is_none());
        Outlined {
            address: site.address,
            parent: owner.map(|owner| owner.site.address.clone()),
            name: site.name,
            type_name: site.type_name,
            implementation: site.implementation,
            is_module: site.role == Role::Module || matches!(node.state, State::Module { .. }),
            template: template.map(|inner| inner.module.name.clone()),
            requires: node.requires.iter().map(|other| self.resource(*other).0.clone()).collect(),
            properties,
            metadata: site.metadata,
        }
    }

    pub(crate) fn leaf_types(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter_map(|node| match &node.state {
            State::Leaf(kind, _) => Some(kind.schema().name.as_str()),
            State::Unimplemented(schema) => Some(schema.name.as_str()),
            State::Absent | State::Unknown | State::Module { .. } => None,
        })
    }

    pub(crate) async fn outputs_of(mut self, module: Option<&Address>) -> Vec<OutputRecord> {
        let Some(id) = module.map_or(Some(TOP), |address| self.instance_at(address)) else {
            return Vec::new();
        };
        self.settle(|tree| tree.evaluate_outputs(id, None)).await
    }

    pub(crate) async fn attributes_of(mut self, module: &Address) -> Value {
        let Some(node) = self.nodes.iter().position(|node| node.address == *module) else {
            return Value::empty_map();
        };
        let ask = |tree: &Tree| {
            let scope = tree.scope(tree.nodes[node].instance);
            scope.attributes(tree.resource(node).0).unwrap_or_else(|_| Value::empty_map())
        };
        self.settle(ask).await
    }

    fn instance_at(&self, address: &Address) -> Option<InstanceId> {
        self.instances.iter().position(|instance| {
            instance.owner.as_ref().is_some_and(|owner| owner.site.address == *address)
        })
    }

    /// Asks again for as long as the answer lacks attributes that can be read.
    async fn settle<T>(&mut self, ask: impl Fn(&Tree) -> T) -> T {
        self.reading = Reading::Latest;
        self.instances.iter_mut().for_each(|instance| instance.answers.get_mut().clear());
        loop {
            let answer = ask(self);
            let wanted = self.wanted.take();
            if wanted.is_empty()
                || read_attributes(self.context.clone(), wanted, false).await.is_err()
            {
                return answer;
            }
        }
    }
}
