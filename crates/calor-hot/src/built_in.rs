//! The types that are templates inside calor: those of Autostrap. A registry's entry outranks them.

use std::sync::{Arc, LazyLock};

use calor_model::schema::{AttributeSchema, PropertySchema, TypeSchema, ValueType};
use calor_model::{Name, Value};
use calor_source::{File, Source};

use crate::template::REFERENCE_OUTPUT;

const AUTOSTRAP: &str = "calor:/types/autostrap.yaml";
const FLOATPORT: &str = "calor:/types/floatport.yaml";
const FLOATPORT_V3: &str = "calor:/types/floatport_v3.yaml";
const NETWORK: &str = "calor:/types/network.yaml";

/// Each type's name, and the key of its template.
pub(crate) const TYPES: [(&str, &str); 7] = [
    ("AS::autostrap", AUTOSTRAP),
    ("AS::autostrap::v1", AUTOSTRAP),
    ("AS::floatport", FLOATPORT_V3),
    ("AS::floatport::v2", FLOATPORT),
    ("AS::floatport::v3", FLOATPORT_V3),
    ("AS::network", NETWORK),
    ("AS::network::v3", NETWORK),
];

/// The templates, and the files that they include.
pub(crate) static SOURCE: LazyLock<Arc<Source>> = LazyLock::new(|| {
    let floatport = include_str!("../types/floatport.yaml");
    let standing_for_its_port =
        format!("{floatport}  {REFERENCE_OUTPUT}:\n    value: {{get_resource: port}}\n");
    let mut source = Source::default();
    let script = source.resolve(AUTOSTRAP, "first_boot.sh");
    for (key, text) in [
        (AUTOSTRAP, include_str!("../types/autostrap.yaml")),
        (FLOATPORT, floatport),
        (FLOATPORT_V3, &standing_for_its_port),
        (NETWORK, include_str!("../types/network.yaml")),
        (&script, include_str!("../types/first_boot.sh")),
    ] {
        source.insert(key, File::new(key, text));
    }
    source.into()
});

/// What users of each built-in template see, in the order of the types' names.
pub fn built_in_types() -> impl Iterator<Item = TypeSchema> {
    TYPES.into_iter().filter_map(|(name, key)| {
        let template = SOURCE.file(key)?.template().ok()?.root.value();
        let parameters = template["parameters"].entries().iter();
        let outputs = template["outputs"].entries().iter();
        let attribute = |(name, output): (&Name, &Value)| {
            let (value_type, description) = (ValueType::String, description(output));
            (name.clone(), AttributeSchema { value_type, description, ..Default::default() })
        };
        Some(TypeSchema {
            name: name.to_owned(),
            description: description(template),
            properties: parameters.map(|(name, it)| (name.clone(), property(it))).collect(),
            attributes: outputs
                .filter(|(name, _)| &***name != REFERENCE_OUTPUT)
                .map(attribute)
                .collect(),
            ..TypeSchema::default()
        })
    })
}

pub(crate) fn has_template(key: &str) -> bool {
    TYPES.iter().any(|(_, own)| *own == key)
}

fn property(parameter: &Value) -> PropertySchema {
    PropertySchema {
        value_type: match parameter["type"].as_str() {
            Some("number") => ValueType::Number,
            Some("comma_delimited_list" | "json") => ValueType::List,
            _ => ValueType::String,
        },
        description: description(parameter),
        required: parameter["default"].is_null(),
        default: parameter["default"].clone(),
        secret: parameter["hidden"].as_bool() == Some(true),
        update_allowed: true,
        ..PropertySchema::default()
    }
}

fn description(of: &Value) -> String {
    of["description"].as_str().unwrap_or_default().to_owned()
}
