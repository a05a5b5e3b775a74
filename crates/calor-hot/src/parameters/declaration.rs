//! One parameter as its template declares it.

use calor_model::schema::{Constraint, Lookup, Rule};
use calor_model::{Diagnostic, Name, Problem, Severity, Span, Step, Value, python};
use calor_source::{Entry, Node};

use super::kind::problem;
use super::{ParameterType, constraints};
use crate::environment::Setting;
use crate::functions::is_number_or_flag;
use crate::report::{Report, one_of};
use crate::version::Version;

pub(crate) struct Declaration {
    pub name: Name,
    pub span: Span,
    /// Nothing if the declaration is too broken to tell.
    pub kind: Option<ParameterType>,
    pub default: Option<Setting>,
    pub is_hidden: bool,
    pub is_immutable: bool,
    constraints: Vec<Constraint>,
}

/// Type names from other languages, and HOT's for the same thing.
const FALSE_FRIENDS: [(&[&str], ParameterType); 5] = [
    (&["str", "text"], ParameterType::String),
    (&["int", "integer", "float"], ParameterType::Number),
    (&["list", "array"], ParameterType::List),
    (&["map", "dict", "object"], ParameterType::Json),
    (&["bool"], ParameterType::Boolean),
];

impl Declaration {
    /// `keys` are those that `version` allows.
    pub(super) fn read(
        report: &mut Report,
        entry: &Entry,
        version: Version,
        keys: &[&str],
    ) -> Self {
        let node = &entry.value;
        let default =
            node.entry(version.word("default")).filter(|default| !default.value.value().is_null());
        let is_hidden = is_hidden(node, version);
        if let Some(default) = default.filter(|_| is_hidden) {
            default.value.span().hide();
        }
        check_keys(report, node, version, keys);
        let kind = read_kind(report, entry, version);
        Self {
            name: entry.key.clone(),
            span: entry.key_span.clone(),
            kind,
            default: default.map(Setting::from),
            is_hidden,
            is_immutable: is_set(node, "immutable"),
            constraints: kind
                .map(|kind| constraints::read(report, node, kind, version))
                .unwrap_or_default(),
        }
    }

    /// The parameter's value for a default or a given value.
    pub(super) fn accept(&self, raw: &Value) -> Result<Value, Problem> {
        self.convert(raw, |kind, raw| self.require_text(kind, raw).and_then(|()| kind.read(raw)))
    }

    /// The parameter's value for a property given to its template.
    pub(super) fn accept_property(&self, property: &Value) -> Result<Value, Problem> {
        self.convert(property, ParameterType::read_property)
    }

    /// Heat holds a default to the constraints even when it is not used, and as it is written.
    pub(super) fn check_default(&self) -> Result<(), Problem> {
        let (Some(kind), Some(default)) = (self.kind, &self.default) else { return Ok(()) };
        let raw = self.marked(default.value.clone());
        let value = match (kind, raw.as_str()) {
            (ParameterType::List, Some("")) => Value::list([raw.clone()]),
            (ParameterType::List, _) => kind.read(&raw)?,
            _ => raw,
        };
        self.require_text(kind, &value)?;
        let mut ordinary = self
            .constraints
            .iter()
            .filter(|constraint| !matches!(constraint.rule, Rule::Custom(_)));
        ordinary
            .find_map(|constraint| constraint.check(kind.value_type(), &value))
            .map_or(Ok(()), Err)
    }

    /// What `value` must name in the cloud.
    pub(super) fn lookups(&self, value: &Value) -> impl Iterator<Item = Lookup> {
        let kinds = self.constraints.iter().filter_map(Constraint::cloud_kind);
        kinds.flat_map(move |kind| {
            let names = value.as_list().unwrap_or(std::slice::from_ref(value)).iter();
            names.filter(|name| name.is_known()).map(|name| Lookup {
                path: vec![Step::Key(self.name.clone())],
                kind: kind.clone(),
                name: name.clone(),
                resolve: false,
            })
        })
    }

    pub(super) fn unknown(&self) -> Value {
        self.marked(Value::unknown())
    }

    /// Places a problem with a setting. One that was typed is placed at the declaration.
    pub(super) fn explain(&self, problem: Problem, setting: &Setting) -> Diagnostic {
        let message = format!("parameter `{}` {}", self.name, problem.message);
        let error = Diagnostic::error(setting.span.or(&self.span), message).with_hint(problem.hint);
        Diagnostic { hide_excerpt: self.is_hidden, ..error }
    }

    fn convert(
        &self,
        raw: &Value,
        read: impl FnOnce(ParameterType, &Value) -> Result<Value, Problem>,
    ) -> Result<Value, Problem> {
        let Some(kind) = self.kind else { return Ok(self.unknown()) };
        let value = self.marked(read(kind, &self.marked(raw.clone()))?);
        let breach = self
            .constraints
            .iter()
            .find_map(|constraint| constraint.check(kind.value_type(), &value));
        breach.map_or(Ok(value), Err)
    }

    /// Heat measures and matches a value before it makes a string of it.
    fn require_text(&self, kind: ParameterType, raw: &Value) -> Result<(), Problem> {
        let needs_text = |constraint: &&Constraint| match constraint.rule {
            Rule::Length(_) => is_number_or_flag(raw),
            Rule::AllowedPattern(_) => raw.as_str().is_none(),
            _ => false,
        };
        match self.constraints.iter().find(needs_text).filter(|_| kind != ParameterType::List) {
            None => Ok(()),
            Some(constraint) => {
                let message =
                    format!("is {}, which `{}` cannot check", raw.kind(), constraint.rule.name());
                Err(problem(message).with_hint("put it in quotes".to_owned()))
            }
        }
    }

    fn marked(&self, value: Value) -> Value {
        if self.is_hidden { value.into_secret() } else { value }
    }
}

pub(crate) fn is_hidden(declaration: &Node, version: Version) -> bool {
    declares_hidden(declaration.value(), version.is_cfn())
}

pub(crate) fn declares_hidden(declaration: &Value, is_cfn: bool) -> bool {
    match is_cfn {
        true => python::str(&declaration["NoEcho"]).eq_ignore_ascii_case("true"),
        false => python::truthy(&declaration["hidden"]),
    }
}

fn is_set(declaration: &Node, key: &str) -> bool {
    declaration.get(key).is_some_and(|flag| python::truthy(flag.value()))
}

fn check_keys(report: &mut Report, node: &Node, version: Version, keys: &[&str]) {
    report.check_keys(node, keys, "a parameter", Severity::Error, |key| match key {
        "tags" if !version.is_cfn() => Some(version.upgrade_to(Version::Queens)),
        "required" => {
            Some("remove it: a parameter is required unless it has a `default`".to_owned())
        }
        "value" => Some(format!("did you mean `{}`?", version.word("default"))),
        _ => None,
    });
    if let Some(tags) = node.get("tags").filter(|tags| tags.as_list().is_none()) {
        report.error(tags.span(), "`tags` must be a list", "write it as `[a, b]`");
    }
}

fn read_kind(report: &mut Report, entry: &Entry, version: Version) -> Option<ParameterType> {
    let key = version.word("type");
    let Some(node) = entry.value.get(key) else {
        let [string, default] = ["string", "default"].map(|word| version.word(word));
        let hint =
            format!("indent `{key}: {string}` below its name; a value goes under `{default}`");
        report.error(&entry.key_span, format!("parameter `{}` has no `{key}`", entry.key), hint);
        return None;
    };
    let name = node.as_str().unwrap_or_default();
    ParameterType::named(name, version).or_else(|| {
        let friend = FALSE_FRIENDS.iter().find(|(names, _)| names.contains(&&*name.to_lowercase()));
        let hint = match friend {
            Some((_, kind)) => format!("did you mean `{}`?", kind.name(version)),
            None => one_of(name, &ParameterType::ALL.map(|kind| kind.name(version))),
        };
        report.error(
            node.span(),
            format!("{} is not a type of parameter", node.value().brief()),
            hint,
        );
        None
    })
}
