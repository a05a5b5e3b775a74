//! The arguments that a library function receives, by the position of each parameter in its
//! signature.

use std::sync::Arc;

use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::{Cursor, Entries, Lambda, Machine, Object, Scope};

#[derive(Clone)]
pub(super) enum Bound {
    Value { value: Object, is_literal: bool },
    Lambda(Lambda),
    Rule(Lambda, Lambda),
}

pub(super) struct Call<'a> {
    pub machine: &'a Machine,
    pub scope: &'a Scope,
    pub parameters: Vec<Option<Bound>>,
    pub rest: Vec<Bound>,
    pub named: Vec<(Arc<str>, Object)>,
}

impl<'a> Call<'a> {
    pub(super) fn new(machine: &'a Machine, scope: &'a Scope, parameters: usize) -> Self {
        Self {
            machine,
            scope,
            parameters: vec![None; parameters],
            rest: Vec::new(),
            named: Vec::new(),
        }
    }

    pub(super) fn optional(&self, index: usize) -> Option<&Object> {
        self.parameters.get(index)?.as_ref()?.value()
    }

    /// Null if the argument was left out.
    pub(super) fn value(&self, index: usize) -> Object {
        self.optional(index).cloned().unwrap_or_default()
    }

    /// The string, if the expression spells it out, which makes it safe to show.
    pub(super) fn literal(&self, index: usize) -> Option<&str> {
        match self.parameters.get(index)? {
            Some(Bound::Value { value: Object::String(text), is_literal: true }) => Some(text),
            _ => None,
        }
    }

    pub(super) fn int_or(&self, index: usize, default: i64) -> i64 {
        self.optional(index).and_then(Object::as_index).unwrap_or(default)
    }

    pub(super) fn int(&self, index: usize) -> i64 {
        self.int_or(index, 0)
    }

    pub(super) fn flag(&self, index: usize) -> bool {
        self.optional(index).is_some_and(Object::is_truthy)
    }

    /// Pays for one pass over the string.
    pub(super) fn optional_text(&self, index: usize) -> Result<Option<&Arc<str>>> {
        match self.optional(index) {
            Some(Object::String(text)) => self.machine.read(text).map(|()| Some(text)),
            _ => Ok(None),
        }
    }

    pub(super) fn text(&self, index: usize) -> Result<&Arc<str>> {
        self.optional_text(index)?.ok_or_else(against_signature)
    }

    pub(super) fn entries(&self, index: usize) -> Result<&Entries> {
        match self.optional(index) {
            Some(Object::Dict(_, entries)) => Ok(entries),
            _ => Err(against_signature()),
        }
    }

    pub(super) fn cursor(&self, index: usize) -> Result<Cursor> {
        Cursor::over(&self.value(index))
    }

    pub(super) fn items(&self, index: usize) -> Result<Vec<Object>> {
        self.cursor(index)?.collect(self.machine)
    }

    pub(super) fn optional_lambda(&self, index: usize) -> Option<Lambda> {
        self.parameters.get(index)?.as_ref()?.lambda().cloned()
    }

    pub(super) fn lambda(&self, index: usize) -> Result<Lambda> {
        self.optional_lambda(index).ok_or_else(against_signature)
    }

    pub(super) fn rest_values(&self) -> Vec<Object> {
        self.rest.iter().filter_map(Bound::value).cloned().collect()
    }

    pub(super) fn rest_texts(&self) -> Result<Vec<&Arc<str>>> {
        let texts = self.rest.iter().map(|bound| match bound.value() {
            Some(Object::String(text)) => self.machine.read(text).map(|()| text),
            _ => Err(against_signature()),
        });
        texts.collect()
    }

    pub(super) fn rest_lambdas(&self) -> Vec<Lambda> {
        self.rest.iter().filter_map(Bound::lambda).cloned().collect()
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = (&Lambda, &Lambda)> {
        self.rest.iter().filter_map(|bound| match bound {
            Bound::Rule(left, right) => Some((left, right)),
            _ => None,
        })
    }

    pub(super) fn named(&self, name: &str) -> Option<&Object> {
        self.named.iter().rev().find(|(given, _)| **given == *name).map(|(_, value)| value)
    }

    /// Answers `isString()` and its kin.
    pub(super) fn is(&self, test: fn(&Object) -> bool) -> Result<Object> {
        Ok(Object::Bool(test(&self.value(0))))
    }
}

impl Bound {
    fn value(&self) -> Option<&Object> {
        if let Self::Value { value, .. } = self { Some(value) } else { None }
    }

    fn lambda(&self) -> Option<&Lambda> {
        if let Self::Lambda(lambda) = self { Some(lambda) } else { None }
    }
}

/// For a function that asks for something other than its signature promises.
pub(super) fn against_signature() -> EvalError {
    EvalError::new(ErrorKind::Arguments, "an argument has the wrong type")
}

/// Where Python's slices put `position` in a sequence of `length` items.
pub(super) fn clamp(position: i64, length: usize) -> usize {
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    if position < 0 { length.saturating_sub(distance) } else { distance.min(length) }
}

/// The answer of `indexOf` and its kin.
pub(super) fn found_at(position: Option<usize>) -> Object {
    position.map_or(Object::Int(-1), Object::from)
}
