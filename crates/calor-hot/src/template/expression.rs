//! Turns the values of a template into expressions.

use calor_model::{Diagnostic, Entry, Expr, ExprKind, Severity, Value, did_you_mean};
use calor_source::{Entry as Written, Node};

use super::Compiler;
use crate::functions::{self, Definition, Mistake, Site, Stage};
use crate::version::Version;

/// Where a value stands, which decides the functions that it may use and what a mistake costs.
#[derive(Clone, Copy)]
pub(super) struct ExpressionContext {
    pub is_condition: bool,
    /// The last stage that Heat is sure to reach here, whatever the conditions turn out to be.
    pub reached: Option<Stage>,
}

impl ExpressionContext {
    pub(super) const VALUE: Self = Self { is_condition: false, reached: Some(Stage::Checking) };
    pub(super) const CONDITION: Self = Self { is_condition: true, ..Self::VALUE };
    pub(super) const BRANCH: Self = Self { reached: None, ..Self::VALUE };
}

impl Compiler<'_> {
    pub(super) fn expression(&mut self, node: &Node, place: ExpressionContext) -> Expr {
        if let [entry] = node.entries()
            && let Some(call) = self.call(entry, place).transpose()
        {
            return call.unwrap_or_else(|mistake| self.mistaken(mistake, place));
        }
        self.warn_of_missed_function(node);
        let kind = if let Some(items) = node.as_list() {
            ExprKind::List(items.iter().map(|item| self.expression(item, place)).collect())
        } else if let Some(entries) = node.as_map() {
            let entries = entries.iter().map(|Written { key, key_span, value }| Entry {
                key: key.clone(),
                key_span: key_span.clone(),
                value: self.expression(value, place),
            });
            ExprKind::Map(entries.collect())
        } else {
            ExprKind::Literal(node.value().clone())
        };
        Expr::new(node.span().clone(), kind)
    }

    /// A condition where it is used, as an expression that gives a boolean.
    pub(super) fn condition(&mut self, node: &Node, place: ExpressionContext) -> Expr {
        let place = ExpressionContext { is_condition: true, ..place };
        match node.as_str().filter(|name| !self.conditions.contains_key(*name)) {
            Some(name) => {
                let hint = if self.context.has_parameter(name) {
                    format!("it is a parameter: use `{{get_param: {name}}}`")
                } else {
                    let section = self.context.version.word("conditions");
                    did_you_mean(name, self.conditions.keys())
                        .unwrap_or_else(|| format!("define it under `{section}`"))
                };
                let error =
                    Diagnostic::error(node.span(), format!("there is no condition `{name}`"));
                self.mistaken(error.with_hint(hint).into(), place)
            }
            None => functions::truth(self.expression(node, place)),
        }
    }

    /// Reports a mistake, and gives what stands in for the value that it spoils.
    pub(super) fn mistaken(&mut self, mistake: Mistake, place: ExpressionContext) -> Expr {
        let diagnostic = *mistake.diagnostic;
        let span = diagnostic.span.clone();
        if place.reached >= Some(mistake.stage) {
            self.report.add(diagnostic);
            // Wrapped, so that whatever holds it still takes it for a function.
            return functions::checked(Expr::literal(span, Value::unknown()), |_, value| Ok(value));
        }
        let warning = Diagnostic { severity: Severity::Warning, ..diagnostic.clone() };
        self.report
            .add(warning.with_note("this refuses the stack whenever the conditions choose it"));
        functions::failing(diagnostic)
    }

    /// The call that a map with this one entry is, unless it is a plain map.
    fn call(&mut self, entry: &Written, place: ExpressionContext) -> Result<Option<Expr>, Mistake> {
        let version = self.context.version;
        let Some(definition) = Definition::named(&entry.key) else { return Ok(None) };
        let refusal = |problem: &str, hint: String| {
            let message = format!("`{}` {problem}", entry.key);
            Mistake::from(Diagnostic::error(&entry.key_span, message).with_hint(hint))
        };
        if definition.is_dropped_by(version) {
            let problem = format!("is no longer a function in {}", version.declaration());
            return Err(refusal(&problem, definition.successor.into()).on_checking());
        }
        match (
            place.is_condition && definition.is_condition_in(version),
            definition.is_value_in(version),
        ) {
            (false, false) => return Ok(None),
            (false, true) if place.is_condition => {
                let hint = match &definition.in_conditions {
                    Some(versions) if version < *versions.start() => {
                        version.upgrade_to(*versions.start())
                    }
                    _ => "conditions are settled before anything is made: base them on parameters"
                        .into(),
                };
                return Err(refusal("cannot be used in a condition", hint));
            }
            _ => {}
        }
        let Some(compile) = definition.compile else {
            return self.choice(definition, entry, place).map(Some);
        };
        let arguments = self.expression(&entry.value, place);
        let site = Site {
            definition,
            span: &entry.key_span,
            arguments: &arguments,
            context: &self.context,
            file: self.file,
            is_in_condition: place.is_condition,
            warnings: Default::default(),
        };
        let call = compile(&site);
        self.report.extend(&site.warnings.take());
        call.map(Some)
    }

    fn choice(
        &mut self,
        definition: &Definition,
        entry: &Written,
        place: ExpressionContext,
    ) -> Result<Expr, Mistake> {
        let version = self.context.version;
        let refusal = |hint| {
            let message = format!("`{}` needs a condition and two values", definition.name);
            Err(Diagnostic::error(&entry.key_span, message).with_hint(hint).into())
        };
        let (condition, then, otherwise) = match entry.value.items() {
            [condition, then, otherwise] => (condition, then, Some(otherwise)),
            [condition, then] if version >= Version::Wallaby => (condition, then, None),
            [_, _] if !version.is_cfn() => {
                return refusal(format!(
                    "to leave out the second, {}",
                    version.upgrade_to(Version::Wallaby)
                ));
            }
            _ => return refusal(definition.hint()),
        };
        let kind = ExprKind::If {
            condition: self.condition(condition, place),
            then: self.expression(then, ExpressionContext::BRANCH),
            otherwise: otherwise
                .map(|otherwise| self.expression(otherwise, ExpressionContext::BRANCH)),
        };
        Ok(Expr::new(entry.key_span.clone(), kind))
    }
}
