//! What is particular to evaluating a resource that stands for a nested template.

use std::sync::Arc;

use calor_model::schema::Checked;
use calor_model::{Diagnostic, Inline, Module, Span, Value, limits};

use super::evaluate::Evaluation;
use crate::decide::generations;
use crate::site::{Presence, Site};
use calor_core::{Amendment, Nested};

impl Evaluation<'_> {
    /// The template that a property gives, and its parameters.
    pub(super) fn nest(
        &mut self,
        site: &Site,
        mut nested: Nested,
    ) -> Option<(Arc<Module>, Checked)> {
        if let Some((template, parameters)) = self.amendment(site) {
            nested.template = template.unwrap_or(nested.template);
            nested.parameters = parameters;
        }
        let span = site.written.locate(&[nested.template_property.into()]).span().or(&site.span);
        let module = self.inline(&nested.template, span)?;
        let parameters = module.parameters.as_ref()?;
        let mut binding = parameters.bind(&nested.parameters);
        self.withhold(&nested.parameters, |given| parameters.bind(given).values.into());
        for problem in &mut binding.problems {
            problem.path.insert(0, nested.parameters_property.into());
        }
        self.place(binding.problems);
        let checked = Checked {
            value: binding.values.into(),
            problems: Vec::new(),
            lookups: binding.lookups,
        };
        self.note_secrets(&Value::map([(nested.parameters_property, checked.value.clone())]));
        self.may_nest(&module, &checked.value, site.presence).then_some((module, checked))
    }

    /// The template and the parameters that a nested template has, if it was updated by itself.
    pub(super) fn as_amended(
        &mut self,
        site: &Site,
        module: Arc<Module>,
        properties: Value,
    ) -> Option<(Arc<Module>, Value)> {
        match self.amendment(site) {
            None => Some((module, properties)),
            Some((None, parameters)) => Some((module, parameters)),
            Some((Some(text), parameters)) => Some((self.inline(&text, &site.span)?, parameters)),
        }
    }

    fn amendment(&mut self, site: &Site) -> Option<(Option<Inline>, Value)> {
        let context = &self.tree.context;
        let record = generations(context, site).into_iter().rfind(|it| !it.superseded)?;
        let amendment = context.amendment(&record, None);
        match amendment.map_err(|it| self.diagnostics.push(it.at(&site.span))).ok()?? {
            Amendment::Nested { template, parameters } => {
                Some((template.map(Inline::Text), parameters))
            }
            Amendment::Members(_) => None,
        }
    }

    fn inline(&mut self, template: &Inline, span: &Span) -> Option<Arc<Module>> {
        let tree = self.tree;
        let module = tree.instances[tree.nodes[self.node].instance].linker.inline(template, span);
        let refuse = |diagnostic: Box<Diagnostic>| {
            let message = tree.context.secrets.scrub([], &diagnostic.message);
            self.diagnostics.push(Diagnostic { message, ..*diagnostic });
        };
        module.map_err(refuse).ok()?
    }

    pub(super) fn bind(&mut self, module: &Module, properties: &Value) -> Checked {
        let binding = module
            .parameters
            .as_ref()
            .map(|parameters| parameters.bind(properties))
            .unwrap_or_default();
        if let Some(parameters) = &module.parameters {
            self.withhold(properties, |given| parameters.bind(given).values.into());
        }
        self.place(binding.problems);
        let value = binding.values.into();
        self.note_secrets(&value);
        Checked { value, problems: Vec::new(), lookups: binding.lookups }
    }

    /// A module is no thing in the cloud.
    pub(super) fn require_ordinary(&mut self, site: &Site) {
        if let Some(expr) = &self.resource.external_id {
            let message = "a nested template or group cannot have an `external_id`";
            self.diagnostics.push(Diagnostic::error(expr.span(), message));
        }
        self.refuse_snapshot(site);
    }

    /// A template may include itself, as long as its parameters lead to an end.
    pub(super) fn may_nest(
        &mut self,
        module: &Arc<Module>,
        parameters: &Value,
        presence: Presence,
    ) -> bool {
        let tree = self.tree;
        let innermost = &tree.instances[tree.nodes[self.node].instance];
        let around: Vec<_> = std::iter::successors(Some(innermost), |instance| {
            Some(&tree.instances[tree.nodes[instance.owner.as_ref()?.site.node].instance])
        })
        .collect();
        let repeat = around.iter().position(|instance| Arc::ptr_eq(&instance.module, module));
        let is_too_deep = innermost.depth + 1 >= limits::MODULE_DEPTH;
        let message = match repeat {
            Some(_) if presence != Presence::Certain => return false,
            Some(at)
                if is_too_deep
                    || !parameters.is_known()
                    || around[at].parameters == *parameters =>
            {
                let files = around[..=at].iter().rev().filter(|instance| instance.group.is_none());
                let names: Vec<_> = files
                    .map(|instance| &instance.module)
                    .chain([module])
                    .map(|module| format!("`{}`", module.name))
                    .collect();
                format!("a template includes itself without end: {}", names.join(" → "))
            }
            None if is_too_deep => format!(
                "templates and groups nest past the limit of {} levels",
                limits::MODULE_DEPTH
            ),
            _ => return true,
        };
        self.diagnostics.push(Diagnostic::error(&self.resource.type_span, message));
        false
    }
}
