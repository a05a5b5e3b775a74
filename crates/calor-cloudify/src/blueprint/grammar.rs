//! Which keys a file may have, what each holds, and the version that brought it.
//!
//! Every file is checked against this first, so the later stages only ask what things mean.

use calor_model::{Data, Span};
use calor_source::Node;

use self::Shape::{Any, Boolean, Either, Integer, List, Map, Named, Number, OneOf, Record, Text};
use crate::report::{Report, unknown};

pub(crate) const VERSION_KEY: &str = "tosca_definitions_version";
pub(crate) const HOST_AGENT: &str = "host_agent";

/// The last digit of `cloudify_dsl_1_N`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub usize);

const VERSIONS: [&str; 6] = [
    "cloudify_dsl_1_0",
    "cloudify_dsl_1_1",
    "cloudify_dsl_1_2",
    "cloudify_dsl_1_3",
    "cloudify_dsl_1_4",
    "cloudify_dsl_1_5",
];

#[derive(Clone, Copy)]
enum Shape {
    Any,
    Text,
    Boolean,
    Integer,
    Number,
    Map,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// A map of the author's own names.
    Named(&'static Shape),
    Record(&'static [&'static [Key]]),
    Either(&'static [Shape]),
}

struct Key {
    name: &'static str,
    shape: Shape,
    since: usize,
    is_required: bool,
}

const fn key(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, since: 0, is_required: false }
}

const fn required(name: &'static str, shape: Shape) -> Key {
    Key { is_required: true, ..key(name, shape) }
}

const fn since(since: usize, name: &'static str, shape: Shape) -> Key {
    Key { since, ..key(name, shape) }
}

const ENTRY: &[Key] = &[
    key("type", Text),
    key("default", Any),
    key("description", Text),
    since(2, "required", Boolean),
];
const SCHEMA: Shape = Named(&Record(&[ENTRY]));
const INPUTS: Shape = Named(&Record(&[
    ENTRY,
    &[
        since(4, "item_type", Text),
        key("constraints", List(&Map)),
        since(3, "display_label", Text),
        since(3, "hidden", Boolean),
        key("display", Record(&[&[key("rows", Integer)]])),
    ],
]));
const EXECUTOR: Shape = OneOf(&["central_deployment_agent", HOST_AGENT]);
const OPERATION: &[Key] = &[
    key("implementation", Text),
    key("executor", EXECUTOR),
    since(1, "max_retries", Integer),
    since(1, "retry_interval", Number),
    key("timeout", Number),
    key("timeout_recoverable", Boolean),
];
const TYPE_INTERFACES: Shape =
    Named(&Named(&Either(&[Text, Record(&[OPERATION, &[key("inputs", INPUTS)]])])));
const INTERFACES: Shape =
    Named(&Named(&Either(&[Text, Record(&[OPERATION, &[key("inputs", Map)]])])));
const TYPE: &[Key] = &[key("derived_from", Text), key("properties", SCHEMA)];
const COUNTS: Shape = Record(&[&[
    key("default_instances", Either(&[Integer, Map])),
    key("min_instances", Either(&[Integer, Map])),
    key("max_instances", Either(&[Integer, Map, OneOf(&["UNBOUNDED"])])),
]]);
const RELATIONSHIP: Shape = Record(&[&[
    required("type", Text),
    required("target", Text),
    key("properties", Map),
    key("source_interfaces", INTERFACES),
    key("target_interfaces", INTERFACES),
]]);
const NODE: Shape = Record(&[&[
    required("type", Text),
    key("properties", Map),
    key("interfaces", INTERFACES),
    key("relationships", List(&RELATIONSHIP)),
    key("instances", Record(&[&[required("deploy", Integer)]])),
    since(
        3,
        "capabilities",
        Record(&[&[key("scalable", Record(&[&[key("properties", COUNTS)]]))]]),
    ),
]]);
const PLUGIN: Shape = Record(&[&[
    required("executor", EXECUTOR),
    key("source", Text),
    key("install", Boolean),
    since(1, "install_arguments", Text),
    since(2, "package_name", Text),
    since(2, "package_version", Text),
    since(2, "supported_platform", Text),
    since(2, "distribution", Text),
    since(2, "distribution_version", Text),
    since(2, "distribution_release", Text),
    since(5, "properties_description", Text),
    since(5, "properties", Map),
]]);
const TRIGGER: Shape = Record(&[&[required("type", Text), key("parameters", Map)]]);
const GROUP_POLICY: Shape =
    Record(&[&[required("type", Text), key("properties", Map), key("triggers", Named(&TRIGGER))]]);
const GROUP: Shape =
    Record(&[&[required("members", List(&Text)), key("policies", Named(&GROUP_POLICY))]]);
const POLICY: Shape = Record(&[&[
    required("type", OneOf(&["cloudify.policies.scaling"])),
    required("targets", List(&Text)),
    key("properties", COUNTS),
]]);
const WORKFLOW: Shape = Record(&[&[
    required("mapping", Text),
    key("parameters", INPUTS),
    key("is_cascading", Boolean),
    since(4, "availability_rules", Map),
]]);
const OUTPUTS: Shape = Named(&Record(&[&[required("value", Any), key("description", Text)]]));
const SIDES: &[Key] =
    &[key("source_interfaces", TYPE_INTERFACES), key("target_interfaces", TYPE_INTERFACES)];
const DATA_TYPE: Shape = Record(&[TYPE, &[key("description", Text), key("version", Text)]]);
const SETTINGS: Shape = Record(&[&[
    key("default_schedules", Map),
    key("default_groups", List(&Any)),
    key("id_template", Text),
    key("display_name", Either(&[Text, Map])),
]]);

const FILE: Shape = Record(&[&[
    key(VERSION_KEY, Text),
    since(2, "description", Text),
    key("metadata", Map),
    key("imports", List(&Either(&[Text, Map]))),
    since(2, "dsl_definitions", Either(&[Map, List(&Any)])),
    key("inputs", INPUTS),
    key("plugins", Named(&PLUGIN)),
    since(2, "data_types", Named(&DATA_TYPE)),
    key("node_types", Named(&Record(&[TYPE, &[key("interfaces", TYPE_INTERFACES)]]))),
    key("relationships", Named(&Record(&[TYPE, SIDES]))),
    key("node_templates", Named(&NODE)),
    key("groups", Named(&GROUP)),
    since(3, "policies", Named(&POLICY)),
    key("policy_types", Named(&Record(&[&[required("source", Text), key("properties", SCHEMA)]]))),
    key(
        "policy_triggers",
        Named(&Record(&[&[required("source", Text), key("parameters", SCHEMA)]])),
    ),
    key("workflows", Named(&Either(&[Text, WORKFLOW]))),
    key("outputs", OUTPUTS),
    key("capabilities", OUTPUTS),
    key("labels", Named(&Record(&[&[required("values", List(&Either(&[Text, Map])))]]))),
    key("blueprint_labels", Named(&Record(&[&[required("values", List(&Text))]]))),
    since(3, "resource_tags", Map),
    key("deployment_settings", SETTINGS),
]]);

impl Version {
    /// The version that a file declares, if it is a known one.
    pub(super) fn declared(report: &mut Report, root: &Node) -> Option<Self> {
        let written = root.get(VERSION_KEY)?;
        let name = calor_model::python::str(written.value());
        let known = VERSIONS.iter().position(|known| *known == name.trim());
        if known.is_none() {
            let hint = format!("calor reads `{}` to `{}`", VERSIONS[0], VERSIONS[5]);
            report.error(written.span(), format!("there is no version `{name}`"), hint);
        }
        known.map(Self)
    }

    /// Refuses `feature` if it came later than this version. Built-in definitions are exempt.
    pub(crate) fn require(self, report: &mut Report, span: &Span, since: usize, feature: &str) {
        if self.0 < since && !super::builtin::holds(span) {
            let message = format!("{feature} needs `{}` or later", VERSIONS[since]);
            report.error(span, message, format!("raise the main file's `{VERSION_KEY}`"));
        }
    }
}

pub(super) fn check(report: &mut Report, version: Version, root: &Node) {
    Checker { report, version }.check(root, FILE, "a blueprint", root.span());
}

struct Checker<'a> {
    report: &'a mut Report,
    version: Version,
}

impl Checker<'_> {
    /// Null passes for anything, and as a record it has no keys.
    fn check(&mut self, node: &Node, shape: Shape, name: &str, whole: &Span) {
        if !node.value().is_null() && !shape.fits(node) {
            let found = match (shape, node.as_str()) {
                (OneOf(_) | Either(_), Some(text)) => format!("`{text}`"),
                _ => node.value().kind().to_owned(),
            };
            let message = format!("{name} must be {}, not {found}", shape.phrase());
            return self.report.add(calor_model::Diagnostic::error(node.span(), message));
        }
        match shape {
            List(shape) => {
                for item in node.items() {
                    self.check(item, *shape, &format!("an item of {name}"), item.span());
                }
            }
            Named(shape) => {
                for entry in node.entries() {
                    self.check(&entry.value, *shape, &format!("`{}`", entry.key), &entry.key_span);
                }
            }
            Record(keys) => self.record(node, keys, name, whole),
            Either(shapes) => {
                let fitting = shapes.iter().find(|shape| shape.fits(node));
                fitting.into_iter().for_each(|shape| self.check(node, *shape, name, whole));
            }
            _ => {}
        }
    }

    fn record(&mut self, node: &Node, keys: &[&[Key]], name: &str, whole: &Span) {
        let keys = || keys.iter().copied().flatten();
        for entry in node.entries().iter() {
            let quoted = format!("`{}`", entry.key);
            match keys().find(|key| key.name == &*entry.key) {
                Some(_) if entry.value.value().is_null() => {}
                Some(key) => {
                    self.version.require(self.report, &entry.key_span, key.since, &quoted);
                    self.check(&entry.value, key.shape, &quoted, &entry.key_span);
                }
                None => self.report.add(calor_model::Diagnostic {
                    message: format!("{quoted} is not a key of {name}"),
                    ..unknown(&entry.key_span, "key", &entry.key, keys().map(|key| key.name))
                }),
            }
        }
        for key in keys().filter(|key| key.is_required && node.value()[key.name].is_null()) {
            let hint = format!("give it {} as its `{}`", key.shape.phrase(), key.name);
            self.report.error(whole, format!("{name} has no `{}`", key.name), hint);
        }
    }
}

impl Shape {
    fn fits(self, node: &Node) -> bool {
        match (self, node.value().data()) {
            (OneOf(words), Data::String(text)) => words.contains(&&**text),
            (Either(shapes), _) => shapes.iter().any(|shape| shape.fits(node)),
            (Any, _)
            | (Text, Data::String(_))
            | (Boolean, Data::Bool(_))
            | (Integer | Number, Data::Int(_))
            | (Number, Data::Float(_))
            | (List(_), Data::List(_))
            | (Map | Named(_) | Record(_), Data::Map(_)) => true,
            _ => false,
        }
    }

    fn phrase(self) -> String {
        match self {
            Any => "something".into(),
            Text => "a string".into(),
            Boolean => "a boolean".into(),
            Integer => "an integer".into(),
            Number => "a number".into(),
            List(_) => "a list".into(),
            Map | Named(_) | Record(_) => "a map".into(),
            OneOf(words) => format!("`{}`", words.join("` or `")),
            Either(shapes) => shapes.iter().map(|it| it.phrase()).collect::<Vec<_>>().join(" or "),
        }
    }
}
