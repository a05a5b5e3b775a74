//! The secrets of a whole stack. A cloud may tell one resource another's, as it tells a server the
//! name of its network, and a guest may print what an earlier step left on it.

use calor_core::Secrets;
use calor_model::{Problem, Value};
use parking_lot::{Mutex, MutexGuard};

#[derive(Default)]
pub(crate) struct StackSecrets {
    known: Mutex<Secrets>,
    /// Most walks search no text, so nothing is indexed until one does.
    given: Mutex<Vec<Value>>,
    seen: Mutex<Vec<Value>>,
}

impl StackSecrets {
    /// Takes in what the user gave, every part of which counts.
    pub(crate) fn add_given(&self, value: &Value) {
        self.given.lock().extend(value.holds_secret().then(|| value.clone()));
    }

    /// Takes in a resource's values. See [`Secrets::add_originals`].
    pub(crate) fn add_seen(&self, value: &Value) {
        self.seen.lock().extend(value.holds_secret().then(|| value.clone()));
    }

    pub(crate) fn mark(&self, value: &Value) -> Value {
        self.add_seen(value);
        self.known().mark_unrelated(value)
    }

    /// `text` without the stack's secrets, nor any part of those in `own`.
    pub(crate) fn scrub<'a>(&self, own: impl IntoIterator<Item = &'a Value>, text: &str) -> String {
        match text {
            "" => String::new(),
            _ => Secrets::scrub_all(&[&Secrets::of(own), &self.known()], text),
        }
    }

    fn known(&self) -> MutexGuard<'_, Secrets> {
        let mut known = self.known.lock();
        self.given.lock().drain(..).for_each(|value| known.add(&value));
        self.seen.lock().drain(..).for_each(|value| known.add_originals(&value));
        known
    }
}

/// What a type has found wrong with `properties`, without their secrets.
pub(crate) fn scrubbed(properties: &Value, problem: Problem) -> Problem {
    let secrets = Secrets::of([properties]);
    let hint = problem.hint.map(|hint| secrets.scrub(&hint));
    Problem { message: secrets.scrub(&problem.message), hint, ..problem }
}

/// The value that `new` replaces. What is secret now was most likely one before it was marked.
pub(crate) fn former(old: &Value, new: &Value) -> Value {
    if new.is_secret() {
        return old.clone().into_secret();
    }
    if !new.holds_secret() {
        return old.clone();
    }
    let (mut keys, mut items) = (old.entries().keys(), new.items().iter());
    old.map_children(|child| {
        let successor = keys.next().map_or_else(|| items.next(), |key| new.get(key));
        successor.map_or_else(|| child.clone(), |new| former(child, new))
    })
}
