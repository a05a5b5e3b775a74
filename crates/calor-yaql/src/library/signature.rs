//! Signatures, written in the form in which errors show them.

use std::fmt;

use crate::runtime::Object;

/// The parameters in `name|alias(a, b: type, c: type?, [d: type], *rest: type, **named)`.
///
/// A parameter with no type takes anything, `?` lets null in, and brackets make it optional. A
/// method's receiver is its first parameter.
#[derive(Clone, Default)]
pub(super) struct Signature {
    text: &'static str,
    pub parameters: Vec<Parameter>,
    pub rest: Option<Type>,
    pub takes_any_name: bool,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub kind: Type,
    pub optional: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Type {
    Value {
        accepts: fn(&Object) -> bool,
        nullable: bool,
    },
    /// Evaluated by the function.
    Lambda,
    /// `left => right`, with both sides evaluated by the function.
    Rule,
}

impl Signature {
    /// One signature for each of the function's names.
    pub(super) fn parse(text: &'static str) -> Option<Vec<(&'static str, Self)>> {
        let (names, text) = text.strip_suffix(')')?.split_once('(')?;
        let mut signature = Self { text, ..Self::default() };
        for parameter in text.split_terminator(", ") {
            let bare = parameter.trim_matches(['[', ']']);
            let (name, kind) = bare.split_once(": ").unwrap_or((bare, "any"));
            let kind = Type::parse(kind)?;
            if name.starts_with("**") {
                signature.takes_any_name = true;
            } else if name.starts_with('*') {
                signature.rest = Some(kind);
            } else {
                signature.parameters.push(Parameter { name, kind, optional: bare != parameter });
            }
        }
        Some(names.split('|').map(|name| (name, signature.clone())).collect())
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

impl Type {
    pub(super) const ANY: Self = Self::Value { accepts: |_| true, nullable: true };

    fn parse(text: &str) -> Option<Self> {
        let accepts: fn(&Object) -> bool = match text.trim_end_matches('?') {
            "any" => return Some(Self::ANY),
            "lambda" => return Some(Self::Lambda),
            "rule" => return Some(Self::Rule),
            "bool" => |object| matches!(object, Object::Bool(_)),
            // Most of yaql's functions take a boolean for an integer, as Python does; a few do not.
            "int" => |object| object.as_index().is_some(),
            "integer" => Object::is_integer,
            "number" => Object::is_number,
            "string" => |object| matches!(object, Object::String(_)),
            "list" => Object::is_list,
            "dict" => |object| matches!(object, Object::Dict(..)),
            "set" => Object::is_set,
            "iterable" => Object::is_iterable,
            "lazy" => Object::is_lazy,
            "sequence" => |object| object.is_iterable() && !object.is_set(),
            "ordered" => |object| matches!(object, Object::Ordered(_)),
            "regex" => |object| matches!(object, Object::Regex(_)),
            "datetime" => |object| matches!(object, Object::DateTime(_)),
            "timespan" => |object| matches!(object, Object::Timespan(_)),
            _ => return None,
        };
        Some(Self::Value { accepts, nullable: text.ends_with('?') })
    }
}
