//! A plan as rules see it.

use std::collections::{HashMap, HashSet};

use calor_engine::{
    Catalog, Change, ChangeAction, Desired, DesiredResource, Plan, ResourceRecord, ResourceType,
    Role, TypeKind,
};
use calor_model::schema::{Fields, PropertySchema};
use calor_model::{Address, Value};
use calor_yaql::Value as Yaql;

use crate::query;
use crate::render::stack::written_properties;

pub(super) struct Facts {
    stack: String,
    /// What the stack will hold.
    pub(super) resources: Vec<Subject>,
    pub(super) changes: Vec<Subject>,
    /// A group whose size is not known.
    uncounted: Option<Address>,
    /// Groups of which not even a sample member is known.
    pub(super) unseen: Vec<Address>,
}

#[derive(Clone)]
pub(super) struct Subject {
    pub(super) address: Address,
    pub(super) type_name: String,
    pub(super) data: Yaql,
}

/// A resource as it is recorded, or as it will be, in the terms of its native type.
#[derive(Clone, Default)]
struct State {
    type_name: String,
    properties: Value,
    metadata: Value,
    deletion_policy: Value,
}

#[derive(Clone, Copy)]
struct Fate {
    action: &'static str,
    is_certain: bool,
    destroys: bool,
    loses_data: bool,
}

const KEPT: Fate = Fate { action: "keep", is_certain: true, destroys: false, loses_data: false };

impl Facts {
    pub(super) fn of(plan: &Plan, desired: &Desired, catalog: &dyn Catalog) -> Self {
        let stack = &plan.key.name;
        let mut records: Vec<_> = plan.records().filter(|it| is_own_resource(it)).collect();
        records.sort_by_key(|record| !record.superseded);
        let recorded: HashMap<_, _> =
            records.iter().map(|it| (&it.address, State::recorded(it, catalog))).collect();
        let subject = |address: &Address, fate, after: Option<&State>| {
            Subject::new(stack, address, fate, recorded.get(address), after)
        };
        let (deletions, others): (Vec<_>, Vec<_>) =
            plan.changes.iter().partition(|change| change.action == ChangeAction::Delete);
        let mut others: HashMap<_, _> = others.into_iter().map(|it| (&it.address, it)).collect();
        let (mut resources, mut changes) = (Vec::new(), Vec::new());
        let mut told = HashSet::new();
        for resource in &desired.resources {
            let (address, after) = (&resource.address, State::desired(resource, catalog));
            let change = others.remove(address);
            // One that becomes another type goes, as far as a rule about its own type can tell.
            let is_displaced =
                recorded.get(address).is_some_and(|it| it.type_name != after.type_name);
            let displacement = change.filter(|_| is_displaced);
            changes.extend(displacement.map(|it| subject(address, Fate::ending(it), None)));
            let is_sample = desired.undecided.iter().any(|group| group.contains(address));
            let fate = match change {
                Some(change) => Fate::of(change),
                None if is_sample => Fate { action: "create", is_certain: false, ..KEPT },
                None => Fate { is_certain: resource.is_certain, ..KEPT },
            };
            let before = recorded.get(address).filter(|_| !is_displaced);
            let subject = Subject::new(stack, address, fate, before, Some(&after));
            changes.extend((fate.action != KEPT.action).then(|| subject.clone()));
            resources.push(subject);
            told.insert(address);
        }
        // These are left where a nested stack, or a mere reference, takes a resource's place.
        let ended = plan.changes.iter().filter(|it| others.contains_key(&it.address));
        let ended = ended.filter(|change| change.action != ChangeAction::Delete);
        for change in ended.chain(deletions).filter(|it| recorded.contains_key(&it.address)) {
            changes.push(subject(&change.address, Fate::ending(change), None));
            told.insert(&change.address);
        }
        // What lies outside the part that is planned stays as it is.
        let rest = records.iter().filter(|it| !it.superseded && !told.contains(&it.address));
        resources.extend(rest.map(|it| subject(&it.address, KEPT, recorded.get(&it.address))));
        let is_unseen = |group: &&Address| {
            !desired.resources.iter().any(|resource| group.contains(&resource.address))
        };
        Self {
            stack: stack.clone(),
            resources,
            changes,
            uncounted: desired.undecided.first().cloned(),
            unseen: desired.undecided.iter().filter(is_unseen).cloned().collect(),
        }
    }

    /// For a rule about the whole plan.
    pub(super) fn whole(&self) -> Yaql {
        let list = |subjects: &[Subject]| match &self.uncounted {
            Some(group) => Yaql::Withheld(
                format!("the size of `{group}` is not known until the plan is applied").into(),
            ),
            None => Yaql::list(subjects.iter().map(|subject| subject.data.clone())),
        };
        Yaql::map([
            ("stack", self.stack.as_str().into()),
            ("resources", list(&self.resources)),
            ("changes", list(&self.changes)),
        ])
    }
}

impl Subject {
    fn new(
        stack: &str,
        address: &Address,
        fate: Fate,
        before: Option<&State>,
        after: Option<&State>,
    ) -> Self {
        let latest = after.or(before).cloned().unwrap_or_default();
        let properties = &latest.properties;
        let names = |has: fn(&Value) -> bool| {
            let chosen = properties.entries().iter().filter(|(_, value)| has(value));
            Value::list(chosen.map(|(name, _)| name.clone()))
        };
        // What is a secret now may have been recorded as plain text.
        let before = before.map(|before| {
            let entries = before.properties.entries().iter();
            Value::map(entries.map(|(name, old)| match &properties[name] {
                new if new.holds_secret() && !old.holds_secret() => {
                    (name.clone(), old.clone().into_secret())
                }
                _ => (name.clone(), old.clone()),
            }))
        });
        let metadata = Some(latest.metadata).filter(|it| !it.is_null());
        let fields = Value::map([
            ("stack", Value::from(stack)),
            ("address", address.as_str().into()),
            ("type", latest.type_name.as_str().into()),
            ("action", fate.action.into()),
            ("certain", fate.is_certain.into()),
            ("destroys", fate.destroys.into()),
            ("loses_data", fate.loses_data.into()),
            ("properties", properties.clone()),
            ("before", before.into()),
            ("metadata", metadata.unwrap_or_else(Value::empty_map)),
            ("deletion_policy", latest.deletion_policy),
            ("unknown", names(|value| !value.is_known())),
            ("secret", names(Value::holds_secret)),
        ]);
        Self {
            address: address.clone(),
            type_name: latest.type_name,
            data: query::data("", &fields),
        }
    }
}

impl State {
    fn desired(resource: &DesiredResource, catalog: &dyn Catalog) -> Self {
        Self {
            metadata: resource.metadata.clone(),
            deletion_policy: resource.deletion_policy.clone(),
            ..Self::native(&*resource.kind, &resource.properties, catalog)
        }
    }

    fn recorded(record: &ResourceRecord, catalog: &dyn Catalog) -> Self {
        let properties = written_properties(record);
        let state = match catalog.kind(&record.implementation) {
            Some(TypeKind::Resource(kind)) => Self::native(&*kind, &properties, catalog),
            _ => {
                Self { type_name: record.implementation.to_string(), properties, ..Self::default() }
            }
        };
        let deletion_policy = format!("{:?}", record.deletion_policy).into();
        Self { metadata: record.metadata.clone(), deletion_policy, ..state }
    }

    fn native(kind: &dyn ResourceType, properties: &Value, catalog: &dyn Catalog) -> Self {
        let (name, properties) = (kind.native_name(), kind.native_properties(properties));
        let native = catalog.kind(name);
        let schema = native.as_ref().map_or(kind.schema(), TypeKind::schema);
        let properties = filled(&schema.properties, &properties);
        Self { type_name: name.to_owned(), properties, ..Self::default() }
    }
}

impl Fate {
    fn of(change: &Change) -> Self {
        Self {
            action: change.verb().name(),
            is_certain: change.certain,
            destroys: change.destroys(),
            loses_data: change.loses_data,
        }
    }

    /// Of the resource that a change leaves no place for.
    fn ending(change: &Change) -> Self {
        let action = match change.action {
            ChangeAction::Delete => change.verb().name(),
            _ if change.destroys() => "delete",
            _ => "retain",
        };
        Self { action, ..Self::of(change) }
    }
}

fn is_own_resource(record: &ResourceRecord) -> bool {
    record.role == Role::Resource && !record.is_external()
}

/// With null for what is not set, so that only a misspelt name is a missing key.
fn filled(fields: &Fields, map: &Value) -> Value {
    if map.as_map().is_none() || map.is_secret() {
        return map.clone();
    }
    let mut entries = map.entries().clone();
    for (name, schema) in fields {
        entries.insert(name.clone(), filled_inside(schema, &map[name]));
    }
    entries.into()
}

fn filled_inside(schema: &PropertySchema, value: &Value) -> Value {
    match (&schema.schema, &schema.items) {
        (Some(fields), _) => filled(fields, value),
        (None, Some(items)) => value.map_children(|item| filled_inside(items, item)),
        (None, None) => value.clone(),
    }
}
