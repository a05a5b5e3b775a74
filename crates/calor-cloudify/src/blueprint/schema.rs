//! Declared properties, and how a value is checked against them and filled from their defaults.

use std::collections::HashMap;

use calor_model::schema::Pattern;
use calor_model::{Data, Diagnostic, Name, Severity, Span, limits};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::builtin;
use super::imports::Sections;
use crate::functions::Call;
use crate::report::{Report, unknown};

const PLAIN_TYPES: [&str; 8] =
    ["string", "textarea", "integer", "float", "boolean", "list", "dict", "regex"];

/// Types whose values name something on a Cloudify manager, each with its first version.
const MANAGER_TYPES: [(&str, usize); 9] = [
    ("blueprint_id", 4),
    ("deployment_id", 4),
    ("capability_value", 4),
    ("scaling_group", 4),
    ("node_id", 4),
    ("node_type", 4),
    ("node_instance", 4),
    ("secret_key", 4),
    ("operation_name", 5),
];

const EXTERNAL: &str = "use_external_resource";

/// Data types that hold each other twice over double at each level.
const MOST_FILLED: usize = 1_000_000;

pub(super) type Schema = IndexMap<Name, Field>;

#[derive(Clone)]
pub(super) struct Field {
    pub type_name: Option<Node>,
    pub default: Option<Node>,
    pub is_required: bool,
}

/// Checks values by the data types that are known so far.
pub(super) struct Filler<'a> {
    pub report: &'a mut Report,
    pub data_types: &'a HashMap<Name, Schema>,
    pub sections: &'a Sections,
}

/// What a value is, for messages, and whether it must be whole.
#[derive(Clone)]
pub(super) struct Subject {
    /// Such as "node `web`".
    owner: String,
    path: Vec<Name>,
    span: Span,
    is_default: bool,
}

pub(super) fn is_primitive(name: &str) -> bool {
    PLAIN_TYPES.contains(&name) || is_manager_type(name)
}

pub(super) fn is_manager_type(name: &str) -> bool {
    MANAGER_TYPES.iter().any(|(known, _)| *known == name)
}

impl Subject {
    pub(super) fn new(owner: String, span: &Span) -> Self {
        Self { owner, path: Vec::new(), span: span.clone(), is_default: false }
    }

    fn inner(&self, key: &Name) -> Self {
        Self { path: self.path.iter().chain([key]).cloned().collect(), ..self.clone() }
    }

    fn name(&self) -> String {
        match self.path.is_empty() {
            true => self.owner.clone(),
            false => format!("`{}` of {}", self.path.join("."), self.owner),
        }
    }
}

impl Filler<'_> {
    /// The entries of `written`, laid over those of a parent type.
    pub(super) fn schema(
        &mut self,
        owner: &Entry,
        written: Option<&Node>,
        parent: &Schema,
    ) -> Schema {
        let mut schema = Schema::new();
        for entry in written.map(Node::entries).unwrap_or_default() {
            let type_name = self.type_of(&entry.value).cloned();
            let name = type_name.as_ref().and_then(Node::as_str);
            let is_data = name.is_some_and(|name| !is_primitive(name));
            let inherited = parent
                .get(&entry.key)
                .filter(|field| is_data && field.type_name.as_ref().and_then(Node::as_str) == name)
                .and_then(|field| field.default.as_ref());
            let subject = Subject {
                is_default: true,
                ..Subject::new(format!("`{}`", owner.key), &entry.key_span).inner(&entry.key)
            };
            let empty = Node::map(entry.key_span.clone(), []);
            let default = match entry.value.get("default") {
                Some(given) if !given.value().is_null() => {
                    Some(self.value(&subject, given, name, inherited))
                }
                _ if is_data => Some(self.value(&subject, &empty, name, inherited)),
                null => null.cloned(),
            };
            let is_required = entry.value.value()["required"].as_bool().unwrap_or(true);
            schema.insert(entry.key.clone(), Field { type_name, default, is_required });
        }
        for (name, field) in parent {
            schema.entry(name.clone()).or_insert_with(|| field.clone());
        }
        schema
    }

    /// The `type` of a schema entry, if it has one that exists.
    pub(super) fn type_of<'n>(&mut self, declaration: &'n Node) -> Option<&'n Node> {
        let written = declaration.get("type")?;
        let name = written.as_str().filter(|name| !name.is_empty())?;
        if let Some((_, since)) = MANAGER_TYPES.iter().find(|(known, _)| *known == name) {
            self.sections.version.require(
                self.report,
                written.span(),
                *since,
                &format!("type `{name}`"),
            );
        } else if !is_primitive(name) && !self.data_types.contains_key(name) {
            let known = self.data_types.keys().map(|name| &**name).chain(PLAIN_TYPES);
            let hint = format!("use a data type, or one of `{}`", PLAIN_TYPES.join("`, `"));
            let error = Diagnostic::error(written.span(), format!("there is no type `{name}`"));
            self.report
                .add(error.with_hint(hint).with_hint(calor_model::did_you_mean(name, known)));
            return None;
        }
        Some(written)
    }

    /// `given`, with its data type's defaults filled in. `under` is laid between the two.
    pub(super) fn value(
        &mut self,
        subject: &Subject,
        given: &Node,
        type_name: Option<&str>,
        under: Option<&Node>,
    ) -> Node {
        let Some(type_name) = type_name.filter(|_| Call::of(given).is_none()) else {
            return given.clone();
        };
        let fits = match (type_name, given.value().data()) {
            (_, Data::Unknown(_)) => true,
            ("integer" | "float", Data::Int(_) | Data::BigInt(_)) | ("float", Data::Float(_)) => {
                true
            }
            ("boolean", Data::Bool(_)) | ("list", Data::List(_)) | ("dict", Data::Map(_)) => true,
            ("regex", Data::String(text)) => Pattern::new(text).is_ok(),
            ("string" | "textarea", _) => true,
            (_, data) => match (self.data_types.get(type_name), data) {
                (Some(schema), Data::Map(_)) => {
                    return self.fill(subject, Some(given), schema, under);
                }
                _ => is_manager_type(type_name),
            },
        };
        if !fits {
            let (name, kind) = (subject.name(), given.value().kind());
            let message = format!("{name} has type `{type_name}`, but its value is {kind}");
            let is_quoted =
                given.as_str().is_some() && ["integer", "float", "boolean"].contains(&type_name);
            let hint =
                is_quoted.then(|| "a value is never converted: write it with no quotes".to_owned());
            self.report
                .add(Diagnostic::error(given.span().or(&subject.span), message).with_hint(hint));
        }
        given.clone()
    }

    /// What an old plug-in took unchecked is kept as it is written, with a warning if it is odd.
    fn property(
        &mut self,
        subject: &Subject,
        given: &Node,
        field: &Field,
        under: Option<&Node>,
    ) -> Node {
        let type_name = field.type_name.as_ref().and_then(Node::as_str);
        let was_untyped = self.sections.has_untyped_plugin
            && subject.path.len() == 1
            && field.type_name.as_ref().is_some_and(|it| builtin::is_of_openstack_2(it.span()));
        if !was_untyped {
            return self.value(subject, given, type_name, under);
        }
        let mut report = Report::default();
        let filled =
            Filler { report: &mut report, ..*self }.value(subject, given, type_name, under);
        if !report.has_errors() {
            return filled;
        }
        for oddity in report.finish().into_iter().filter(|_| !given.value().is_null()) {
            self.report.add(Diagnostic { severity: Severity::Warning, ..oddity });
        }
        given.clone()
    }

    /// The entries of `given` over those of `under`, over the schema's defaults.
    pub(super) fn fill(
        &mut self,
        subject: &Subject,
        given: Option<&Node>,
        schema: &Schema,
        under: Option<&Node>,
    ) -> Node {
        for entry in given.map(Node::entries).unwrap_or_default() {
            if !schema.contains_key(&entry.key) {
                let error =
                    unknown(entry.key_span.or(&subject.span), "", &entry.key, schema.keys());
                let message = format!("{} has no property `{}`", subject.name(), entry.key);
                self.report.add(Diagnostic { message, ..error });
            }
        }
        let default =
            |name: &str| under.and_then(|it| it.get(name)).or(schema.get(name)?.default.as_ref());
        let chosen = |name: &str| given.and_then(|it| it.get(name)).or(default(name));
        if let Some(call) = chosen(EXTERNAL).filter(|node| Call::of(node).is_some()) {
            let message = format!("`{EXTERNAL}` cannot be a function");
            self.report.error(call.span(), message, "write `true` or `false`");
        }
        let is_external =
            chosen(EXTERNAL).is_some_and(|it| calor_model::python::truthy(it.value()));
        let span = given.map_or(&subject.span, |given| given.span().or(&subject.span)).clone();
        let mut entries = Vec::new();
        for (name, field) in schema {
            let inner = subject.inner(name);
            let type_name = field.type_name.as_ref().and_then(Node::as_str);
            match chosen(name) {
                Some(value)
                    if value.value().weight() > MOST_FILLED
                        && type_name.is_some_and(|it| !is_primitive(it))
                        || subject.path.len() > limits::VALUE_DEPTH =>
                {
                    let message =
                        format!("{} is too large once its defaults are filled", subject.owner);
                    self.report.error(&subject.span, message, "nest its data types less deeply");
                }
                Some(value) => {
                    let key_span =
                        given.and_then(|it| it.entry(name)).map_or(value.span(), |it| &it.key_span);
                    let value = self.property(&inner, value, field, default(name));
                    entries.push(Entry { key: name.clone(), key_span: key_span.clone(), value });
                }
                None if field.is_required && !is_external && !subject.is_default => {
                    let message = format!("{} needs a value", inner.name());
                    self.report.error(
                        &subject.span,
                        message,
                        "give it one, or a default in its type",
                    );
                }
                None => {}
            }
        }
        Node::map(span, entries)
    }
}
