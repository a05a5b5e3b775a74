//! Facts about the language and about a source, for those who show them.

use std::collections::HashSet;

use calor_model::{Map, Value, python};
use calor_source::{Entry, Node, Source};

use crate::Purpose;
use crate::environment::{Environment, Settings};
pub use crate::environment::{RESTRICTED_ACTIONS, SECTIONS as ENVIRONMENT_SECTIONS};
use crate::functions::Definition;
pub use crate::gather::is_template_name;
use crate::parameters::{ParameterType, is_hidden, outlines, pseudo_names};
use crate::program::report_unread;
use crate::report::Report;
pub use crate::secret_keys::SecretKeys;
pub use crate::template::DELETION_POLICIES;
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

/// The words that a format allows in each place.
pub struct Vocabulary {
    pub sections: Vec<&'static str>,
    pub parameter_keys: Vec<&'static str>,
    pub parameter_types: Vec<&'static str>,
    pub constraint_rules: Vec<&'static str>,
    pub pseudo_parameters: Vec<&'static str>,
    pub resource_keys: Vec<&'static str>,
    pub output_keys: Vec<&'static str>,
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

    /// HOT's word for what this format calls `word`.
    pub fn hot_word<'a>(&self, word: &'a str) -> &'a str {
        self.version.hot_word(word)
    }

    pub fn vocabulary(&self) -> Vocabulary {
        let version = self.version;
        Vocabulary {
            sections: version.sections(),
            parameter_keys: version.parameter_keys(),
            parameter_types: ParameterType::ALL.map(|kind| kind.name(version)).into(),
            constraint_rules: version.constraint_rules().into(),
            pseudo_parameters: pseudo_names(version).into(),
            resource_keys: version.resource_keys(),
            output_keys: version.output_keys(),
        }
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

/// The keys of a function that takes a map; none for any other name.
pub fn argument_keys(function: &str) -> &'static [&'static str] {
    Definition::named(function).map_or(&[], |function| function.fields)
}

/// The part of a template, a resource or a parameter that HOT calls `word`, in either format.
pub fn part<'a>(node: &'a Value, word: &'static str) -> &'a Value {
    node.get(word).unwrap_or(&node[Version::AwsCfn.word(word)])
}

/// The entry that [`part`] reads, with its places.
pub fn entry<'a>(node: &'a Node, word: &'static str) -> Option<&'a Entry> {
    node.entry(word).or_else(|| node.entry(Version::AwsCfn.word(word)))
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

/// A template in which the defaults of hidden parameters are secret.
pub fn marked_template(root: &Node) -> Value {
    let Ok(version) = Version::of(root, "") else { return root.value().clone() };
    let [section, default] = ["parameters", "default"].map(|word| version.word(word));
    let declared = root.get(section).map(Node::entries).unwrap_or_default().iter();
    let hidden = declared.filter(|entry| is_hidden(&entry.value, version));
    let hidden: HashSet<_> = hidden.map(|entry| &entry.key).collect();
    if hidden.is_empty() {
        return root.value().clone();
    }
    let marked = root.value()[section].entries().iter().map(|(name, it)| match &it[default] {
        value if hidden.contains(name) && python::truthy(value) => {
            (name.clone(), it.with(default, value.clone().into_secret()))
        }
        _ => (name.clone(), it.clone()),
    });
    root.value().replacing(&[section.into()], Value::map(marked))
}

/// What is wrong with a source's environments alone.
pub fn environment_mistakes(source: &Source) -> Vec<calor_model::Diagnostic> {
    let mut report = Report::default();
    report_unread(&mut report, source, Purpose::Validate);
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
