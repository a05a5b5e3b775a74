//! Operations: how a template's lie over its type's, and what an implementation names.

use calor_model::{Diagnostic, Name, Span, Value, python};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::builtin;
use super::grammar::HOST_AGENT;
use super::imports::Sections;
use super::inputs::Input;
use super::schema::{Filler, Schema};
use crate::files::Files;
use crate::report::Report;

const SETTINGS: [&str; 5] =
    ["executor", "max_retries", "retry_interval", "timeout", "timeout_recoverable"];

/// A type's operations, by `interface.operation`.
pub(super) type Interfaces = IndexMap<Name, Declared>;

/// A node's or a relationship's operations that do something, by `interface.operation`.
pub(crate) type InterfaceOperations = IndexMap<Name, InterfaceOperation>;

#[derive(Clone, Default)]
pub(super) struct Declared {
    written: Node,
    inputs: Schema,
}

pub(crate) struct InterfaceOperation {
    pub implementation: String,
    /// It is a script's path or text, not a plug-in's function.
    pub is_script: bool,
    /// A built-in definition names it, and not the blueprint.
    pub is_built_in: bool,
    /// The implementation, or the node if that is written in a built-in definition.
    pub span: Span,
    pub inputs: Node,
    /// `max_retries` and its like.
    pub settings: Value,
    pub runs_on_host: bool,
}

/// Whose operations are being worked out.
pub(super) struct Owner<'a> {
    pub sections: &'a Sections,
    pub files: &'a Files<'a>,
    pub span: &'a Span,
    pub has_host: bool,
}

/// A subtype's operation replaces its parent's whole.
pub(super) fn inherit(
    filler: &mut Filler,
    parent: Option<&Interfaces>,
    own: Option<&Node>,
) -> Interfaces {
    let mut interfaces = parent.cloned().unwrap_or_default();
    for (name, entry) in listed(own) {
        check_settings(filler.report, &entry.value);
        let declared = entry.value.get("inputs").map(Node::entries).unwrap_or_default();
        let inputs = declared
            .iter()
            .map(|it| (it.key.clone(), Input::read(filler, it, false).field))
            .collect();
        interfaces.insert(name, Declared { written: entry.value.clone(), inputs });
    }
    interfaces
}

impl Owner<'_> {
    pub(super) fn operations(
        &self,
        report: &mut Report,
        inherited: Option<&Interfaces>,
        own: Option<&Node>,
    ) -> InterfaceOperations {
        let own: IndexMap<Name, &Entry> = listed(own).collect();
        own.values().for_each(|entry| check_settings(report, &entry.value));
        let from_type = inherited.into_iter().flatten().map(|(name, _)| name);
        let names = own.keys().chain(from_type.filter(|name| !own.contains_key(*name)));
        let merge = |name: &Name| {
            let declared = inherited.and_then(|inherited| inherited.get(name));
            let own = own.get(name).map(|entry| &entry.value);
            Some((name.clone(), self.merge(report, name, declared, own)?))
        };
        names.filter_map(merge).collect()
    }

    fn merge(
        &self,
        report: &mut Report,
        name: &str,
        declared: Option<&Declared>,
        own: Option<&Node>,
    ) -> Option<InterfaceOperation> {
        if own.is_some_and(cancels) {
            return None;
        }
        let named = own.and_then(implementation);
        let declared = declared.filter(|declared| {
            named.is_none_or(|it| {
                implementation(&declared.written).map(Node::value) == Some(it.value())
            })
        });
        let given = own.and_then(|own| own.get("inputs"));
        let mut inputs = Vec::new();
        for (key, field) in declared.iter().flat_map(|declared| &declared.inputs) {
            match (&field.default, given.and_then(|given| given.get(key))) {
                (Some(value), _) | (_, Some(value)) => {
                    let (key, key_span) = (key.clone(), value.span().clone());
                    inputs.push(Entry { key, key_span, value: value.clone() });
                }
                (None, None) => {
                    let message = format!("input `{key}` of `{name}` needs a value");
                    report.error(self.span, message, "give it under the operation's `inputs`");
                }
            }
        }
        inputs.extend_from_slice(given.map(Node::entries).unwrap_or_default());
        let layers = || own.into_iter().chain(declared.map(|declared| &declared.written));
        let setting = |key: &'static str| {
            Some((key, layers().map(|it| &it.value()[key]).find(|it| !it.is_null())?.clone()))
        };
        let settings = Value::map(SETTINGS.into_iter().filter_map(setting));
        let written = layers().find_map(implementation)?;
        let span = if builtin::holds(written.span()) { self.span } else { written.span() }.clone();
        let (is_script, executor) = self.executor(report, written)?;
        let executor = settings["executor"].as_str().or(executor);
        if !is_script && executor == Some(HOST_AGENT) && !self.has_host {
            let message = format!("`{name}` runs on a host, and this node is on none");
            let hint = "put the node in a `Compute`, or set `executor: central_deployment_agent`";
            report.error(&span, message, hint);
        }
        Some(InterfaceOperation {
            implementation: written.as_str()?.to_owned(),
            is_script,
            is_built_in: builtin::holds(written.span()),
            inputs: Node::map(span.clone(), inputs),
            span,
            runs_on_host: executor.map_or(self.has_host, |it| it == HOST_AGENT),
            settings,
        })
    }

    /// Whether the implementation is a script, and where its plug-in runs by default.
    fn executor(&self, report: &mut Report, written: &Node) -> Option<(bool, Option<&str>)> {
        let text = written.as_str()?;
        if text.contains('\n') || text.contains("://") {
            return Some((true, None));
        }
        let unread = match builtin::holds(written.span()) {
            true => None,
            false => match self.files.text(text, written.span()) {
                Ok(_) => return Some((true, None)),
                Err(unread) => Some(unread),
            },
        };
        let plugin =
            text.match_indices('.').find_map(|(at, _)| self.sections.get("plugins", &text[..at]));
        match plugin {
            Some(plugin) if &*plugin.key == "script" => Some((false, None)),
            Some(plugin) => Some((false, plugin.value.value()["executor"].as_str())),
            None => {
                let message =
                    format!("`{text}` is neither a file nor a function of an imported plug-in");
                let hint = "a script's path starts from the main blueprint's folder".to_owned();
                let error = Diagnostic::error(written.span(), message).with_hint(hint);
                report.add(error.with_hint(unread.and_then(|unread| unread.hint)));
                None
            }
        }
    }
}

fn listed(interfaces: Option<&Node>) -> impl Iterator<Item = (Name, &Entry)> {
    interfaces.map(Node::entries).unwrap_or_default().iter().flat_map(|interface| {
        let written = interface.value.entries().iter().filter(|it| !it.value.value().is_null());
        written.map(|entry| (format!("{}.{}", interface.key, entry.key).into(), entry))
    })
}

fn implementation(operation: &Node) -> Option<&Node> {
    let written = operation.get("implementation").unwrap_or(operation);
    written.as_str().is_some_and(|text| !text.is_empty()).then_some(written)
}

/// Whether it says nothing at all, as `{}` and `''` do.
fn cancels(operation: &Node) -> bool {
    let value = operation.value();
    implementation(operation).is_none()
        && !python::truthy(&value["inputs"])
        && SETTINGS.iter().all(|key| value[*key].is_null())
}

fn check_settings(report: &mut Report, operation: &Node) {
    for (key, least) in [("max_retries", -1.0), ("retry_interval", 0.0), ("timeout", 0.0)] {
        let is_low = |node: &&Node| node.value().as_f64().is_some_and(|number| number < least);
        if let Some(low) = operation.get(key).filter(is_low) {
            report
                .add(Diagnostic::error(low.span(), format!("`{key}` cannot be less than {least}")));
        }
    }
}
