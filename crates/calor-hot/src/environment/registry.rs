//! Reads `resource_registry`.

use std::collections::BTreeMap;
use std::sync::Arc;

use calor_model::{Hook, Name, Restrictions, Span};
use calor_source::{Entry, Node, Origin, Source};
use indexmap::IndexMap;

use crate::gather::is_template_name;
use crate::report::{Report, one_of};

const SECTION: &str = "resource_registry";

pub const RESTRICTED_ACTIONS: [&str; 2] = ["update", "replace"];

/// How many levels of the registry Heat's client looks for file names in.
const FETCHED_LEVELS: usize = 2;

#[derive(Default)]
pub(crate) struct Registry {
    pub types: BTreeMap<Name, Mapping>,
    globs: BTreeMap<Name, Mapping>,
    /// What is under `resources`.
    pub resources: Arc<Rules>,
}

#[derive(Clone)]
pub(crate) struct Mapping {
    /// A type's name, a glob, or a template's key.
    pub target: Name,
    pub span: Span,
}

/// What the registry says of one resource.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    pub types: IndexMap<Name, Mapping>,
    pub hooks: Vec<Hook>,
    pub restrictions: Restrictions,
    /// The rules for the resources inside it, by name or pattern.
    pub inner: IndexMap<Name, Arc<Rules>>,
}

impl Registry {
    /// Adds the registry of the environment `root`. Its `resources` replace the earlier ones whole.
    pub(super) fn add(&mut self, report: &mut Report, source: &Source, key: &str, root: &Node) {
        let Some(section) = root.get(SECTION) else { return };
        let (types, resources) =
            Reading { report, source, key, files: Vec::new() }.section(section);
        for (pattern, mapping) in types {
            let kept = if pattern.ends_with('*') { &mut self.globs } else { &mut self.types };
            kept.insert(pattern, mapping);
        }
        self.resources = resources.unwrap_or_else(|| self.resources.clone());
    }

    /// The mappings that may be for `name`. They are sorted, since the first in that order wins.
    pub(crate) fn mappings_for(&self, name: &str) -> Vec<(&Name, &Mapping)> {
        let mut found: Vec<_> = self.globs.iter().chain(self.types.get_key_value(name)).collect();
        found.sort_by_key(|(pattern, _)| *pattern);
        found
    }
}

/// The keys of the files that the environment `key` names, and where it names them.
pub(crate) fn registry_files(source: &Source, key: &str) -> Vec<(String, Span)> {
    let section = source.file(key).and_then(|file| file.document().ok()?.root.get(SECTION));
    let mut reading = Reading { report: &mut Report::default(), source, key, files: Vec::new() };
    section.map(|section| reading.section(section));
    reading.files
}

struct Reading<'a> {
    report: &'a mut Report,
    source: &'a Source,
    /// The environment's key.
    key: &'a str,
    files: Vec<(String, Span)>,
}

impl Reading<'_> {
    fn section(&mut self, section: &Node) -> (IndexMap<Name, Mapping>, Option<Arc<Rules>>) {
        let mut rules = self.rules(section, self.key, 0);
        for (pattern, mapping) in &rules.types {
            if pattern.ends_with('*') && is_template_name(&mapping.target) {
                let message = "a glob cannot be mapped to a template, so this maps nothing";
                let hint = "map the glob to a type's name, and that name to the template";
                self.report.warn(&mapping.span, message, hint);
            }
        }
        (rules.types, rules.inner.shift_remove("resources"))
    }

    /// File names in `node` start from the file `base`.
    fn rules(&mut self, node: &Node, base: &str, level: usize) -> Rules {
        let folder = node.get("base_url").and_then(Node::as_str);
        let folder = folder
            .map(|url| self.source.resolve(self.key, &format!("{}/-", url.trim_end_matches('/'))));
        let base = folder.as_deref().unwrap_or(base);
        let mut rules = Rules::default();
        for entry @ Entry { key, value, .. } in node.entries() {
            match &**key {
                _ if value.value().is_null() => {}
                "base_url" => {}
                "hooks" => {
                    let names = self.choices(entry, &Hook::ALL.map(Hook::name));
                    rules.hooks = names.into_iter().filter_map(Hook::from_name).collect();
                }
                "restricted_actions" => {
                    let names = self.choices(entry, &RESTRICTED_ACTIONS);
                    rules.restrictions = Restrictions {
                        update: names.contains(&"update"),
                        replace: names.contains(&"replace"),
                    };
                }
                _ if value.as_map().is_some() => {
                    rules.inner.insert(key.clone(), self.rules(value, base, level + 1).into());
                }
                _ => rules
                    .types
                    .extend(self.mapping(entry, base, level).map(|mapping| (key.clone(), mapping))),
            }
        }
        rules
    }

    fn mapping(&mut self, entry: &Entry, base: &str, level: usize) -> Option<Mapping> {
        let span = entry.value.span().clone();
        let Some(written) = entry.value.as_str() else {
            let message =
                format!("`{}` cannot be mapped to {}", entry.key, entry.value.value().kind());
            self.report.error(&span, message, "give a type's name, or a template's path");
            return None;
        };
        if written.contains("::") || self.source.origin == Origin::Request {
            return Some(Mapping { target: written.into(), span });
        }
        if level > FETCHED_LEVELS {
            // No key starts like this, so using the mapping fails, as it does in Heat.
            return Some(Mapping { target: format!("./{written}").into(), span });
        }
        let key = self.source.resolve(base, written);
        self.files.push((key.clone(), span.clone()));
        Some(Mapping { target: key.into(), span })
    }

    /// One of `allowed`, or a list of them.
    fn choices<'n>(&mut self, entry: &'n Entry, allowed: &[&str]) -> Vec<&'n str> {
        let items = entry.value.one_or_more();
        let names = items.iter().map(|item| {
            let name = item.as_str().unwrap_or_default();
            if !allowed.contains(&name) {
                let message = format!("`{}` cannot hold {}", entry.key, item.value().brief());
                self.report.error(item.span(), message, one_of(name, allowed));
            }
            name
        });
        names.collect()
    }
}
