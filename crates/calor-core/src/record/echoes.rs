//! The secrets that a cloud may repeat in what it tells of a resource.

use calor_model::Value;

use super::ResourceRecord;
use crate::Secrets;

impl ResourceRecord {
    /// A list of what the cloud was seen to hold in place of secrets among the properties. After an
    /// import or drift, those are the real ones.
    pub fn displaced_secrets(&self) -> Value {
        let mut found = Vec::new();
        for (name, seen) in self.pending.entries() {
            collect_displaced(seen, &self.properties[name], &mut found);
        }
        found.into()
    }

    /// Marks the secrets in what was recorded before they were known as such.
    pub fn mark_echoes(&mut self) {
        let secrets = Secrets::of([&self.properties, &self.displaced_secrets()]);
        for value in [&mut self.attributes, &mut self.latest, &mut self.data] {
            *value = value.map_children(|child| secrets.mark(child));
        }
        self.reference = secrets.mark(&self.reference);
    }
}

/// Parts that cannot be paired come in a secret list, which [`Secrets::add_originals`] passes over.
fn collect_displaced(seen: &Value, wanted: &Value, found: &mut Vec<Value>) {
    if !seen.is_known() || !wanted.holds_secret() || seen == wanted {
        return;
    }
    if wanted.is_secret() || seen.children().next().is_none() {
        return found.push(seen.clone().into_secret());
    }
    let mut unpaired: Vec<_> =
        seen.items().iter().filter(|item| !wanted.items().contains(item)).cloned().collect();
    for (key, part) in seen.entries() {
        match wanted.get(key) {
            Some(wanted) => collect_displaced(part, wanted, found),
            None => unpaired.push(part.clone()),
        }
    }
    found.push(Value::from(unpaired).into_secret());
}
