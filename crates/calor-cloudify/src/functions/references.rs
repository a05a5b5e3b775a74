//! The functions that read inputs, properties and runtime properties.

use calor_model::{EvalError, Expr, Value, names_a_secret, python};
use calor_source::Node;

use super::{
    Call, EvaluationSite, Lowered, Lowering, Party, apply, derive, failing, first_set, list,
    literal, map, secret_text, unknown,
};
use crate::report;

/// What a path that leads nowhere gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    Error,
    Null,
}

/// A name that a call gives. It may have come from a secret, so messages take `shown`.
pub(super) struct Named {
    pub text: String,
    pub shown: String,
}

impl Lowering<'_> {
    pub(super) fn get_input(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "NAME`, or `[NAME, KEY, ...]";
        let written = call.argument.one_or_more();
        let (first, path) = written.split_first().ok_or_else(|| call.misuse(FORM))?;
        let path = self.path(call, FORM, path, place)?;
        let Some(name) = self.name(call, FORM, first, place)? else { return Ok(unknown()) };
        let inputs = &self.blueprint.inputs;
        let missing = || report::unknown(first.span(), "input", &name.shown, inputs.keys());
        let (name, input) = inputs.get_key_value(name.text.as_str()).ok_or_else(missing)?;
        let Some(value) = self.inputs.and_then(|bound| bound.get(name)) else {
            return Ok(unknown());
        };
        if let Some(known) = self.constant_inputs.get(name) {
            return select(known.clone(), &path, Miss::Error, name).map(|part| input.marked(part));
        }
        let read = |this: &mut Self| this.inside(name, value, &path, Miss::Error, place);
        let lowered = input.marked(if input.is_hidden { self.at_once(read) } else { read(self) }?);
        let is_plain = Call::of(value).is_none() && lowered.constant() == Some(value.value());
        if path.is_empty() && is_plain {
            self.constant_inputs.insert(name.clone(), lowered.clone());
        }
        Ok(lowered)
    }

    pub(super) fn get_property(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "[NODE, PROPERTY, KEY, ...]";
        let [node, path @ ..] = call.argument.items() else { return Err(call.misuse(FORM)) };
        let path = Some(self.path(call, FORM, path, place)?).filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| call.misuse(FORM))?;
        let Some(mut party) = self.party(call, FORM, node, place)? else { return Ok(unknown()) };
        party.instance = self.instance(party, place).ok().flatten();
        self.property(party, &path, Miss::Error)
    }

    pub(super) fn get_attributes(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "[NODE, NAME, KEY, ...]";
        let [node, rest @ ..] = call.argument.items() else { return Err(call.misuse(FORM)) };
        let written: Vec<&[Node]> = match call.name {
            "get_attributes_dict" => rest.iter().map(Node::one_or_more).collect(),
            _ => vec![rest],
        };
        let mut paths = indexmap::IndexMap::new();
        for path in written {
            let label: Vec<_> = path.iter().map(|step| python::str(step.value())).collect();
            if path.is_empty()
                || paths.insert(label.join("."), self.path(call, FORM, path, place)?).is_some()
            {
                return Err(call.misuse(FORM));
            }
        }
        let party = self.party(call, FORM, node, place)?;
        let (Some(party), Some(reading)) = (party, &self.reading) else { return Ok(unknown()) };
        let (node, instances) = (party.node, reading.instances);
        let mut read = |instance: usize, path: &[Expr]| {
            self.attribute(Party { node, instance: Some(instance) }, path)
        };
        let all = instances.of_node(node);
        Ok(match call.name {
            "get_attributes_list" => {
                list(all.map(|it| read(it, &paths[0])).collect::<Result<Vec<_>, _>>()?)
            }
            "get_attributes_dict" => {
                let mut pairs = Vec::new();
                for instance in all {
                    let values = paths
                        .iter()
                        .map(|(label, path)| Ok((label.as_str(), read(instance, path)?)));
                    pairs.push(list([
                        instances[instance].id.clone(),
                        map(values.collect::<Result<Vec<_>, EvalError>>()?),
                    ]));
                }
                derive(list(pairs), |pairs| {
                    Value::map(pairs.items().iter().filter_map(|pair| {
                        Some((pair.items().first()?.as_str()?, pair.items().last()?.clone()))
                    }))
                })
            }
            _ => match self.instance(party, place) {
                Ok(instance) => self.attribute(Party { node, instance }, &paths[0])?,
                Err(error) => failing(error.at(call.span)),
            },
        })
    }

    /// A runtime property, or else what Cloudify falls back on.
    pub(crate) fn attribute(&mut self, party: Party, path: &[Expr]) -> Lowered {
        let (Some(instance), Some(reading), [first, rest @ ..]) =
            (party.instance, &mut self.reading, path)
        else {
            return Ok(unknown());
        };
        let key = match first.constant() {
            Some(key) if key.is_unknown() => return Ok(unknown()),
            Some(key) => python::str(key),
            None => {
                return Err(EvalError::new(
                    "an attribute's name must be known before anything runs",
                ));
            }
        };
        let is_given = python::truthy(&self.blueprint.nodes[party.node].properties.value()[&key]);
        reading.await_writer(instance, &key, !is_given && !key.starts_with("node_instance_"));
        let stored = select(reading.runtime_property(instance, &key), rest, Miss::Null, &key)?;
        let last = path.last().and_then(Expr::constant).and_then(Value::as_str);
        let stored = if last.is_some_and(names_a_secret) { secret_text(stored) } else { stored };
        let (is_scripted, instance) = (reading.is_scripted(instance), &reading.instances[instance]);
        let fallback = match (&*key, rest) {
            ("node_instance_id", []) => instance.id.clone(),
            ("node_instance_index", []) => literal(instance.index),
            _ => match self.at_once(|this| this.property(party, path, Miss::Null)) {
                Err(error) if error.refuses_stack => return Err(error),
                lowered => lowered.unwrap_or_else(failing),
            },
        };
        let recorded = first_set(vec![stored, fallback.clone()]);
        Ok(match is_scripted {
            true => self.defer(literal(instance.name.clone()), path, [recorded, fallback]),
            false => recorded,
        })
    }

    fn property(&mut self, party: Party, path: &[Expr], miss: Miss) -> Lowered {
        let node = &self.blueprint.nodes[party.node];
        self.inside(&node.name, &node.properties, path, miss, EvaluationSite::Node(party))
    }

    /// The part of `whole` at `path`. The rest of it is not evaluated, so one part may read another.
    fn inside(
        &mut self,
        owner: &str,
        whole: &Node,
        path: &[Expr],
        miss: Miss,
        place: EvaluationSite,
    ) -> Lowered {
        let (mut node, mut rest, mut name) = (whole, path, owner.to_owned());
        let mut is_secret = false;
        while let Some((step, after)) = rest.split_first().filter(|_| Call::of(node).is_none()) {
            let Some(step) =
                step.constant().filter(|step| step.is_known() && !node.value().is_unknown())
            else {
                break;
            };
            let found = match step.as_str() {
                Some(key) => node.get(key),
                None => position(step, node.items().len()).and_then(|at| node.items().get(at)),
            };
            let Some(found) = found.or(node.get(&python::str(step))) else {
                return missed(miss, &name, node.value(), step).map(literal);
            };
            is_secret = step.as_str().is_some_and(names_a_secret);
            (node, rest, name) = (found, after, format!("{name}.{}", python::str(&step.masked())));
        }
        let instance = if let EvaluationSite::Node(party) = place { party.instance } else { None };
        let lowered = self.following(name.clone(), instance, |this| match rest {
            [] => this.try_lower(node, place),
            _ => this.at_once(|this| this.try_lower(node, place)),
        })?;
        select(if is_secret { secret_text(lowered) } else { lowered }, rest, miss, &name)
    }

    /// Nothing if the name is not known yet.
    pub(super) fn name(
        &mut self,
        call: Call,
        form: &str,
        written: &Node,
        place: EvaluationSite,
    ) -> Result<Option<Named>, EvalError> {
        match self.at_once(|this| this.try_lower(written, place))?.constant() {
            Some(name) if name.is_unknown() => Ok(None),
            Some(name) => {
                let text = name.as_str().ok_or_else(|| call.misuse(form))?.to_owned();
                Ok(Some(Named { text, shown: python::str(&name.masked()).into_owned() }))
            }
            None => {
                Err(EvalError::new("this name must be known before anything runs")
                    .at(written.span()))
            }
        }
    }

    pub(super) fn path(
        &mut self,
        call: Call,
        form: &str,
        written: &[Node],
        place: EvaluationSite,
    ) -> Result<Vec<Expr>, EvalError> {
        let is_step = |it: &Node| {
            it.as_str().is_some() || it.value().as_i64().is_some() || Call::of(it).is_some()
        };
        if !written.iter().all(is_step) {
            return Err(call.misuse(form));
        }
        self.at_once(|this| written.iter().map(|step| this.try_lower(step, place)).collect())
    }

    fn party(
        &mut self,
        call: Call,
        form: &str,
        written: &Node,
        place: EvaluationSite,
    ) -> Result<Option<Party>, EvalError> {
        let Some(name) = self.name(call, form, written, place)? else { return Ok(None) };
        let misplaced = |home: &str| {
            let error = EvalError::new(format!("`{}` has a meaning only in {home}", name.shown));
            Err(error.with_hint("write the node's name".to_owned()).at(written.span()))
        };
        match (name.text.as_str(), place) {
            ("SELF", EvaluationSite::Node(party))
            | ("SOURCE", EvaluationSite::Link { source: party, .. })
            | ("TARGET", EvaluationSite::Link { target: party, .. }) => Ok(Some(party)),
            ("SELF", _) => misplaced("a node's own properties and operations"),
            ("SOURCE" | "TARGET", _) => misplaced("a relationship's operations"),
            _ => {
                let nodes = &self.blueprint.nodes;
                let missing = || report::unknown(written.span(), "node", &name.shown, nodes.keys());
                Ok(Some(Party::any(nodes.get_index_of(name.text.as_str()).ok_or_else(missing)?)))
            }
        }
    }

    /// The instance that is meant, once there are instances.
    fn instance(&self, party: Party, place: EvaluationSite) -> Result<Option<usize>, EvalError> {
        let (None, Some(reading)) = (party.instance, &self.reading) else {
            return Ok(party.instance);
        };
        let readers = match place {
            EvaluationSite::Outside => [None, None],
            EvaluationSite::Node(party) => [party.instance, None],
            EvaluationSite::Link { source, target } => [source.instance, target.instance],
        };
        let chosen = reading.instances.choose(party.node, readers.into_iter().flatten());
        chosen.map(Some).ok_or_else(|| {
            let name = &self.blueprint.nodes[party.node].name;
            let count = reading.instances.of_node(party.node).len();
            EvalError::new(format!(
                "node `{name}` has {count} instances, and this does not tell which is meant"
            ))
            .with_hint("`get_attributes_list` reads them all".to_owned())
        })
    }
}

/// Follows a path into a value that may be known only when the stack runs.
pub(super) fn select(whole: Expr, path: &[Expr], miss: Miss, name: &str) -> Lowered {
    if path.is_empty() {
        return Ok(whole);
    }
    let name = name.to_owned();
    apply(list([whole].into_iter().chain(path.iter().cloned())), move |arguments| {
        let Some((mut value, path)) = arguments.items().split_first() else {
            return Ok(Value::NULL);
        };
        for step in path {
            if let Some(unknown) = [value, step]
                .into_iter()
                .find(|it| it.is_unknown())
                .and_then(Value::derived_unknown)
            {
                return Ok(unknown);
            }
            let item = position(step, value.items().len()).and_then(|at| value.items().get(at));
            match item.or(value.get(&python::str(step))) {
                Some(found) => value = found,
                None => return missed(miss, &name, value, step),
            }
        }
        Ok(value.clone())
    })
}

fn position(step: &Value, length: usize) -> Option<usize> {
    let index = step.as_i64()?;
    usize::try_from(if index < 0 { index + i64::try_from(length).ok()? } else { index }).ok()
}

fn missed(miss: Miss, name: &str, whole: &Value, step: &Value) -> super::Outcome {
    if miss == Miss::Null {
        return Ok(Value::NULL);
    }
    let hint = match (whole.as_list(), whole.as_map(), step.as_str()) {
        _ if whole.is_secret() => None,
        (Some(items), ..) => Some(format!("it is a list of {}, counted from 0", items.len())),
        (_, Some(map), Some(key)) => calor_model::did_you_mean(key, map.keys()),
        _ => Some(format!("it is {}", whole.kind())),
    };
    Err(EvalError::new(format!("`{name}` has no `{}`", python::str(&step.masked())))
        .with_hint(hint))
}
