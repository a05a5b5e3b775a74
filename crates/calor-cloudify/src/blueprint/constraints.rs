//! An input's constraints.

use calor_model::schema::Pattern;
use calor_model::{Diagnostic, Span, Value, python};
use calor_source::Node;

use super::grammar::Version;
use crate::functions::Call;
use crate::report::{Report, unknown};

const NUMERIC: [&str; 8] = [
    "equal",
    "greater_than",
    "greater_or_equal",
    "less_than",
    "less_or_equal",
    "length",
    "min_length",
    "max_length",
];
const OTHERS: [&str; 3] = ["in_range", "valid_values", "pattern"];
const ON_A_MANAGER: [&str; 5] = ["filter_id", "labels", "tenants", "name_pattern", "deployment_id"];

pub(super) struct Constraint {
    name: String,
    argument: Value,
    message: Option<String>,
    pub span: Span,
}

impl Constraint {
    pub(super) fn read(report: &mut Report, version: Version, written: &Node) -> Option<Self> {
        if let Some(entry) = written.entry("error_message") {
            version.require(report, &entry.key_span, 5, "`error_message`");
        }
        let rules: Vec<_> =
            written.entries().iter().filter(|it| &*it.key != "error_message").collect();
        let [rule] = rules[..] else {
            report.error(
                written.span(),
                "a constraint must hold one rule",
                "start each with a `-`",
            );
            return None;
        };
        let argument = rule.value.value();
        let is_number = |value: &Value| value.as_f64().is_some();
        let (fits, wanted) = match &*rule.key {
            name if ON_A_MANAGER.contains(&name) => (true, ""),
            name if NUMERIC.contains(&name) => (is_number(argument), "a number"),
            "in_range" => (
                matches!(argument.items(), [low, high] if is_number(low) && is_number(high)),
                "two numbers",
            ),
            "valid_values" => (argument.as_list().is_some(), "a list"),
            "pattern" => (
                argument.as_str().is_some_and(|it| Pattern::new(it).is_ok()),
                "a regular expression",
            ),
            name => {
                report.add(unknown(
                    &rule.key_span,
                    "constraint",
                    name,
                    NUMERIC.iter().chain(&OTHERS),
                ));
                return None;
            }
        };
        if !fits && Call::of(&rule.value).is_none() {
            report.add(Diagnostic::error(
                rule.value.span(),
                format!("`{}` takes {wanted}", rule.key),
            ));
            return None;
        }
        Some(Self {
            name: rule.key.to_string(),
            argument: argument.clone(),
            message: written.value()["error_message"].as_str().map(str::to_owned),
            span: written.span().clone(),
        })
    }

    pub(super) fn needs_a_manager(&self) -> bool {
        ON_A_MANAGER.contains(&self.name.as_str())
    }

    /// What is wrong with the value, as the end of a sentence about it.
    pub(super) fn objection(&self, value: &Value) -> Option<String> {
        if self.needs_a_manager() || self.holds(value) == Some(true) {
            return None;
        }
        Some(match &self.message {
            Some(message) => format!("is not valid: {message}"),
            None => format!("does not meet `{}: {}`", self.name, self.argument.brief()),
        })
    }

    /// Nothing if the value is of the wrong kind.
    fn holds(&self, value: &Value) -> Option<bool> {
        let (argument, limit) = (&self.argument, self.argument.as_f64());
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        let items = value.as_list().map(<[_]>::len).or(value.as_map().map(|map| map.len()));
        let length = items.or(value.as_str().map(|text| text.chars().count())).map(|it| it as f64);
        Some(match self.name.as_str() {
            "equal" => python::equal(value, argument),
            "greater_than" => number? > limit?,
            "greater_or_equal" => number? >= limit?,
            "less_than" => number? < limit?,
            "less_or_equal" => number? <= limit?,
            "length" => length? == limit?,
            "min_length" => length? >= limit?,
            "max_length" => length? <= limit?,
            "valid_values" => argument.items().iter().any(|valid| python::equal(valid, value)),
            "pattern" => Pattern::new(argument.as_str()?).ok()?.begins(value.as_str()?)?,
            _ => {
                let [low, high] = argument.items() else { return None };
                (low.as_f64()?..=high.as_f64()?).contains(&number?)
            }
        })
    }
}
