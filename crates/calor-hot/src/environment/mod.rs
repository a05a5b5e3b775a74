//! Environments: parameter values and the resource registry, merged in order.

mod merge;
mod registry;

use std::collections::HashMap;

use calor_model::{Diagnostic, Name, Severity, Span, Value, did_you_mean};
use calor_source::{Entry, Node, Origin, Source, conceal};
use indexmap::IndexMap;

use self::merge::Merger;
pub use self::registry::RESTRICTED_ACTIONS;
pub(crate) use self::registry::{Mapping, Registry, Rules, registry_files};
use crate::global;
use crate::parameters::{Outline, outlines};
use crate::report::Report;
use crate::version::VERSION_KEYS;

pub const SECTIONS: [&str; 6] = [
    "parameters",
    "parameter_defaults",
    "resource_registry",
    "parameter_merge_strategies",
    "encrypted_param_names",
    "event_sinks",
];

#[derive(Default)]
pub(crate) struct Environment {
    /// The given values are among these.
    pub parameters: Settings,
    pub parameter_defaults: Settings,
    pub registry: Registry,
}

pub(crate) type Settings = IndexMap<Name, Setting>;

/// A value for a parameter, as it was written. Its spans point nowhere if it was typed.
#[derive(Clone)]
pub(crate) struct Setting {
    pub value: Value,
    pub span: Span,
    pub key_span: Span,
}

impl Environment {
    pub(crate) fn read(report: &mut Report, source: &Source) -> Self {
        let given = source.parameters.iter().map(|(name, given)| {
            let (span, key_span) = (given.span.clone(), given.span.clone());
            (name.clone(), Setting { value: given.value.clone(), span, key_span })
        });
        let mut environment = Self { parameters: given.clone().collect(), ..Self::default() };
        if let Some(Ok(document)) = source.file(global::ENVIRONMENT).map(|file| file.document()) {
            environment.registry.add(report, source, global::ENVIRONMENT, &document.root);
        }
        if source.environments.is_empty() {
            return environment;
        }
        let outlines = outlines(source);
        let is_alone = source.file(&source.template).is_none();
        let mut merger = Merger::new(&outlines);
        for key in &source.environments {
            let Some(root) = root(report, source, key) else { continue };
            check_sections(report, root);
            if key == Source::REQUEST_ENVIRONMENT {
                environment.parameters.clear();
            }
            for (section, settings) in [
                ("parameters", &mut environment.parameters),
                ("parameter_defaults", &mut environment.parameter_defaults),
            ] {
                let entries = root.get(section).map(Node::entries).unwrap_or_default();
                // The top template refuses the unknown names among the first `parameters`.
                let is_checked_later = section == "parameters" && settings.is_empty();
                check_names(report, entries, &outlines, is_checked_later || is_alone);
                merger.merge(
                    report,
                    settings,
                    entries,
                    &root.value()["parameter_merge_strategies"],
                );
            }
            environment.registry.add(report, source, key, root);
        }
        if source.origin == Origin::CommandLine
            || source.environments == [Source::REQUEST_ENVIRONMENT]
        {
            environment.parameters.extend(given);
        }
        environment
    }
}

impl From<&Entry> for Setting {
    fn from(entry: &Entry) -> Self {
        Self {
            value: entry.value.value().clone(),
            span: entry.value.span().clone(),
            key_span: entry.key_span.clone(),
        }
    }
}

fn root<'a>(report: &mut Report, source: &'a Source, key: &str) -> Option<&'a Node> {
    let Some(file) = source.file(key) else {
        if !source.unread().contains_key(key) {
            let message = format!("the environment `{key}` is not among the stack's files");
            report.error(&Span::default(), message, "add it to the request's `files`");
        }
        return None;
    };
    // In a file that does not parse, any line may hold a password.
    let document = file.document().map_err(|error| report.add(conceal(error.clone()))).ok()?;
    report.extend(&document.warnings);
    let root = &document.root;
    if root.as_map().is_none() && !root.value().is_null() {
        let message = format!("an environment must be a map, not {}", root.value().kind());
        let hint = "start it with `parameters:`, and indent `name: value` lines below".to_owned();
        report.add(conceal(Diagnostic::error(root.span(), message).with_hint(hint)));
    }
    Some(root)
}

fn check_sections(report: &mut Report, root: &Node) {
    report.check_keys(root, &SECTIONS, "an environment", Severity::Error, |key| {
        did_you_mean(key, SECTIONS).or_else(|| {
            Some(match VERSION_KEYS.iter().any(|version| root.get(version).is_some()) {
                true => "this file is a template: pass it with `-t`".to_owned(),
                false => {
                    "indent parameters' values under `parameters:`, or pass the file with `-i`"
                        .to_owned()
                }
            })
        })
    });
    for Entry { key, key_span, value } in root.entries() {
        match &**key {
            _ if !SECTIONS.contains(&&**key) => value.span().hide(),
            _ if value.value().is_null() => {
                report.error(
                    key_span,
                    format!("`{key}` is empty"),
                    "indent its entries below it, or remove the line",
                );
            }
            _ if !calor_model::python::truthy(value.value()) => {}
            "event_sinks" => {
                report.warn(
                    key_span,
                    "calor sends no events to `event_sinks`",
                    "follow them with `calor events`",
                );
            }
            "encrypted_param_names" => {}
            _ if value.as_map().is_none() => {
                value.span().hide();
                report.map(value, &format!("`{key}`"), "write `name: value` lines, with no `-`");
            }
            _ => {}
        }
    }
}

/// Hides the lines of hidden parameters, and warns of names that no template has.
fn check_names(
    report: &mut Report,
    entries: &[Entry],
    outlines: &HashMap<Name, Outline>,
    is_checked_later: bool,
) {
    let mut names: Vec<_> = outlines.keys().collect();
    names.sort();
    for entry in entries {
        let outline = outlines.get(&entry.key);
        // An unknown name may be a hidden one, misspelt.
        if outline.is_none_or(|outline| outline.is_hidden) {
            entry.key_span.hide();
            entry.value.span().hide();
        }
        if outline.is_none() && !is_checked_later {
            let hint = did_you_mean(&entry.key, &names).unwrap_or_else(|| "remove it".to_owned());
            let message = format!("no template of this stack has a parameter `{}`", entry.key);
            report.warn(&entry.key_span, message, hint);
        }
    }
}
