//! One operation that is run on request, as by Cloudify's `execute_operation`.

use std::collections::BTreeSet;

use calor_model::{Diagnostic, Map, Span, Value, names_a_secret};

use super::scripts::Runner;
use super::{Layout, resource};
use crate::functions::literal;
use crate::report::unknown;

/// An operation, and the instances to run it on. An empty list leaves none out.
pub struct Errand {
    /// Its whole name, or an end of it that no other has: `backup`, `maintenance.backup`.
    pub operation: String,
    pub nodes: Vec<String>,
    /// Addresses or ids.
    pub instances: Vec<String>,
    /// A node's own type, or one that it derives from.
    pub types: Vec<String>,
    /// They are laid over the operation's own.
    pub inputs: Map,
    pub order: Order,
    /// The stack's project id and its name, from which instances' ids follow.
    pub stack: [String; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// An instance's turn comes after those that it is related to.
    Install,
    Uninstall,
    AtOnce,
}

type Found<T> = Result<T, Box<Diagnostic>>;

impl<'a> Layout<'a> {
    pub(super) fn errand(&mut self, errand: &'a Errand) {
        let found = self.chosen(errand).and_then(|it| Ok((self.whole_name(errand, &it)?, it)));
        match found.and_then(|found| Ok((found, inputs(errand)?))) {
            Ok(((name, chosen), inputs)) => self.lay_errand(name, &chosen, &inputs, errand.order),
            Err(error) => self.lowering.report.add(*error),
        }
    }

    fn lay_errand(&mut self, name: &'a str, chosen: &[usize], inputs: &Value, order: Order) {
        // An errand may read any step.
        let all = (0..self.graph.steps.len()).collect();
        let start =
            self.push_apart("start", all, |_, _| resource("OS::Heat::None", literal(Value::NULL)));
        let mut steps = vec![None; self.instances.all.len()];
        for &instance in chosen {
            let node = self.node(instance);
            let Some(operation) = node.operations.get(name) else { continue };
            let Some(runner) = Runner::of(operation) else {
                let message =
                    format!("node `{}` is left out, as its `{name}` is no script", node.name);
                self.lowering.report.add(Diagnostic::warning(&Span::default(), message));
                continue;
            };
            let task = self.request(instance, name, operation);
            steps[instance] = Some(self.requested_script(task, runner, inputs.clone()));
        }
        if steps.iter().all(Option::is_none) {
            let hint = "calor runs a plug-in's operations only as a part of `up` and `down`";
            self.lowering.report.error(&Span::default(), format!("`{name}` is no script"), hint);
        }
        // Each pair is an instance and one whose turn comes later. Those with no step pass order on.
        let targets = |source| self.links(source).map(move |link| (link.target, source));
        let edges = (0..steps.len()).flat_map(targets);
        let edges: Vec<_> = match order {
            Order::Install => edges.collect(),
            Order::Uninstall => edges
                .map(|(one, other)| (other, one))
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .collect(),
            Order::AtOnce => Vec::new(),
        };
        let mut awaited = vec![BTreeSet::new(); steps.len()];
        for (earlier, later) in edges {
            let passed = steps[earlier].map_or_else(|| awaited[earlier].clone(), |it| [it].into());
            awaited[later].extend(passed);
        }
        for (step, awaited) in steps.into_iter().zip(awaited) {
            step.inspect(|step| {
                self.graph.steps[*step].requires.extend(awaited.into_iter().chain([start]))
            });
        }
    }

    fn chosen(&self, errand: &Errand) -> Found<Vec<usize>> {
        let (blueprint, nowhere) = (self.blueprint, &Span::default());
        if let Some(name) =
            errand.nodes.iter().find(|it| !blueprint.nodes.contains_key(it.as_str()))
        {
            return Err(unknown(nowhere, "node", name, blueprint.nodes.keys()).into());
        }
        let types: BTreeSet<&str> =
            blueprint.nodes.values().flat_map(|it| it.lineage()).map(|it| &**it).collect();
        if let Some(name) = errand.types.iter().find(|it| !types.contains(it.as_str())) {
            return Err(unknown(nowhere, "node of type", name, types).into());
        }
        let named = |name: &String| {
            let found =
                self.instances.named(blueprint, errand.stack.each_ref().map(String::as_str), name);
            let known = self.instances.all.iter().map(|it| &it.name);
            found.ok_or_else(|| Box::new(unknown(nowhere, "instance", name, known)))
        };
        let named = errand.instances.iter().map(named).collect::<Found<Vec<_>>>()?;
        let allows = |asked: &[String], own: &[calor_model::Name]| {
            asked.is_empty() || own.iter().any(|own| asked.iter().any(|it| *it == **own))
        };
        let is_chosen = |instance: &usize| {
            let node = self.node(*instance);
            (named.is_empty() || named.contains(instance))
                && allows(&errand.nodes, std::slice::from_ref(&node.name))
                && allows(&errand.types, node.lineage())
        };
        Ok((0..self.instances.all.len()).filter(is_chosen).collect())
    }

    fn whole_name(&self, errand: &Errand, chosen: &[usize]) -> Found<&'a str> {
        let (asked, nowhere) = (errand.operation.as_str(), &Span::default());
        let operations = chosen.iter().flat_map(|instance| self.node(*instance).operations.keys());
        let known: BTreeSet<&'a str> = operations.map(|name| &**name).collect();
        let ending = format!(".{asked}");
        let mut found: Vec<_> =
            known.iter().copied().filter(|it| *it == asked || it.ends_with(&ending)).collect();
        // `start` and `stop` mean the lifecycle's, and not those of monitoring.
        let usual = format!("cloudify.interfaces.lifecycle{ending}");
        if let Some(meant) = [asked, &usual].into_iter().find_map(|name| known.get(name)) {
            found = vec![meant];
        }
        match found[..] {
            [only] => Ok(only),
            [] if chosen.is_empty() => {
                Err(Diagnostic::error(nowhere, "no instance is chosen").into())
            }
            [] => {
                let short: BTreeSet<_> =
                    known.iter().filter_map(|it| it.rsplit('.').next()).collect();
                let message = format!("no chosen node has an operation `{asked}`");
                let other = unknown(nowhere, "", asked.rsplit('.').next().unwrap_or(asked), short);
                Err(Diagnostic { message, ..other }.into())
            }
            _ => {
                let error =
                    Diagnostic::error(nowhere, format!("several operations are named `{asked}`"));
                Err(error.with_hint(format!("use one of `{}`", found.join("`, `"))).into())
            }
        }
    }
}

fn inputs(errand: &Errand) -> Found<Value> {
    if let Some(key) =
        ["script_path", "tasks_file"].into_iter().find(|it| errand.inputs.contains_key(*it))
    {
        let message =
            format!("`{key}` cannot be given, as only the stack's stored scripts are run");
        return Err(Diagnostic::error(&Span::default(), message).into());
    }
    let marked = errand.inputs.iter().map(|(name, value)| {
        let is_secret = names_a_secret(name) && value.as_str().is_some_and(|it| !it.is_empty());
        (name.clone(), if is_secret { value.clone().into_secret() } else { value.clone() })
    });
    Ok(Value::map(marked))
}
