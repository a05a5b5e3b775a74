//! How the stack's outputs will differ from the recorded ones.

use std::collections::HashMap;

use calor_model::{Name, Value};

use crate::secrets::former;
use calor_core::{ChangeAction, OutputChange, OutputRecord};

/// In the template's order, and then those that go.
pub(super) fn compare(
    recorded: &[OutputRecord],
    expected: Vec<(Name, Value)>,
) -> Vec<OutputChange> {
    let mut left: HashMap<_, _> = recorded.iter().map(|it| (&it.name, &it.value)).collect();
    let mut changes = Vec::new();
    for (name, new) in expected {
        let (action, old) = match left.remove(&name) {
            Some(old) if *old == new => continue,
            Some(old) => (ChangeAction::Update, former(old, &new)),
            None => (ChangeAction::Create, Value::NULL),
        };
        changes.push(OutputChange { name, action, old, new });
    }
    let removed = recorded.iter().filter(|output| left.contains_key(&output.name));
    changes.extend(removed.map(|output| OutputChange {
        name: output.name.clone(),
        action: ChangeAction::Delete,
        old: output.value.clone(),
        new: Value::NULL,
    }));
    changes
}
