//! Inputs: how they are declared, and the value that each gets in a deployment.

use std::collections::{HashMap, HashSet};

use calor_model::{Diagnostic, Expr, Name, Span, Value, names_a_secret, python};
use calor_source::{Entry, Given, Node, Values, conceal};

use super::Blueprint;
use super::constraints::Constraint;
use super::imports::Sections;
use super::schema::{Field, Filler, Subject, is_manager_type, is_primitive};
use crate::functions::{Call, secret, secret_text};
use crate::report::Report;

/// Each input's value, which may hold functions.
pub(crate) type Bound = HashMap<Name, Node>;

pub(crate) struct Input {
    name: Name,
    span: Span,
    pub(super) field: Field,
    item_type: Option<String>,
    constraints: Vec<Constraint>,
    pub is_hidden: bool,
    /// It is hidden, or is named or used as a password is.
    is_secret: bool,
}

impl Input {
    pub(super) fn read(filler: &mut Filler, entry: &Entry, is_used_as_secret: bool) -> Self {
        let (written, span) = (entry.value.value(), &entry.key_span);
        let type_name = filler.type_of(&entry.value).cloned();
        let is_required = written["required"].as_bool().unwrap_or(true);
        let is_hidden = written["hidden"].as_bool() == Some(true);
        let item_type = written["item_type"].as_str().map(str::to_owned);
        let mut refuse = |is_wrong: bool, message: &str, hint: &str| {
            if is_wrong {
                filler.report.error(span, format!("input `{}` {message}", entry.key), hint);
            }
        };
        refuse(
            is_hidden && is_required && written.get("default").is_none(),
            "is hidden and has no default",
            "give it a `default`, or `required: false`",
        );
        refuse(
            python::truthy(&written["display"]) && written["type"].as_str() != Some("textarea"),
            "has `display`, which only a `textarea` takes",
            "remove `display`",
        );
        refuse(
            item_type
                .as_deref()
                .is_some_and(|it| !is_primitive(it) || written["type"].as_str() != Some("list")),
            "cannot have this `item_type`",
            "`item_type` goes with `type: list`, and names a built-in type",
        );
        let constraints = entry.value.get("constraints").map(Node::items).unwrap_or_default();
        let read = |it| Constraint::read(filler.report, filler.sections.version, it);
        let mut input = Self {
            name: entry.key.clone(),
            span: span.clone(),
            field: Field { type_name, default: entry.value.get("default").cloned(), is_required },
            item_type,
            constraints: constraints.iter().filter_map(read).collect(),
            is_hidden,
            is_secret: is_hidden || is_used_as_secret || names_a_secret(&entry.key),
        };
        if let Some(default) = input.default() {
            if input.is_secret {
                default.span().hide();
            }
            input.field.default = Some(input.check(filler, default));
        }
        input
    }

    /// Its value, or a part of that, with the mark that it needs. A name alone hides only text,
    /// since `use_password` is no secret.
    pub(crate) fn marked(&self, value: Expr) -> Expr {
        match (self.is_hidden, self.is_secret) {
            (true, _) => secret(value),
            (_, true) => secret_text(value),
            _ => value,
        }
    }

    fn default(&self) -> Option<&Node> {
        self.field.default.as_ref().filter(|default| !default.value().is_null())
    }

    fn type_name(&self) -> Option<&str> {
        self.field.type_name.as_ref()?.as_str()
    }

    /// The value, with its data type's defaults filled in. No diagnostic quotes a secret one.
    fn check(&self, filler: &mut Filler, value: &Node) -> Node {
        let mut report = Report::default();
        let mut own = Filler { report: &mut report, ..*filler };
        let subject = Subject::new(format!("input `{}`", self.name), &self.span);
        let filled = own.value(&subject, value, self.type_name(), None);
        let each = match (&self.item_type, value.as_list()) {
            (Some(_), Some(items)) => items,
            _ => std::slice::from_ref(value),
        };
        for item in each {
            let subject = Subject::new(format!("an item of input `{}`", self.name), &self.span);
            own.value(
                &subject,
                item,
                self.item_type.as_deref().filter(|_| value.as_list().is_some()),
                None,
            );
            let shown = if self.is_secret {
                item.value().clone().into_secret()
            } else {
                item.value().clone()
            };
            for constraint in &self.constraints {
                let objection = match Call::of(item) {
                    Some(_) => {
                        Some("is a function, so its constraints cannot be checked".to_owned())
                    }
                    None => constraint.objection(item.value()),
                };
                if let Some(objection) = objection {
                    let message =
                        format!("{} for input `{}` {objection}", shown.brief(), self.name);
                    own.report.add(Diagnostic::error(&constraint.span, message));
                }
            }
        }
        for diagnostic in report.finish() {
            filler.report.add(if self.is_secret { conceal(diagnostic) } else { diagnostic });
        }
        filled
    }

    /// Text from the command line is read as the declared type.
    fn given(&self, given: &Given) -> Node {
        let cast = given.value.as_str().filter(|_| given.is_typed).and_then(|text| {
            match self.type_name()? {
                "integer" => python::int(text),
                "float" => python::float(text).map(Value::from),
                "boolean" => python::boolean(&given.value).map(Value::from),
                "string" | "textarea" | "regex" => None,
                _ => python::loads(text).ok(),
            }
        });
        node_of(cast.as_ref().unwrap_or(&given.value), &self.span)
    }

    /// The value of an input that is not given, if it has one.
    fn implied(&self, filler: &mut Filler) -> Option<Node> {
        let mut report = Report::default();
        let empty = Node::map(self.span.clone(), []);
        let filled = self.check(&mut Filler { report: &mut report, ..*filler }, &empty);
        let filled = (!report.has_errors() && !filled.entries().is_empty()).then_some(filled);
        let null = (!self.field.is_required).then(|| Node::scalar(self.span.clone(), Value::NULL));
        self.default().cloned().or(filled).or(null)
    }
}

impl Blueprint {
    /// An input with no value is unknown, and also an error if `must_be_complete`.
    pub(crate) fn bind(
        &self,
        report: &mut Report,
        given: &Values,
        must_be_complete: bool,
    ) -> Bound {
        let mut filler = Filler { report, data_types: &self.data_types, sections: &self.sections };
        for (name, given) in given.iter().filter(|(name, _)| !self.inputs.contains_key(*name)) {
            filler.report.add(conceal(crate::report::unknown(
                &given.span,
                "input",
                name,
                self.inputs.keys(),
            )));
        }
        let mut bind = |input: &Input| {
            if input.type_name().is_some_and(is_manager_type)
                || input.constraints.iter().any(Constraint::needs_a_manager)
            {
                let message =
                    format!("input `{}` is checked against a Cloudify manager", input.name);
                let refusal =
                    if must_be_complete { Diagnostic::error } else { Diagnostic::warning };
                let hint = "make it a `string`, with no such constraint".to_owned();
                filler.report.add(refusal(&input.span, message).with_hint(hint));
            }
            let value = match given.get(&input.name) {
                Some(given) => Some(input.check(&mut filler, &input.given(given))),
                None => input.implied(&mut filler),
            };
            if value.is_none() && must_be_complete {
                let hint = format!("give it with `-i FILE` or `--parameter {}=VALUE`", input.name);
                filler.report.error(
                    &input.span,
                    format!("input `{}` needs a value", input.name),
                    hint,
                );
            }
            value.unwrap_or_else(|| Node::scalar(input.span.clone(), Value::unknown()))
        };
        self.inputs.iter().map(|(name, input)| (name.clone(), bind(input))).collect()
    }
}

/// The inputs that are passed as a password or the like, whatever they are called.
pub(super) fn used_as_secrets(sections: &Sections) -> HashSet<&str> {
    fn search<'a>(node: &'a Node, found: &mut HashSet<&'a str>) {
        for entry in node.entries() {
            let call = Call::of(&entry.value).filter(|call| call.name == "get_input");
            found.extend(
                call.filter(|_| names_a_secret(&entry.key)).and_then(|it| it.argument.as_str()),
            );
            search(&entry.value, found);
        }
        node.items().iter().for_each(|item| search(item, found));
    }
    let mut found = HashSet::new();
    for section in ["inputs", "node_types", "relationships", "node_templates"] {
        sections.all(section).for_each(|entry| search(&entry.value, &mut found));
    }
    found
}

fn node_of(value: &Value, span: &Span) -> Node {
    let entry = |(key, item): (&Name, &Value)| Entry {
        key: key.clone(),
        key_span: span.clone(),
        value: node_of(item, span),
    };
    match (value.as_list(), value.as_map()) {
        (Some(items), _) => {
            Node::list(span.clone(), items.iter().map(|it| node_of(it, span)).collect())
        }
        (_, Some(map)) => Node::map(span.clone(), map.iter().map(entry)),
        _ => Node::scalar(span.clone(), value.clone()),
    }
}
