//! The schema of every type, each read from its file under `schemas/` when it is first asked for.

use std::sync::{Arc, OnceLock};

use calor_model::schema::{AttributeSchema, TypeSchema, ValueType};

/// Each type's name and its file as JSON, sorted by name.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/schemas.rs"));

static PARSED: [OnceLock<Arc<TypeSchema>>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

/// The schema of a type, implemented or not.
pub fn schema(name: &str) -> Option<&'static Arc<TypeSchema>> {
    let index = position(name)?;
    Some(PARSED[index].get_or_init(|| Arc::new(parse(FILES[index].1))))
}

/// Every type's name, in order.
pub fn type_names() -> impl ExactSizeIterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

/// The type's place among [`type_names`].
pub(crate) fn position(name: &str) -> Option<usize> {
    FILES.binary_search_by_key(&name, |(name, _)| name).ok()
}

fn parse(text: &str) -> TypeSchema {
    let mut schema: TypeSchema =
        serde_json::from_str(text).expect("a test reads every built-in schema");
    let show = AttributeSchema {
        value_type: ValueType::Map,
        description: "All that the service says about the resource".into(),
        volatile: true,
        ..AttributeSchema::default()
    };
    schema.attributes.insert("show".into(), show);
    schema
}
