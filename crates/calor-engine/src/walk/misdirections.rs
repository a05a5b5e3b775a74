//! Finds the directives that name nothing in the walked program.

use calor_model::{Diagnostic, Name, Span, did_you_mean};

use super::tree::{InstanceId, State, TOP, Tree};
use crate::site::NodeId;
use calor_core::{Directives, Pattern};

/// What a pattern leads to.
enum End {
    Node(NodeId),
    /// Something that is not there now, and may be with other values.
    Open,
}

impl Tree {
    /// Each mistake, after its entry as that is spelled.
    pub(crate) fn misdirections(&self, directives: &Directives) -> Vec<(String, Diagnostic)> {
        let protected =
            directives.protect.iter().map(|it| (it.to_string(), self.reach(it.names()).err()));
        let imported = directives.imports.keys().map(|address| {
            (address.to_string(), self.reach(&address.names().unwrap_or_default()).err())
        });
        let ignored =
            directives.ignore.iter().map(|it| (it.to_string(), self.find_property(it).err()));
        let all = protected.chain(imported).chain(ignored);
        all.filter_map(|(entry, error)| Some((entry, *error?))).collect()
    }

    fn find_property(&self, pattern: &Pattern) -> Result<(), Box<Diagnostic>> {
        let Some((property, names)) = pattern.names().split_last() else { return Ok(()) };
        let mut known = Vec::new();
        for end in self.reach(names)? {
            let End::Node(node) = end else { return Ok(()) };
            match &self.nodes[node].state {
                State::Leaf(kind, _) if kind.schema().properties.contains_key(&**property) => {
                    return Ok(());
                }
                State::Leaf(kind, _) if known.is_empty() => {
                    known.extend(kind.schema().properties.keys().map(ToString::to_string))
                }
                State::Leaf(..) | State::Module { .. } => {}
                State::Absent | State::Unknown | State::Unimplemented(_) => return Ok(()),
            }
        }
        let hint = did_you_mean(property, &known).or_else(|| {
            known.is_empty().then(|| "name a resource inside the nested stack or group".to_owned())
        });
        Err(mistake(format!("`{pattern}` names no property of a resource"), hint))
    }

    /// Linear in the resources that the names lead through.
    fn reach(&self, names: &[Name]) -> Result<Vec<End>, Box<Diagnostic>> {
        let (mut instances, mut ends) = (vec![TOP], Vec::new());
        for (depth, name) in names.iter().enumerate() {
            let is_empty = |it: &InstanceId| self.members(*it).is_empty();
            ends.extend(instances.iter().any(is_empty).then_some(End::Open));
            let nodes: Vec<_> = instances.iter().flat_map(|it| self.named(*it, name)).collect();
            if nodes.is_empty() && ends.is_empty() {
                let there = instances.iter().take(1).flat_map(|it| self.members(*it));
                let hint = did_you_mean(name, there.map(|node| self.resource(node).0));
                let address = names[..=depth].join(".");
                return Err(mistake(
                    format!("there is no resource `{address}` in the stack"),
                    hint,
                ));
            }
            instances.clear();
            for node in nodes {
                match self.nodes[node].state {
                    _ if depth + 1 == names.len() => ends.push(End::Node(node)),
                    State::Module { instance, .. } => instances.push(instance),
                    State::Leaf(..) => {}
                    State::Absent | State::Unknown | State::Unimplemented(_) => {
                        ends.push(End::Open)
                    }
                }
            }
        }
        Ok(ends)
    }

    /// A group of unknown size has one member that stands for all.
    fn named(&self, instance: InstanceId, name: &str) -> Vec<NodeId> {
        let is_sample = self.instances[instance].group.as_ref().is_some_and(|it| it.is_sample);
        match is_sample || Pattern::is_any(name) {
            true => self.members(instance).collect(),
            false => Vec::from_iter(self.find(instance, name)),
        }
    }
}

fn mistake(message: String, hint: Option<String>) -> Box<Diagnostic> {
    Diagnostic::error(&Span::default(), message).with_hint(hint).into()
}
