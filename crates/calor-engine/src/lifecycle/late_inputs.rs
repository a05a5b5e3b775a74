//! Keeps a resource's late inputs as they were last known.

use calor_model::Value;

use crate::context::Context;
use calor_core::ResourceRecord;

/// An operation that stops early knows less than the one before, so an unknown part keeps what
/// was recorded for it. The record is written only if something is new.
pub(crate) fn set_late_inputs(context: &Context, record: &ResourceRecord, late_inputs: &Value) {
    let kept = keeping(&record.late_inputs, late_inputs);
    if !is_same(&kept, &record.late_inputs) {
        context.change(record.id, |record| record.late_inputs = kept);
    }
}

fn keeping(old: &Value, new: &Value) -> Value {
    match (new.as_list(), new.as_map()) {
        _ if new.is_known() || old.is_null() => new.clone(),
        (Some(items), _) => {
            let old = old.items().iter().cloned().chain(std::iter::repeat(Value::NULL));
            Value::list(old.zip(items).map(|(old, new)| keeping(&old, new)))
        }
        (_, Some(map)) => {
            Value::map(map.iter().map(|(key, new)| (key.clone(), keeping(&old[key], new))))
        }
        _ => old.clone(),
    }
}

/// An unknown value equals nothing, so values that hold one are compared as they are spelt.
fn is_same(one: &Value, other: &Value) -> bool {
    one == other || (!one.is_known() && one.to_json() == other.to_json())
}
