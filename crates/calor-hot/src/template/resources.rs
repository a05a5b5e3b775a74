//! The `resources` section.

use calor_model::{
    Diagnostic, EvalError, Expr, ExprKind, Name, Resource, Severity, Span, Value, did_you_mean,
};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::expression::ExpressionContext;
use super::{ANY_TYPE, Compiler, is_function};
use crate::functions::{self, Mistake, Stage};
use crate::parameters::pseudo_names;
use crate::report::one_of;
use crate::version::Version;

/// The first is the default.
pub const DELETION_POLICIES: [&str; 3] = ["Delete", "Retain", "Snapshot"];

impl Compiler<'_> {
    pub(super) fn resources(&mut self, root: &Node) -> IndexMap<Name, Resource> {
        let entries = self.report.section(root, self.context.version.word("resources"));
        let allowed = self.context.version.resource_keys();
        entries.iter().map(|entry| (entry.key.clone(), self.resource(entry, &allowed))).collect()
    }

    /// `allowed` are the keys that this version has.
    fn resource(&mut self, entry: &Entry, allowed: &[&str]) -> Resource {
        let (version, node) = (self.context.version, &entry.value);
        self.check_resource_keys(node, allowed);
        let field = |word| {
            Some(version.word(word))
                .filter(|key| allowed.contains(key))
                .and_then(|key| node.entry(key))
        };
        let is_certain = field("condition").or(field("external_id")).is_none();
        let place = ExpressionContext {
            reached: Some(if is_certain { Stage::Checking } else { Stage::Reading }),
            ..ExpressionContext::VALUE
        };

        let (type_name, type_span) = self.type_name(entry, field("type"));
        let properties = self.map_field(field("properties"), place);
        let bad_name = self.name_mistake(entry).map(|mistake| self.mistaken(mistake, place));
        if let Some(description) =
            field("description").filter(|field| field.value.as_str().is_none())
        {
            self.wrong_field(description, "a string");
        }
        let resource = Resource {
            existing: None,
            is_type_secret: false,
            late_inputs: None,
            upkeep: None,
            address: None,
            span: entry.key_span.clone(),
            type_name,
            type_span,
            properties: (bad_name.or(properties))
                .unwrap_or_else(|| Expr::literal(entry.key_span.clone(), Value::NULL)),
            description: field("description")
                .and_then(|field| field.value.as_str())
                .map(Name::from),
            metadata: self.map_field(field("metadata"), place),
            update_policy: self.map_field(field("update_policy"), place),
            deletion_policy: self.deletion_policy(field("deletion_policy"), place),
            external_id: self.text_field(field("external_id"), place),
            condition: field("condition").map(|field| self.resource_condition(field)),
            depends_on: field("depends_on").map(|field| self.depends_on(field)).unwrap_or_default(),
        };
        if let (Some(_), Some((_, span))) = (&resource.external_id, resource.depends_on.first()) {
            let message =
                "a resource with an `external_id` exists already, so it cannot wait for another";
            self.report.error(span, message, "remove `depends_on`");
        }
        resource
    }

    fn check_resource_keys(&mut self, node: &Node, allowed: &[&str]) {
        let version = self.context.version;
        let severity = if version.is_cfn() { Severity::Warning } else { Severity::Error };
        self.report.check_keys(node, allowed, "a resource", severity, |key| match key {
            "condition" | "external_id" if !version.is_cfn() => {
                Some(version.upgrade_to(Version::Newton))
            }
            _ if node.value()[key].get(version.word("type")).is_some() => Some(
                "if it is another resource, line it up with the other resources' names".to_owned(),
            ),
            _ => did_you_mean(key, allowed).or_else(|| {
                Some(format!(
                    "if it is a property, indent it under `{}`",
                    version.word("properties")
                ))
            }),
        });
    }

    fn type_name(&mut self, resource: &Entry, field: Option<&Entry>) -> (Name, Span) {
        match field.map(|field| (field, field.value.as_str())) {
            Some((field, Some(name))) if !name.is_empty() => {
                return (name.into(), field.value.span().clone());
            }
            Some((field, None)) if !field.value.value().is_null() => {
                self.wrong_field(field, "a name, written out")
            }
            _ => {
                let key = self.context.version.word("type");
                let hint = format!(
                    "add a line such as `{key}: OS::Nova::Server`, indented below its name"
                );
                self.report.error(
                    &resource.key_span,
                    format!("the resource `{}` has no `{key}`", resource.key),
                    hint,
                );
            }
        }
        (ANY_TYPE.into(), resource.key_span.clone())
    }

    fn name_mistake(&self, resource: &Entry) -> Option<Mistake> {
        let name = &*resource.key;
        let (message, hint) = if name.contains('/') {
            ("a resource's name cannot hold a `/`".to_owned(), "use `-` or `_` instead")
        } else if self.context.has_parameter(name)
            || pseudo_names(self.context.version).contains(&name)
        {
            (format!("`{name}` names both a resource and a parameter"), "rename one of them")
        } else {
            return None;
        };
        Some(
            Mistake::from(
                Diagnostic::error(&resource.key_span, message).with_hint(hint.to_owned()),
            )
            .on_checking(),
        )
    }

    fn map_field(&mut self, field: Option<&Entry>, place: ExpressionContext) -> Option<Expr> {
        let field = field?;
        let value = self.expression(&field.value, place);
        if is_function(&value) || matches!(value.kind(), ExprKind::Map(_)) {
            return Some(value);
        }
        self.wrong_field(field, "a map");
        Some(Expr::literal(field.key_span.clone(), Value::unknown()))
    }

    fn text_field(&mut self, field: Option<&Entry>, place: ExpressionContext) -> Option<Expr> {
        let field = field?;
        let value = self.expression(&field.value, place);
        if is_function(&value) || value.constant().and_then(Value::as_str).is_some() {
            return Some(value);
        }
        self.wrong_field(field, "a string");
        None
    }

    fn deletion_policy(&mut self, field: Option<&Entry>, place: ExpressionContext) -> Option<Expr> {
        let (policy, version) = (self.text_field(field, place)?, self.context.version);
        match policy.constant().map(|value| policy_name(value, version)) {
            None => Some(functions::checked(policy, move |_, value| policy_name(&value, version))),
            Some(Ok(name)) => Some(Expr::literal(policy.span().clone(), name)),
            Some(Err(error)) => {
                self.report.add(*error.at(policy.span()).diagnostic);
                None
            }
        }
    }

    fn resource_condition(&mut self, field: &Entry) -> Expr {
        if field.value.value().is_null() {
            self.wrong_field(field, "a condition");
        }
        self.condition(&field.value, ExpressionContext::CONDITION)
    }

    fn depends_on(&mut self, field: &Entry) -> Vec<(Name, Span)> {
        let items = field.value.one_or_more();
        let names = items.iter().filter_map(|item| {
            if item.as_str().is_none() {
                let message =
                    format!("`{}` takes resources' names, not {}", field.key, item.value().kind());
                self.report.error(
                    item.span(),
                    message,
                    format!("write `{}: [name, name]`, with no function", field.key),
                );
            }
            Some((item.as_str()?.into(), item.span().clone()))
        });
        names.collect()
    }

    fn wrong_field(&mut self, field: &Entry, wanted: &str) {
        let (key, value) = (&field.key, field.value.value());
        let (message, hint) = if value.is_null() {
            (
                format!("`{key}` is empty"),
                "indent what belongs to it further, or remove the line".to_owned(),
            )
        } else if value.as_list().is_some() && wanted == "a map" {
            (
                format!("`{key}` must be a map, not a list"),
                "remove the `-` in front of each entry".to_owned(),
            )
        } else {
            (format!("`{key}` cannot be {}", value.kind()), format!("give it {wanted}"))
        };
        self.report.error(&field.key_span, message, hint);
    }
}

fn policy_name(value: &Value, version: Version) -> Result<Value, EvalError> {
    let text =
        if value.is_null() { DELETION_POLICIES[0] } else { value.as_str().unwrap_or_default() };
    let is_meant = |policy: &&str| {
        *policy == text || (version >= Version::Newton && policy.to_lowercase() == text)
    };
    DELETION_POLICIES.into_iter().find(is_meant).map(Value::from).ok_or_else(|| {
        EvalError::new(format!("{} is not a deletion policy", value.brief()))
            .with_hint(one_of(text, &DELETION_POLICIES))
    })
}
