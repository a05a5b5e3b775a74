//! The short formats of Heat's errors that its clients match on.

use std::sync::LazyLock;

use calor_model::Diagnostic;
use calor_source::{File, Node};
use regex::Regex;

/// A mistake that Heat has a name of its own for.
struct Named {
    /// What calor says. Its group, if it has one, is `$1` in the format.
    pattern: &'static str,
    kind: &'static str,
    format: Option<&'static str>,
}

const NOT_PROVIDED: &str = "The Parameter ($1) was not provided.";
const UNDECLARED: &str = "there is no parameter `([^`]*)`";
const PLAIN_KIND: &str = "StackValidationFailed";

const NAMED: [Named; 6] = [
    Named {
        pattern: "parameter `([^`]*)` has no value",
        kind: "UserParameterMissing",
        format: Some(NOT_PROVIDED),
    },
    Named { pattern: UNDECLARED, kind: PLAIN_KIND, format: Some(NOT_PROVIDED) },
    Named {
        pattern: "`<template>` has no parameter `([^`]*)`",
        kind: "UnknownUserParameter",
        format: Some("The Parameter ($1) was not defined in template."),
    },
    Named {
        pattern: " is not a known `heat_template_version`",
        kind: "InvalidTemplateVersion",
        format: Some("The template version is invalid:"),
    },
    Named { pattern: "there is no resource `", kind: "InvalidTemplateReference", format: None },
    Named {
        pattern: "parameter `[^`]*` is immutable",
        kind: "ImmutableParameterModified",
        format: None,
    },
];

/// Heat's `type` for the mistake, and the words that its message begins with if they are known.
pub(crate) fn of_mistake(mistake: &Diagnostic) -> (&'static str, Option<String>) {
    static PATTERNS: LazyLock<Vec<(Regex, &Named)>> = LazyLock::new(|| {
        NAMED.iter().filter_map(|named| Some((Regex::new(named.pattern).ok()?, named))).collect()
    });
    let found =
        PATTERNS.iter().find_map(|(it, named)| Some((it.captures(&mistake.message)?, named)));
    let Some((groups, named)) = found else { return (PLAIN_KIND, None) };
    let words = named.format.map(|format| {
        let property = property_of(mistake).filter(|_| named.pattern == UNDECLARED);
        let mut words = property.map_or(String::new(), |it| format!("Property error: : {it}: : "));
        groups.expand(format, &mut words);
        words
    });
    (named.kind, words)
}

/// An output's error is compared whole, so this one kind has no room for a file and a line.
pub(crate) fn of_output_error(error: &str) -> String {
    static PASSED_UP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(&format!("{UNDECLARED}[^;]*; in output `([^`]*)` of `([^`]*)`$")).ok()
    });
    let Some(groups) = PASSED_UP.as_ref().and_then(|pattern| pattern.captures(error)) else {
        return error.to_owned();
    };
    let mut words = String::new();
    groups.expand(&format!("Error in $3 output $2: {NOT_PROVIDED}"), &mut words);
    words
}

/// The property that a mistake lies in, as `resources.NAME.properties.NAME`.
fn property_of(mistake: &Diagnostic) -> Option<String> {
    let (source, offset) = (mistake.span.file()?, mistake.span.range().start);
    let file = File::new(source.name(), source.text());
    let holds = |node: &Node| node.span().range().contains(&offset);
    let resources = file.template().ok()?.root.get("resources")?.entries();
    resources.iter().find_map(|resource| {
        let properties = resource.value.get("properties")?.entries();
        let property = properties.iter().find(|property| holds(&property.value))?;
        Some(format!("resources.{}.properties.{}", resource.key, property.key))
    })
}
