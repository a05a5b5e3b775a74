//! Variables, functions made with `def`, and arguments that are evaluated on demand.

use std::rc::Rc;
use std::sync::Arc;

use super::flat::Flat;
use super::{Machine, Object, evaluate};
use crate::error::Result;
use crate::syntax::Node;

/// An immutable chain of bindings: what yaql calls a context.
#[derive(Clone, Default)]
pub(crate) struct Scope(Option<Rc<Flat<Frame>>>);

#[derive(Default)]
struct Frame {
    parent: Scope,
    /// `$1`, `$2` and so on. `$` is `$1`.
    numbered: Vec<Object>,
    named: Vec<(Arc<str>, Object)>,
    /// The body runs in this very frame, which allows recursion without a reference cycle.
    function: Option<(String, Lambda)>,
}

impl Scope {
    pub(crate) fn with(&self, numbered: Vec<Object>, named: Vec<(Arc<str>, Object)>) -> Self {
        Self(Some(Rc::new(Flat(Frame { parent: self.clone(), numbered, named, function: None }))))
    }

    pub(crate) fn with_function(&self, name: String, body: Lambda) -> Self {
        Self(Some(Rc::new(Flat(Frame {
            parent: self.clone(),
            function: Some((name, body)),
            ..Frame::default()
        }))))
    }

    /// A variable that was never set is null.
    pub(crate) fn variable(&self, machine: &Machine, name: &str) -> Result<Object> {
        let (name, position) = match name {
            "" => ("1", Some(0)),
            _ if name.starts_with('0') => (name, None),
            _ => (name, name.parse::<usize>().ok().map(|number| number - 1)),
        };
        let found = self.find(machine, |_, frame| {
            let named = frame.named.iter().rev().find(|(candidate, _)| **candidate == *name);
            named.map(|(_, value)| value).or_else(|| frame.numbered.get(position?)).cloned()
        });
        Ok(found?.unwrap_or_default())
    }

    pub(crate) fn function(&self, machine: &Machine, name: &str) -> Result<Option<Lambda>> {
        self.find(machine, |scope, frame| match &frame.function {
            Some((defined, Lambda::Expression(body, _))) if defined == name => {
                Some(Lambda::Expression(body.clone(), scope.clone()))
            }
            Some((defined, constant)) if defined == name => Some(constant.clone()),
            _ => None,
        })
    }

    fn find<T>(
        &self,
        machine: &Machine,
        pick: impl Fn(&Scope, &Frame) -> Option<T>,
    ) -> Result<Option<T>> {
        let (mut scope, mut searched, mut found) = (self, 0, None);
        while let (Some(frame), None) = (&scope.0, &found) {
            searched += 1 + frame.named.len();
            found = pick(scope, frame);
            scope = &frame.parent;
        }
        machine.spend(searched / 8)?;
        Ok(found)
    }
}

/// An argument that the function evaluates when, and as often as, it likes.
#[derive(Clone)]
pub(crate) enum Lambda {
    Expression(Arc<Node>, Scope),
    /// An argument that came through `call()`, already evaluated.
    Constant(Object),
}

impl Lambda {
    /// Evaluates with `$` as it was at the call.
    pub(crate) fn force(&self, machine: &Machine) -> Result<Object> {
        match self {
            Self::Expression(node, scope) => evaluate(machine, node, scope),
            Self::Constant(value) => Ok(value.clone()),
        }
    }

    pub(crate) fn call(
        &self,
        machine: &Machine,
        numbered: Vec<Object>,
        named: Vec<(Arc<str>, Object)>,
    ) -> Result<Object> {
        match self {
            Self::Expression(node, scope) => evaluate(machine, node, &scope.with(numbered, named)),
            Self::Constant(value) => Ok(value.clone()),
        }
    }

    pub(crate) fn apply(&self, machine: &Machine, item: &Object) -> Result<Object> {
        self.call(machine, vec![item.clone()], Vec::new())
    }

    pub(crate) fn combine(
        &self,
        machine: &Machine,
        first: &Object,
        second: &Object,
    ) -> Result<Object> {
        self.call(machine, vec![first.clone(), second.clone()], Vec::new())
    }

    pub(crate) fn test(&self, machine: &Machine, item: &Object) -> Result<bool> {
        Ok(self.apply(machine, item)?.is_truthy())
    }

    /// Applies a selector that may have been left out, in which case the item stands for itself.
    pub(crate) fn select(
        selector: Option<&Self>,
        machine: &Machine,
        item: &Object,
    ) -> Result<Object> {
        selector.map_or_else(|| Ok(item.clone()), |selector| selector.apply(machine, item))
    }
}
