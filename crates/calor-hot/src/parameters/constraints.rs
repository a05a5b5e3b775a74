//! Reads a parameter's constraints.

use calor_model::schema::{Bounds, Constraint, Pattern, Rule};
use calor_model::{Severity, Span, Value, python};
use calor_source::{Entry, Node};

use super::ParameterType;
use crate::report::Report;
use crate::version::Version;

/// The sound constraints of the parameter `node`.
pub(super) fn read(
    report: &mut Report,
    node: &Node,
    kind: ParameterType,
    version: Version,
) -> Vec<Constraint> {
    let written = if version.is_cfn() { cfn(report, node) } else { hot(report, node, version) };
    let sound = written.into_iter().filter_map(|(constraint, span)| {
        match constraint.rule.flaw(kind.value_type()) {
            Some(flaw) => {
                report.error(&span, flaw, "correct the constraint, or the parameter's type");
                None
            }
            None => Some(constraint),
        }
    });
    sound.collect()
}

fn hot(report: &mut Report, node: &Node, version: Version) -> Vec<(Constraint, Span)> {
    let Some(list) = node.get("constraints").filter(|list| !list.value().is_null()) else {
        return Vec::new();
    };
    if list.as_list().is_none() {
        let message = format!("`constraints` must be a list, not {}", list.value().kind());
        report.error(list.span(), message, "start each constraint with `- `");
    }
    let constraints = list.items().iter().filter_map(|item| {
        let entry = rule_entry(report, item, version)?;
        let constraint = described(rule(report, entry)?, &item.value()["description"]);
        Some((constraint, entry.key_span.clone()))
    });
    constraints.collect()
}

fn rule_entry<'a>(report: &mut Report, item: &'a Node, version: Version) -> Option<&'a Entry> {
    let example = "write it as `- length: {min: 1}`, with `description` lined up under `length`";
    let entries = report.map(item, "a constraint", example)?;
    report.check_keys(
        item,
        &[Version::Wallaby.constraint_rules(), &["description"]].concat(),
        "a constraint",
        Severity::Error,
        |_| None,
    );
    let known = version.constraint_rules();
    let mut rules = known.iter().filter_map(|name| item.entry(name));
    let first = rules.next();
    for ignored in rules {
        let message = format!("`{}` is ignored, since a constraint has only one rule", ignored.key);
        report.warn(&ignored.key_span, message, "start it with a `- ` of its own");
    }
    if first.is_none() && item.get("modulo").is_some() {
        report.error(
            item.span(),
            "this template version has no `modulo`",
            version.upgrade_to(Version::Ocata),
        );
    } else if first.is_none() && entries.iter().all(|entry| &*entry.key == "description") {
        report.error(item.span(), "this constraint has no rule", example);
    }
    first
}

fn cfn(report: &mut Report, node: &Node) -> Vec<(Constraint, Span)> {
    let mut rules = Vec::new();
    for (keys, rule) in [
        (["MinValue", "MaxValue"], Rule::Range as fn(Bounds) -> Rule),
        (["MinLength", "MaxLength"], Rule::Length),
    ] {
        if let Some(entry) = keys.iter().find_map(|key| node.entry(key)) {
            let [min, max] = numbers(node, keys);
            rules.push((rule(Bounds { min, max }), entry));
        }
    }
    for entry in ["AllowedValues", "AllowedPattern"].iter().filter_map(|key| node.entry(key)) {
        rules.extend(rule(report, entry).map(|rule| (rule, entry)));
    }
    let description = &node.value()["ConstraintDescription"];
    rules
        .into_iter()
        .map(|(rule, entry)| (described(rule, description), entry.key_span.clone()))
        .collect()
}

fn rule(report: &mut Report, entry: &Entry) -> Option<Rule> {
    let (key, node) = (&*entry.key, &entry.value);
    let mut pair = |[first, second]: [&'static str; 2]| {
        report.map(
            node,
            &format!("`{key}`"),
            &format!("write `{key}: {{{first}: 2, {second}: 1}}`"),
        )?;
        report.check_keys(node, &[first, second], &format!("`{key}`"), Severity::Error, |_| None);
        Some(numbers(node, [first, second]))
    };
    let rule = match key {
        "modulo" => {
            return pair(["step", "offset"]).map(|[step, offset]| Rule::Modulo { step, offset });
        }
        "range" => return pair(["max", "min"]).map(|[max, min]| Rule::Range(Bounds { min, max })),
        "length" => {
            return pair(["max", "min"]).map(|[max, min]| Rule::Length(Bounds { min, max }));
        }
        "allowed_values" | "AllowedValues" => (node.value().as_list())
            .map(|values| Rule::AllowedValues(values.to_vec()))
            .ok_or_else(|| (format!("`{key}` must be a list"), "write it as `[a, b]`")),
        _ => match node.as_str() {
            None => Err((
                format!("`{key}` must be a string, not {}", node.value().kind()),
                "put it in quotes",
            )),
            Some(name) if key == "custom_constraint" => {
                Ok(Rule::Custom(calor_model::Name::from(name).into()))
            }
            Some(pattern) => Pattern::new(pattern).map(Rule::AllowedPattern).map_err(|error| {
                (
                    format!("this pattern cannot be used: {error}"),
                    "it is a regular expression, as Python writes them",
                )
            }),
        },
    };
    rule.map_err(|(message, hint)| report.error(node.span(), message, hint)).ok()
}

/// What is no number is left as it is, for [`Rule::flaw`] to find.
fn numbers(node: &Node, keys: [&str; 2]) -> [Value; 2] {
    keys.map(|key| python::number(&node.value()[key]).unwrap_or_else(|| node.value()[key].clone()))
}

fn described(rule: Rule, description: &Value) -> Constraint {
    let description =
        python::truthy(description).then(|| python::str(description).trim().to_owned());
    Constraint { rule, description }
}
