//! A kind's fields as data, and the checking of request bodies against them.

use serde_json::{Value, json};

use super::RecordKind;
use crate::cloud::Context;
use crate::json::{Json, boolean, integer};
use crate::wire::{Outcome, Refusal, require};

/// By default a field is optional, null when left out, and fixed once the record exists.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(super) shape: Shape,
    fallback: Fallback,
    on_create: bool,
    on_update: bool,
    admin_only: bool,
    /// The microversions that take it.
    minors: (u16, u16),
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Flag,
    Number(i64, i64),
    Choice(&'static [&'static str]),
    List,
    Metadata,
    Any,
    Reference(&'static RecordKind, OnDelete),
}

/// What a reference means for deleting the record that it names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnDelete {
    /// The delete gets 409.
    Block,
    /// The referring record goes too.
    Cascade,
    /// The kinds' own hooks decide.
    Ignore,
}

#[derive(Clone, Copy)]
enum Fallback {
    Required,
    Null,
    Text(&'static str),
    Flag(bool),
    Number(i64),
}

impl Field {
    /// Up to 255 characters.
    pub(crate) const fn text(name: &'static str) -> Self {
        Self::new(name, Shape::Text)
    }

    pub(crate) const fn flag(name: &'static str, fallback: bool) -> Self {
        Self { fallback: Fallback::Flag(fallback), ..Self::new(name, Shape::Flag) }
    }

    pub(crate) const fn number(name: &'static str, least: i64, most: i64) -> Self {
        Self::new(name, Shape::Number(least, most))
    }

    pub(crate) const fn choice(name: &'static str, choices: &'static [&'static str]) -> Self {
        Self::new(name, Shape::Choice(choices))
    }

    /// Part of a feature that the sandbox lacks, so always null.
    pub(crate) const fn unused(name: &'static str) -> Self {
        Self::choice(name, &[]).updatable()
    }

    /// Empty when left out.
    pub(crate) const fn list(name: &'static str) -> Self {
        Self::new(name, Shape::List)
    }

    /// A map of short texts, empty when left out.
    pub(crate) const fn metadata(name: &'static str) -> Self {
        Self::new(name, Shape::Metadata)
    }

    /// Anything: the kind's hooks check it.
    pub(crate) const fn any(name: &'static str) -> Self {
        Self::new(name, Shape::Any)
    }

    /// The id of a record that the caller can see. It is indexed.
    pub(crate) const fn reference(
        name: &'static str,
        kind: &'static RecordKind,
        on_delete: OnDelete,
    ) -> Self {
        Self::new(name, Shape::Reference(kind, on_delete))
    }

    pub(crate) const fn required(self) -> Self {
        Self { fallback: Fallback::Required, ..self }
    }

    pub(crate) const fn or(self, text: &'static str) -> Self {
        Self { fallback: Fallback::Text(text), ..self }
    }

    pub(crate) const fn or_number(self, number: i64) -> Self {
        Self { fallback: Fallback::Number(number), ..self }
    }

    pub(crate) const fn updatable(self) -> Self {
        Self { on_update: true, ..self }
    }

    /// Not accepted on create. Unless it is also updatable, only the cloud sets it.
    pub(crate) const fn computed(self) -> Self {
        Self { on_create: false, ..self }
    }

    /// Only an administrator may give it a value other than its fallback.
    pub(crate) const fn admin(self) -> Self {
        Self { admin_only: true, ..self }
    }

    pub(crate) const fn since(self, minor: u16) -> Self {
        Self { minors: (minor, self.minors.1), ..self }
    }

    pub(crate) const fn before(self, minor: u16) -> Self {
        Self { minors: (self.minors.0, minor - 1), ..self }
    }

    const fn new(name: &'static str, shape: Shape) -> Self {
        let fallback = Fallback::Null;
        Self {
            name,
            shape,
            fallback,
            on_create: true,
            on_update: false,
            admin_only: false,
            minors: (0, u16::MAX),
        }
    }

    fn fallback(&self) -> Value {
        match (self.fallback, self.shape) {
            (Fallback::Text(text), _) => text.into(),
            (Fallback::Flag(flag), _) => flag.into(),
            (Fallback::Number(number), _) => number.into(),
            (_, Shape::List) => json!([]),
            (_, Shape::Metadata) => json!({}),
            _ => Value::Null,
        }
    }

    /// The value in its canonical form.
    fn check(&self, context: &Context, value: &Value) -> Outcome<Value> {
        let invalid = |wanted: &str| {
            Refusal::bad(format!("Invalid value for '{}': expected {wanted}.", self.name))
        };
        let valid_if = |holds: bool, wanted: &str| {
            if holds { Ok(value.clone()) } else { Err(invalid(wanted)) }
        };
        let checked = match self.shape {
            _ if value.is_null() && matches!(self.fallback, Fallback::Null) => self.fallback(),
            Shape::Text => valid_if(is_short_text(value), "a string of up to 255 characters")?,
            Shape::Flag => boolean(value).ok_or_else(|| invalid("a boolean"))?.into(),
            Shape::Number(least, most) => integer(value)
                .filter(|number| (least..=most).contains(number))
                .ok_or_else(|| invalid(&format!("an integer from {least} to {most}")))?
                .into(),
            Shape::Choice(choices)
                if value.as_str().is_some_and(|text| choices.contains(&text)) =>
            {
                value.clone()
            }
            Shape::Choice([]) => return Err(invalid("null")),
            Shape::Choice(choices) => {
                return Err(invalid(&format!("one of {}", choices.join(", "))));
            }
            Shape::List => valid_if(value.is_array(), "a list")?,
            Shape::Metadata => {
                let fits = |(key, value): (&String, _)| {
                    (1..=255).contains(&key.chars().count()) && is_short_text(value)
                };
                valid_if(
                    value.is_object() && value.entries().all(fits),
                    "a map of strings of up to 255 characters",
                )?
            }
            Shape::Any => value.clone(),
            Shape::Reference(kind, _) => {
                let id = value.as_str().filter(|id| uuid::Uuid::try_parse(id).is_ok());
                context.read(kind, id.ok_or_else(|| invalid("a UUID"))?)?;
                value.clone()
            }
        };
        if self.admin_only && checked != self.fallback() && !context.caller.is_admin {
            return Err(Refusal::forbidden(format!(
                "Policy lets only administrators set '{}'.",
                self.name
            )));
        }
        Ok(checked)
    }
}

/// Checks a create's body, or any other complete object, and fills in what it leaves out.
pub(crate) fn check_new(context: &Context, fields: &[Field], given: &Value) -> Outcome<Value> {
    let mut checked = check_given(context, fields, given, |field| field.on_create)?;
    let complete = |field: &Field| match (checked.get_mut(field.name), field.fallback) {
        (Some(value), _) => Ok((field.name, value.take())),
        (None, Fallback::Required) => {
            Err(Refusal::bad(format!("The attribute '{}' is required.", field.name)))
        }
        (None, _) => Ok((field.name, field.fallback())),
    };
    fields.iter().map(complete).collect()
}

/// Checks an update's body.
pub(crate) fn check_changes(context: &Context, fields: &[Field], given: &Value) -> Outcome<Value> {
    check_given(context, fields, given, |field| field.on_update)
}

fn check_given(
    context: &Context,
    fields: &[Field],
    given: &Value,
    may_set: fn(&Field) -> bool,
) -> Outcome<Value> {
    require(given.is_object(), || Refusal::bad("Expected an object."))?;
    let check = |(name, value): (&String, &Value)| {
        let is_known = |field: &&Field| {
            field.name == name && (field.minors.0..=field.minors.1).contains(&context.minor)
        };
        let field = fields
            .iter()
            .find(is_known)
            .ok_or_else(|| Refusal::bad(format!("Unknown attribute '{name}'.")))?;
        require(may_set(field), || {
            Refusal::bad(format!("The attribute '{name}' cannot be set by this request."))
        })?;
        Ok((field.name, field.check(context, value)?))
    };
    given.entries().map(check).collect()
}

fn is_short_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.chars().count() <= 255)
}
