//! The `outputs` section.

use calor_model::{Expr, Name, Output, Severity, Value};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::expression::ExpressionContext;
use super::{Compiler, Role, description};
use crate::version::Version;

impl Compiler<'_> {
    pub(super) fn outputs(&mut self, root: &Node) -> IndexMap<Name, Output> {
        let entries = self.report.section(root, self.context.version.word("outputs"));
        entries.iter().map(|entry| (entry.key.clone(), self.output(entry))).collect()
    }

    fn output(&mut self, entry: &Entry) -> Output {
        let (version, node) = (self.context.version, &entry.value);
        let [value_key, condition_key] = ["value", "condition"].map(|word| version.word(word));
        let value = node.get(value_key);
        if value.is_some() {
            self.check_output_keys(node);
        } else {
            let message = format!("the output `{}` has no `{value_key}`", entry.key);
            let hint = format!("put what it gives under `{value_key}:`, indented below its name");
            self.report.error(&entry.key_span, message, hint);
        }
        let condition = node.get(condition_key).filter(|_| version.has_conditions());
        let place =
            if condition.is_some() { ExpressionContext::BRANCH } else { ExpressionContext::VALUE };
        Output {
            span: entry.key_span.clone(),
            description: description(node, version),
            condition: condition
                .map(|condition| self.condition(condition, ExpressionContext::CONDITION)),
            value: match value {
                Some(value) => self.expression(value, place),
                None => Expr::literal(entry.key_span.clone(), Value::unknown()),
            },
        }
    }

    fn check_output_keys(&mut self, node: &Node) {
        let version = self.context.version;
        // Heat looks at an output's keys only when it makes attributes of them.
        let is_checked = self.role == Role::Nested && !version.is_cfn();
        let severity = if is_checked { Severity::Error } else { Severity::Warning };
        self.report.check_keys(node, &version.output_keys(), "an output", severity, |key| {
            (key == "condition" && !version.is_cfn()).then(|| version.upgrade_to(Version::Newton))
        });
    }
}
