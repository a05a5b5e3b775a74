//! `outputs` and `resources`: the stack as it is recorded after a step.

use calor_engine::{ResourceRecord, Role, StackRecord};
use calor_model::{Diagnostic, Value, did_you_mean};
use calor_source::Node;

use super::likeness::compare;
use crate::strict::Strict;

const KEYS: [&str; 5] = ["type", "status", "properties", "attributes", "metadata"];

pub(super) struct Held {
    /// Without those that could not be evaluated, which would pass for null.
    outputs: Value,
    /// By address.
    pub(super) resources: Value,
}

pub(super) fn check(strict: &mut Strict, node: &Node) {
    for entry in strict.entries(node, "`resources`") {
        let (value, what) = (&entry.value, format!("what is expected of `{}`", entry.key));
        if value.as_str().is_some() {
            strict.choice(value, &["present", "absent"]);
        } else if !strict.entries(value, &what).is_empty() {
            strict.record(value, &what, &KEYS);
        }
        for key in ["properties", "attributes"] {
            value.get(key).map(|section| strict.entries(section, &format!("`{key}`")));
        }
    }
}

impl Held {
    pub(super) fn of(stack: Option<&(StackRecord, Vec<ResourceRecord>)>) -> Self {
        let outputs =
            stack.iter().flat_map(|(stack, _)| &stack.outputs).filter(|it| it.error.is_none());
        let records = stack.iter().flat_map(|(_, records)| records);
        let records = records.filter(|it| it.role != Role::Owned && !it.superseded);
        Self {
            outputs: Value::map(outputs.map(|it| (it.name.clone(), it.value.clone()))),
            resources: Value::map(records.map(|it| (it.address.as_str(), described(it)))),
        }
    }

    pub(super) fn judge_outputs(&self, wanted: &Node) -> Vec<Diagnostic> {
        compare("outputs", wanted, &self.outputs)
    }

    pub(super) fn judge_resources(&self, wanted: &Node) -> Vec<Diagnostic> {
        let all = wanted.entries().iter().flat_map(|entry| {
            let (address, span) = (&entry.key, &entry.key_span);
            match (entry.value.as_str(), self.resources.get(address)) {
                (Some("absent"), None) | (Some("present"), Some(_)) => Vec::new(),
                (Some("absent"), Some(_)) => {
                    vec![Diagnostic::error(span, format!("the stack has `{address}`"))]
                }
                (_, Some(found)) => compare(address, &entry.value, found),
                (_, None) => {
                    let hint = did_you_mean(address, self.resources.entries().keys());
                    let message = format!("the stack has no resource `{address}`");
                    vec![Diagnostic::error(span, message).with_hint(hint)]
                }
            }
        });
        all.collect()
    }

    /// The secrets here are the test's own, and a query tells only whether it holds.
    pub(super) fn for_queries(&self) -> Value {
        let resources = Value::list(self.resources.children().cloned());
        Value::map([("outputs", self.outputs.clone()), ("resources", resources)]).to_json().into()
    }
}

fn described(record: &ResourceRecord) -> Value {
    let or_empty = |map: &Value| if map.is_null() { Value::empty_map() } else { map.clone() };
    Value::map([
        ("address", Value::from(record.address.as_str())),
        ("type", record.type_name.clone().into()),
        ("status", record.status.to_string().into()),
        ("properties", crate::render::stack::written_properties(record)),
        ("attributes", calor_report::attributes(record)),
        ("metadata", or_empty(&record.metadata)),
    ])
}
