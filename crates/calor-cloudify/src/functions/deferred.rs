//! Leaves the reading of runtime properties to the operation that needs them.
//!
//! An uninstall runs from its record, long after its values were worked out, and any operation may
//! be tried again. So an operation is also handed its values with a note in place of each
//! `get_attribute`, and of each `concat` around one, and fills those in as an attempt starts.

use calor_model::Expr;

use super::{Call, EvaluationSite, Lowered, Lowering, lenient, list, map};

impl Lowering<'_> {
    /// What `lower` gives with notes in it, and whether there are any.
    pub(crate) fn deferring(&mut self, lower: impl FnOnce(&mut Self) -> Expr) -> (Expr, bool) {
        let outer = self.deferred.replace(0);
        let lowered = lower(self);
        (lowered, std::mem::replace(&mut self.deferred, outer) != Some(0))
    }

    /// For a value that is taken apart or computed with, which cannot be done to a note.
    pub(super) fn at_once<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.deferred.take();
        let lowered = lower(self);
        self.deferred = outer;
        lowered
    }

    /// `recorded` stands if no script has set the property, and `fallback` if one has removed it.
    pub(super) fn defer(
        &mut self,
        keeper: Expr,
        path: &[Expr],
        [recorded, fallback]: [Expr; 2],
    ) -> Expr {
        let Some(count) = &mut self.deferred else { return recorded };
        *count += 1;
        let path = list(path.iter().cloned());
        let read = [
            ("keeper", keeper),
            ("path", path),
            ("recorded", recorded),
            ("fallback", lenient(fallback)),
        ];
        map([("calor:read", map(read))])
    }

    pub(super) fn deferred_concat(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        let before = self.deferred;
        let parts = self.try_lower(call.argument, place)?;
        match self.deferred == before {
            true => self.at_once(|this| this.pure(call, place)),
            false => Ok(map([("calor:join", parts)])),
        }
    }
}
