//! Reads a configuration file, keeping each YAML scalar as it was typed.
//!
//! A password such as `0x10` or `1.50` must not pass through a number. The parser gives a scalar's
//! text only when asked for a string, so a first pass learns which nodes are scalars.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub(super) fn yaml(text: &str) -> Result<Map<String, Value>, String> {
    let parser = || yaml_serde::Deserializer::from_str(without_byte_order_mark(text));
    let shape = Shape::deserialize(parser()).map_err(without_value)?;
    top_level(AsTyped(&shape).deserialize(parser()).map_err(|error| error.to_string())?)
}

pub(super) fn json(text: &str) -> Result<Map<String, Value>, String> {
    top_level(serde_json::from_str(without_byte_order_mark(text)).map_err(|e| e.to_string())?)
}

/// The parser quotes a scalar that does not fit its tag, and that may be a password.
fn without_value(error: yaml_serde::Error) -> String {
    match (error.to_string(), error.location()) {
        (text, Some(at)) if text.contains("invalid value") => {
            format!("the value at line {} column {} does not fit its tag", at.line(), at.column())
        }
        (text, _) => text,
    }
}

fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

fn top_level(document: Value) -> Result<Map<String, Value>, String> {
    match document {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => Err("the top level is not a map".to_owned()),
    }
}

enum Shape {
    Null,
    Scalar,
    List(Vec<Shape>),
    Map(Vec<Shape>),
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

struct ShapeVisitor;

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E: Error>(self, _: $kind) -> Result<Shape, E> { Ok(Shape::Scalar) })*
    };
}

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with no tag (quote text that starts with `!`)")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_i128: i128, visit_u64: u64);
    scalars!(visit_u128: u128, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: Error>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry::<Shape, Shape>().transpose());
        entries.map(|entry| Ok(entry?.1)).collect::<Result<_, _>>().map(Shape::Map)
    }
}

struct AsTyped<'a>(&'a Shape);

impl<'de> DeserializeSeed<'de> for AsTyped<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0 {
            Shape::Null => Shape::deserialize(deserializer).map(|_| Value::Null),
            Shape::Scalar => String::deserialize(deserializer).map(Value::String),
            Shape::List(children) => deserializer.deserialize_seq(Children(children)),
            Shape::Map(children) => deserializer.deserialize_map(Children(children)),
        }
    }
}

struct Children<'a>(&'a [Shape]);

impl<'de> Visitor<'de> for Children<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        self.0
            .iter()
            .filter_map(|shape| list.next_element_seed(AsTyped(shape)).transpose())
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        for shape in self.0 {
            entries
                .extend(map.next_entry_seed(std::marker::PhantomData::<String>, AsTyped(shape))?);
        }
        let merged = match entries.shift_remove("<<") {
            Some(Value::Array(maps)) => maps,
            other => Vec::from_iter(other),
        };
        for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
            entries.entry(key).or_insert_with(|| value.clone());
        }
        Ok(Value::Object(entries))
    }
}
