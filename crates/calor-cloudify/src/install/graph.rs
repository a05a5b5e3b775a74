//! The order of steps, and which of them a value can see.
//!
//! Cloudify reads a runtime property whenever an operation happens to start. A plan needs one
//! answer, so a step sees exactly the steps that come before it. A step that reads an unrelated
//! node is put after the step that it reads, unless that one must come later. That is always one
//! of the orders that Cloudify could have taken, and it is never a cycle.
//!
//! The present values are kept with the instance's own record. Only who comes after all of an
//! instance's writers may be compared with those, or no plan would stay empty.

use std::collections::{HashMap, HashSet};

use calor_model::{Address, Expr, Name, Span, Value};

use crate::functions::{attribute, derive, first_set, lazy, list, literal};
use crate::instances::Instances;

#[derive(Default)]
pub(super) struct Graph {
    pub steps: Vec<Step>,
    /// For each instance, the steps that set its runtime properties. Each follows the one before.
    writers: HashMap<usize, Vec<(usize, Layer)>>,
    /// The secrets that steps make.
    pub secrets: HashMap<String, (usize, Expr)>,
    /// The nodes whose runtime properties a script may set, at any time.
    pub scripted: HashSet<usize>,
    /// For each instance that has any, the steps that outlast its own record and need its runtime
    /// properties.
    pub outlasting: HashMap<usize, Vec<usize>>,
    /// For each install script, what it is compared by. Only an update operation reads these.
    pub causes: HashMap<usize, Vec<(&'static str, Expr)>>,
}

pub(super) struct Step {
    pub name: Name,
    pub address: Address,
    pub span: Span,
    pub instance: Option<usize>,
    pub requires: Vec<usize>,
}

/// What one step adds to an instance's runtime properties.
pub(super) enum Layer {
    Fixed(Vec<(&'static str, Expr)>),
    /// Whatever a script wrote, at this path in its attributes. Null removes a property.
    Written(&'static [&'static str]),
}

/// The finished layout, as one step or the outputs see it.
pub(crate) struct Reading<'a> {
    pub instances: &'a Instances,
    pub(super) graph: Graph,
    sight: Sight,
    /// The steps before the reader, once they are asked for.
    earlier: Option<HashSet<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Before(usize),
    /// As outputs see it: every step has finished.
    Everything,
    /// As an uninstall sees it: some steps may never have finished.
    WhateverRan,
}

impl Graph {
    pub(super) fn write(&mut self, instance: usize, step: usize, layer: Layer) {
        let writers = self.writers.entry(instance).or_default();
        self.steps[step]
            .requires
            .extend(writers.last().map(|it| it.0).filter(|last| *last != step));
        writers.push((step, layer));
    }

    /// A runtime property as the scripts laid out so far leave it, if there are any.
    pub(super) fn last_written(&self, instance: usize, key: &'static str) -> Option<Expr> {
        let written = self.writers(instance).iter().rev().filter_map(|(step, layer)| {
            let Layer::Written(path) = layer else { return None };
            Some(derive(attribute(&self.steps[*step].name, path), move |all| all[key].clone()))
        });
        Some(written.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(first_set)
    }

    /// Linear in the steps and edges that it finds.
    fn before(&self, step: usize) -> HashSet<usize> {
        let (mut found, mut pending) = (HashSet::new(), vec![step]);
        while let Some(next) = pending.pop() {
            pending.extend(self.steps[next].requires.iter().filter(|it| found.insert(**it)));
        }
        found
    }

    fn writers(&self, instance: usize) -> &[(usize, Layer)] {
        self.writers.get(&instance).map_or(&[], Vec::as_slice)
    }
}

impl Layer {
    fn fixed(&self, key: &str) -> Option<&Expr> {
        let Self::Fixed(values) = self else { return None };
        values.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }
}

impl<'a> Reading<'a> {
    pub(super) fn new(instances: &'a Instances, graph: Graph) -> Self {
        Self { instances, graph, sight: Sight::Everything, earlier: None }
    }

    pub(super) fn look(&mut self, sight: Sight) {
        (self.sight, self.earlier) = (sight, None);
    }

    /// Puts the reader after the step that provides a property or else, if `may_be_written`, after
    /// as many of the instance's own scripts as it can follow.
    pub(crate) fn await_writer(&mut self, instance: usize, key: &str, may_be_written: bool) {
        let writers = self.graph.writers(instance).iter();
        let provider = writers.clone().find(|(_, layer)| layer.fixed(key).is_some());
        let scripts = writers.rev().filter(|(step, layer)| {
            may_be_written
                && matches!(layer, Layer::Written(_))
                && self.graph.steps[*step].instance == Some(instance)
        });
        let candidates: Vec<usize> = match provider {
            Some((step, _)) => vec![*step],
            None => scripts.map(|(step, _)| *step).collect(),
        };
        candidates.into_iter().find(|step| self.follow(*step));
    }

    pub(crate) fn is_scripted(&self, instance: usize) -> bool {
        self.graph.scripted.contains(&self.instances[instance].node)
    }

    pub(crate) fn runtime_property(&mut self, instance: usize, key: &str) -> Expr {
        let visible = self.visible(instance);
        let mut layers = Vec::new();
        let mut provided = literal(Value::NULL);
        for (step, layer) in self.graph.writers(instance)[..visible].iter().rev() {
            if let Some(value) = layer.fixed(key) {
                provided = value.clone();
                break;
            } else if let Layer::Written(path) = layer {
                layers.push(attribute(&self.graph.steps[*step].name, path));
            }
        }
        let sees_present = visible == self.graph.writers(instance).len()
            && self.sight != Sight::WhateverRan
            && self.is_scripted(instance)
            && (!layers.is_empty() || provided.constant().is_some_and(Value::is_null));
        let keeper = sees_present.then(|| self.instances[instance].name.clone());
        if layers.is_empty() && keeper.is_none() {
            return provided;
        }
        let (key, may_skip) = (key.to_owned(), self.sight == Sight::WhateverRan);
        layers.insert(0, provided);
        lazy(&Span::default(), layers, move |scope, layers| {
            if let Some(keeper) = &keeper {
                let shared = scope.shared(keeper);
                let coming = layers[1..].iter().map(|layer| layer.evaluate(scope));
                let coming = coming.collect::<Result<Vec<_>, _>>()?;
                let unknown = coming.iter().chain([&shared]).find(|it| it.is_unknown());
                if let Some(present) = unknown.or(shared["values"].get(&key)) {
                    return Ok(present.clone());
                }
            }
            let mut skipped = None;
            for layer in &layers[1..] {
                let written = layer.evaluate(scope)?;
                match written.get(&key) {
                    Some(value) => return Ok(value.clone()),
                    None if !written.is_unknown() => {}
                    None if may_skip => skipped = Some(written),
                    None => return Ok(written),
                }
            }
            let provided = layers[0].evaluate(scope)?;
            Ok(skipped.filter(|_| provided.is_null()).unwrap_or(provided))
        })
    }

    /// Maps that, laid over one another, give all of an instance's runtime properties.
    pub(super) fn layers(&mut self, instance: usize) -> Expr {
        let visible = self.visible(instance);
        list(self.graph.writers(instance)[..visible].iter().map(|(step, layer)| match layer {
            Layer::Fixed(values) => crate::functions::map(values.iter().cloned()),
            Layer::Written(path) => attribute(&self.graph.steps[*step].name, path),
        }))
    }

    pub(crate) fn secret(&mut self, name: &str) -> Option<Expr> {
        let (step, value) = self.graph.secrets.get(name)?.clone();
        self.follow(step).then_some(value)
    }

    /// Puts the reader after `step` if it can, and says whether it is.
    fn follow(&mut self, step: usize) -> bool {
        let Sight::Before(reader) = self.sight else { return true };
        if self.sees(step) {
            return true;
        }
        let is_free = step != reader && !self.graph.before(step).contains(&reader);
        if is_free {
            self.graph.steps[reader].requires.push(step);
            self.earlier = None;
        }
        is_free
    }

    fn sees(&mut self, step: usize) -> bool {
        let Sight::Before(reader) = self.sight else { return true };
        self.graph.steps[reader].requires.contains(&step)
            || self.earlier.get_or_insert_with(|| self.graph.before(reader)).contains(&step)
    }

    /// How many of an instance's writers the reader sees.
    fn visible(&mut self, instance: usize) -> usize {
        let steps: Vec<usize> =
            self.graph.writers(instance).iter().map(|(step, _)| *step).collect();
        let reader = if let Sight::Before(reader) = self.sight { Some(reader) } else { None };
        let steps = steps.split(|step| Some(*step) == reader).next().unwrap_or_default();
        steps.iter().rposition(|step| self.sees(*step)).map_or(0, |last| last + 1)
    }
}
