//! What expressions see of the tree: parameters, conditions, references and attributes.

use std::sync::Arc;

use calor_model::schema::TypeSchema;
use calor_model::{
    Diagnostic, DiagnosticKind, EvalError, Expr, Map, Name, Note, Scope, StackIdentity, Unknown,
    Value, did_you_mean,
};

use super::outputs::Wanted;
use super::tree::{Instance, InstanceId, Reading, State, Tree};
use crate::site::{NodeId, View};
use calor_core::{GroupType, Members, TypeKind};

/// How many conditions may be waiting on one another.
const CONDITION_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct InstanceScope<'a> {
    tree: &'a Tree,
    id: InstanceId,
}

impl Tree {
    pub(super) fn scope(&self, instance: InstanceId) -> InstanceScope<'_> {
        InstanceScope { tree: self, id: instance }
    }
}

impl Scope for InstanceScope<'_> {
    fn parameter(&self, name: &str) -> Option<Value> {
        self.instance().parameters.get(name).cloned()
    }

    fn spend(&self, steps: usize, bytes: usize) -> Result<(), EvalError> {
        self.tree.meter.spend(steps, bytes)
    }

    fn condition(&self, name: &str) -> Result<Value, EvalError> {
        let Instance { module, conditions, .. } = self.instance();
        let Some((name, condition)) = module.conditions.get_key_value(name) else {
            let hint = did_you_mean(name, module.conditions.keys());
            return Err(EvalError::new(format!("there is no condition `{name}`"))
                .with_hint(hint)
                .refusing_stack());
        };
        match conditions.borrow().get(name) {
            Some(Some(result)) => return result.clone(),
            Some(None) => {
                return Err(EvalError::new(format!("condition `{name}` depends on itself"))
                    .refusing_stack());
            }
            None => {}
        }
        let depth = self.tree.condition_depth.get();
        if depth >= CONDITION_DEPTH {
            let message = format!(
                "conditions refer to one another past the limit of {CONDITION_DEPTH} levels"
            );
            return Err(EvalError::new(message).refusing_stack());
        }
        conditions.borrow_mut().insert(name.clone(), None);
        self.tree.condition_depth.set(depth + 1);
        let result =
            self.holds(condition).map(|holds| holds.map_or_else(Value::unknown, Value::from));
        self.tree.condition_depth.set(depth);
        conditions.borrow_mut().insert(name.clone(), Some(result.clone()));
        result
    }

    fn reference(&self, resource: &str) -> Result<Value, EvalError> {
        let node = self.node(resource)?;
        Ok(match &self.tree.nodes[node].state {
            State::Leaf(_, View { reference, .. }) | State::Module { reference, .. } => {
                reference.clone()
            }
            State::Absent | State::Unknown | State::Unimplemented(_) => self.unknown(node),
        })
    }

    fn attribute(&self, resource: &str, name: &str, path: &[Value]) -> Result<Value, EvalError> {
        let node = self.node(resource).map_err(EvalError::refusing_stack)?;
        match &self.tree.nodes[node].state {
            State::Leaf(kind, view) => {
                require_attribute(kind.schema(), resource, name)?;
                Ok(self.leaf_attribute(node, kind.schema(), view, name).select(path))
            }
            State::Unimplemented(schema) => {
                require_attribute(schema, resource, name).map(|()| self.unknown(node))
            }
            State::Module { instance, .. } => {
                self.tree.scope(*instance).module_attribute(name, path)
            }
            State::Absent | State::Unknown => Ok(self.unknown(node)),
        }
    }

    fn attributes(&self, resource: &str) -> Result<Value, EvalError> {
        let node = self.node(resource).map_err(EvalError::refusing_stack)?;
        let wrapper = match &self.tree.nodes[node].state {
            State::Module { instance, .. } => self.tree.scope(*instance).wrapper(),
            _ => None,
        };
        let (names, is_group): (Vec<&Name>, bool) = match &self.tree.nodes[node].state {
            _ if let Some(kind) = &wrapper => (kind.schema().attributes.keys().collect(), false),
            State::Leaf(kind, _) => (kind.schema().attributes.keys().collect(), false),
            State::Module { instance, .. } => match &self.tree.instances[*instance] {
                Instance { group: Some(group), .. } => {
                    (group.kind.schema().attributes.keys().collect(), true)
                }
                Instance { module, .. } => (module.outputs.keys().collect(), false),
            },
            State::Absent | State::Unknown | State::Unimplemented(_) => {
                return Ok(self.unknown(node));
            }
        };
        let read = |name: &Name| match Scope::attribute(self, resource, name, &[]) {
            // Some of a group's attributes mean nothing without a path.
            Err(_) if is_group => None,
            result => Some(result.map(|value| (name.clone(), value))),
        };
        names
            .into_iter()
            .filter(|name| &***name != "show")
            .filter_map(read)
            .collect::<Result<Map, _>>()
            .map(Value::from)
    }

    fn shared(&self, resource: &str) -> Value {
        let (context, name) = (&self.tree.context, Name::from(resource));
        if let Some(node) = self.tree.find(self.id, resource)
            && context.upheaval.lock().read(&name)
        {
            return self.unknown(node);
        }
        let holder =
            self.instance().record.recorded().and_then(|it| context.ledger().current(it, &name));
        holder.map(|holder| holder.shared().clone()).unwrap_or_default()
    }

    fn recorded_properties(&self, resource: &str) -> Value {
        let id = self.tree.find(self.id, resource).and_then(|node| self.tree.record_of(node));
        let record = id.and_then(|id| self.tree.context.record(id));
        record.map(|record| record.properties.clone()).unwrap_or_default()
    }

    fn facade(&self) -> Option<Value> {
        self.instance().facade.clone()
    }

    fn stack(&self) -> StackIdentity {
        self.instance().identity.clone()
    }

    fn availability_zones(&self) -> Value {
        let (place, mut zones) = (self.instance().place(), self.tree.context.zones.lock());
        if !place.is_known() {
            return Value::unknown();
        }
        let at = zones.iter().position(|(known, _)| known.is(&place)).unwrap_or_else(|| {
            zones.push((place, Arc::default()));
            zones.len() - 1
        });
        zones[at].1.get().cloned().unwrap_or_else(|| {
            self.tree.wanted.borrow_mut().push(Wanted::Zones(at));
            Value::unknown()
        })
    }

    fn redactions(&self) -> Option<&calor_model::Redactions> {
        self.tree.context.redactions.as_deref()
    }

    fn warn(&self, warning: Diagnostic) {
        self.tree.warnings.borrow_mut().push(warning);
    }
}

impl Members for InstanceScope<'_> {
    fn names(&self) -> Vec<Name> {
        let temporary = self.instance().group.as_ref().map_or(&[][..], |group| &group.temporary);
        self.instance()
            .module
            .resources
            .keys()
            .filter(|name| !temporary.contains(name))
            .cloned()
            .collect()
    }

    fn references(&self) -> Result<Value, EvalError> {
        // No attribute's key is empty, as each ends in its path.
        self.remembered(String::new(), || {
            self.names()
                .iter()
                .map(|name| self.reference(name))
                .collect::<Result<Vec<_>, _>>()
                .map(Value::from)
        })
    }

    fn attribute(&self, member: &str, name: &str, path: &[Value]) -> Result<Value, EvalError> {
        // Heat checks the attributes of a group's members ahead, unless they are templates. Any
        // other mistake it finds only when the attribute is read.
        let is_checked_ahead = self.instance().group.is_some()
            && self.node(member).is_ok_and(|node| match &self.tree.nodes[node].state {
                State::Module { instance, .. } => self.tree.instances[*instance].group.is_some(),
                _ => true,
            });
        Scope::attribute(self, member, name, path).map_err(|error| EvalError {
            refuses_stack: error.refuses_stack && is_checked_ahead,
            ..error
        })
    }

    fn stack_name(&self) -> Value {
        self.instance().identity.name.clone()
    }

    fn output_names(&self) -> Vec<Name> {
        self.instance().module.outputs.keys().cloned().collect()
    }

    fn output(&self, name: &str) -> Result<Value, EvalError> {
        InstanceScope::output(self, name)
    }

    fn data(&self) -> &Value {
        static NONE: Value = Value::NULL;
        self.instance().group.as_ref().map_or(&NONE, |group| &group.data)
    }
}

impl<'a> InstanceScope<'a> {
    /// Whether a condition holds, if that is known.
    pub(super) fn holds(&self, condition: &Expr) -> Result<Option<bool>, EvalError> {
        let value = condition.evaluate(self).map_err(EvalError::refusing_stack)?;
        if value.is_unknown() || value.as_bool().is_some() {
            return Ok(value.as_bool());
        }
        let message = format!("a condition must be true or false, but this is {}", value.kind());
        Err(EvalError::new(message).at(condition.span()).refusing_stack())
    }

    pub(super) fn output(&self, name: &str) -> Result<Value, EvalError> {
        let module = &self.instance().module;
        let Some(output) = module.outputs.get(name) else {
            let hint = did_you_mean(name, module.outputs.keys());
            return Err(
                EvalError::new(format!("`{}` has no output `{name}`", module.name)).with_hint(hint)
            );
        };
        self.remembered(name.to_owned(), || {
            match output
                .condition
                .as_ref()
                .map_or(Ok(Some(true)), |condition| self.holds(condition))?
            {
                Some(true) => output.value.evaluate(self),
                Some(false) => Ok(Value::NULL),
                None => {
                    output.value.evaluate(self).map(|value| Value::unknown().marked_like(&value))
                }
            }
        })
    }

    /// What stands for this instance in the module around it.
    pub(super) fn own_reference(&self) -> Value {
        let Instance { module, identity, group, owner, .. } = self.instance();
        let wrapper = self.wrapper();
        let is_known_by_id =
            wrapper.as_ref().map_or(group.is_some(), |kind| !kind.is_known_by_arn());
        let named = (module.reference_output.as_ref())
            .filter(|name| wrapper.is_none() && module.outputs.contains_key(*name));
        if let Some(Ok(reference)) = named.map(|name| self.output(name)) {
            return reference;
        }
        match [&identity.project_id, &identity.name, &identity.id].map(Value::as_str) {
            [_, _, Some(id)] if is_known_by_id => id.into(),
            [Some(_), Some(_), Some(_)] => identity.arn(),
            _ => owner
                .as_ref()
                .map_or(Unknown::Missing, |owner| Unknown::IdOf(owner.site.address.clone()))
                .into(),
        }
    }

    pub(super) fn missing_resource(&self, name: &str) -> EvalError {
        let Instance { module, parameters, group, owner, .. } = self.instance();
        if let Some(owner) = owner.as_ref().filter(|_| group.is_some()) {
            return EvalError::new(format!("group `{}` has no member `{name}`", owner.site.name));
        }
        let as_parameter =
            || parameters.get(name).map(|_| format!("`{name}` is a parameter, not a resource"));
        EvalError::new(format!("there is no resource `{name}`"))
            .with_kind(DiagnosticKind::UnknownResource)
            .with_hint(as_parameter().or_else(|| did_you_mean(name, module.resources.keys())))
    }

    fn instance(&self) -> &'a Instance {
        &self.tree.instances[self.id]
    }

    /// The type that gave this instance its template, and says what its attributes are.
    fn wrapper(&self) -> Option<Arc<dyn GroupType>> {
        let Instance { group, owner, .. } = self.instance();
        let name = &owner.as_ref()?.site.implementation;
        if group.is_some() || name.is_empty() {
            return None;
        }
        match self.tree.context.catalog.kind(name)? {
            TypeKind::Group(kind) => Some(kind),
            TypeKind::Resource(_) | TypeKind::Unimplemented(_) => None,
        }
    }

    fn node(&self, name: &str) -> Result<NodeId, EvalError> {
        let node = self.tree.find(self.id, name).ok_or_else(|| self.missing_resource(name))?;
        if matches!(self.tree.nodes[node].state, State::Absent) {
            return Err(EvalError::new(format!(
                "resource `{name}` does not exist, as its condition is false"
            ))
            .with_hint("give this the same `condition`, or choose with `if`".to_owned()));
        }
        Ok(node)
    }

    fn unknown(&self, node: NodeId) -> Value {
        Unknown::From(self.tree.address(node).clone()).into()
    }

    fn leaf_attribute(&self, node: NodeId, schema: &TypeSchema, view: &View, name: &str) -> Value {
        let known = match (&view.predicted, view.record.and_then(|id| self.tree.context.record(id)))
        {
            // Outputs have seen the later readings of what an update leaves alone.
            (Some(predicted), Some(record)) if !matches!(self.tree.reading, Reading::Pinned) => {
                let latest = record.latest.get(name);
                predicted.get(name).map(|it| match record.attributes.get(name) == Some(it) {
                    true => latest.unwrap_or(it).clone(),
                    false => it.clone(),
                })
            }
            (Some(predicted), _) => predicted.get(name).cloned(),
            (None, None) => None,
            (None, Some(record)) => {
                let wanted = Wanted::Attribute(record.id, name.into());
                let is_volatile =
                    schema.attributes.get(name).is_some_and(|attribute| attribute.volatile);
                let recorded = match &self.tree.reading {
                    Reading::Pinned => record.attributes.get(name),
                    Reading::Fresh(read) if is_volatile && !read.contains(&wanted) => None,
                    Reading::Fresh(_) | Reading::Latest => record.latest_attribute(name),
                };
                if recorded.is_none() {
                    self.tree.wanted.borrow_mut().push(wanted);
                }
                recorded.cloned()
            }
        };
        known.unwrap_or_else(|| self.unknown(node))
    }

    fn module_attribute(&self, name: &str, path: &[Value]) -> Result<Value, EvalError> {
        let Instance { group, owner, module, .. } = self.instance();
        let is_sample = group.as_ref().is_some_and(|group| group.is_sample);
        let unknown =
            || owner.as_ref().map_or_else(Value::unknown, |owner| self.unknown(owner.site.node));
        if let Some(kind) = self.wrapper() {
            return kind.attribute(self, name, path);
        }
        let named = |key: &str| {
            let meant = group.as_ref().and_then(|group| group.kind.member_at(self, key));
            meant.unwrap_or_else(|| key.into())
        };
        match (name.strip_prefix("resource."), group) {
            (Some(_), _) if is_sample => Ok(unknown()),
            (Some(inner), _) => match (inner.split_once('.'), path.split_first()) {
                (Some((member, name)), _) => Members::attribute(self, &named(member), name, path),
                (None, None) => self.reference(&named(inner)),
                (None, Some((name, path))) => match name.as_str() {
                    Some(name) => Members::attribute(self, &named(inner), name, path),
                    None => name
                        .derived_unknown()
                        .ok_or_else(|| EvalError::new("an attribute's name must be a string")),
                },
            },
            (None, None) => {
                self.output(name).map(|value| value.select(path)).map_err(|mut error| {
                    let owner = owner.iter().filter(|_| module.outputs.contains_key(name));
                    let passed = owner.map(|it| Note::InOutput {
                        output: name.into(),
                        resource: it.site.name.clone(),
                    });
                    error.diagnostic.notes.extend(passed);
                    error
                })
            }
            (None, Some(group)) => {
                let whole_path = Value::from(path.to_vec());
                if let Some(unknown) = whole_path.derived_unknown() {
                    return Ok(unknown);
                }
                let key = format!("{name}{}", whole_path.to_json());
                match self.remembered(key, || group.kind.attribute(self, name, path)) {
                    // A path may well miss in a sample and not in the real group.
                    Ok(_) if is_sample => Ok(unknown()),
                    result => result,
                }
            }
        }
    }

    fn remembered(
        &self,
        key: String,
        answer: impl FnOnce() -> Result<Value, EvalError>,
    ) -> Result<Value, EvalError> {
        let answers = &self.instance().answers;
        if let Some(known) = answers.borrow().get(&key) {
            return known.clone();
        }
        let wanted_before = self.tree.wanted.borrow().len();
        let result = answer();
        if self.tree.wanted.borrow().len() == wanted_before {
            answers.borrow_mut().insert(key, result.clone());
        }
        result
    }
}

fn require_attribute(schema: &TypeSchema, resource: &str, name: &str) -> Result<(), EvalError> {
    if schema.any_attribute || schema.attributes.contains_key(name) {
        return Ok(());
    }
    let known =
        || schema.attributes.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let hint = match name {
        "id" => format!("for its id, write `get_resource: {resource}`"),
        _ => did_you_mean(name, schema.attributes.keys())
            .unwrap_or_else(|| format!("it has {}", known())),
    };
    let message = format!("resource `{resource}` ({}) has no attribute `{name}`", schema.name);
    Err(EvalError::new(message).with_hint(hint).refusing_stack())
}
