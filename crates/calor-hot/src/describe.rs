//! Facts about the language and about a source, for those who show them.

use calor_model::{Map, Value};
use calor_source::Source;

use crate::environment::{Environment, Settings};
use crate::functions::Definition;
use crate::parameters::outlines;
use crate::report::Report;
use crate::version::{SPELLINGS, Version};

/// One template format.
pub struct Format {
    /// The key that declares it, such as `heat_template_version`.
    pub key: &'static str,
    /// Its date, and then its other names.
    pub names: Vec<&'static str>,
    version: Version,
}

/// A function that a format has.
pub struct Function {
    pub name: &'static str,
    /// Its arguments, as an example.
    pub usage: &'static str,
    pub is_only_for_conditions: bool,
}

/// Oldest first.
pub fn formats() -> Vec<Format> {
    let mut formats = Vec::<Format>::new();
    for &(key, name, version) in SPELLINGS {
        match formats.iter_mut().find(|format| format.version == version) {
            Some(format) => format.names.push(name),
            None => formats.push(Format { key, names: vec![name], version }),
        }
    }
    formats
}

impl Format {
    pub fn is_cfn(&self) -> bool {
        self.version.is_cfn()
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        let version = self.version;
        let has = move |function: &&Definition| {
            function.is_value_in(version) || function.is_condition_in(version)
        };
        Definition::all().iter().filter(has).map(move |function| Function {
            name: function.name,
            usage: function.usage,
            is_only_for_conditions: !function.is_value_in(version),
        })
    }
}

/// The part of a template, a resource or a parameter that HOT calls `word`, in either format.
pub fn part<'a>(node: &'a Value, word: &'static str) -> &'a Value {
    node.get(word).unwrap_or(&node[Version::AwsCfn.word(word)])
}

/// A source's environments and given values as one environment. Hidden parameters are secret in it.
pub fn environment(source: &Source) -> Value {
    let merged = Environment::read(&mut Report::default(), source);
    let outlines = outlines(source);
    let values = |settings: Settings| {
        Value::map(settings.into_iter().map(|(name, setting)| {
            let is_hidden = outlines.get(&name).is_some_and(|outline| outline.is_hidden);
            (name, if is_hidden { setting.value.into_secret() } else { setting.value })
        }))
    };
    let files = source.environments.iter().filter_map(|key| source.file(key)?.document().ok());
    let registries = files.map(|document| &document.root.value()["resource_registry"]);
    let empty = Value::map([("resources", Value::empty_map())]);
    Value::map([
        ("resource_registry", registries.fold(empty, |all, next| overlay_registry(&all, next))),
        ("parameters", values(merged.parameters)),
        ("parameter_defaults", values(merged.parameter_defaults)),
    ])
}

/// What is wrong with a source's environments alone.
pub fn environment_mistakes(source: &Source) -> Vec<calor_model::Diagnostic> {
    let mut report = Report::default();
    Environment::read(&mut report, source);
    report.finish()
}

/// One `resource_registry` with a later one laid over it. Null takes a mapping away.
pub fn overlay_registry(earlier: &Value, later: &Value) -> Value {
    let mut merged: Map = earlier.entries().clone();
    for (key, value) in later.entries() {
        match value.as_map() {
            _ if value.is_null() => merged.shift_remove(key),
            Some(_) => merged.insert(key.clone(), overlay_registry(&earlier[key], value)),
            None => merged.insert(key.clone(), value.clone()),
        };
    }
    merged.into()
}
