//! An empty text counts as no value, so it is never looked up. Where a value is needed, it names nothing.

use calor_model::schema::{Fields, PropertySchema};
use calor_model::{Problem, Step, Value};

/// The properties of which each of these types needs one, with the list whose items have them.
const CHOICES: &[(&str, Option<&str>, &[&str])] = &[
    ("OS::Neutron::RouterInterface", None, &["subnet", "port"]),
    ("OS::Nova::Server", None, &["image", "block_device_mapping", "block_device_mapping_v2"]),
    ("OS::Nova::Server", Some("networks"), &["network", "subnet", "port", "allocate_network"]),
];

pub(super) fn problems(type_name: &str, fields: &Fields, properties: &Value) -> Vec<Problem> {
    let mut paths = Vec::new();
    required(fields, properties, &[], &mut paths);
    for (_, list, keys) in CHOICES.iter().filter(|(it, ..)| *it == type_name) {
        let maps = list.map_or(std::slice::from_ref(properties), |list| properties[list].items());
        for (index, map) in maps.iter().enumerate() {
            let is_unset =
                |key: &&str| map[*key].is_known() && !calor_model::python::truthy(&map[*key]);
            let empty = keys.iter().find(|key| is_empty(&map[**key]));
            if let Some(key) = empty.filter(|_| keys.iter().all(is_unset)) {
                let within = list.iter().flat_map(|list| [Step::from(*list), index.into()]);
                paths.push((within.chain([Step::from(*key)]).collect(), (*key).to_owned()));
            }
        }
    }
    let problem = |(path, key): (Vec<Step>, String)| Problem {
        only_when_applied: true,
        ..Problem::error(path, format!("`{key}` is empty, and so names nothing"))
    };
    paths.into_iter().map(problem).collect()
}

fn required(fields: &Fields, map: &Value, at: &[Step], found: &mut Vec<(Vec<Step>, String)>) {
    for (name, field, value) in
        fields.iter().filter_map(|(it, field)| Some((it, field, map.get(it)?)))
    {
        let path = || [at, &[Step::Key(name.clone())]].concat();
        if field.required && is_empty(value) && names_something(field) {
            found.push((path(), name.to_string()));
        }
        if let Some(inner) = &field.schema {
            required(inner, value, &path(), found);
        }
        if let Some(inner) = field.items.as_ref().and_then(|items| items.schema.as_ref()) {
            for (index, item) in value.items().iter().enumerate() {
                required(inner, item, &[path(), vec![index.into()]].concat(), found);
            }
        }
    }
}

fn names_something(field: &PropertySchema) -> bool {
    field.resolve.is_some() || field.constraints.iter().any(|rule| rule.cloud_kind().is_some())
}

fn is_empty(value: &Value) -> bool {
    value.as_str() == Some("")
}
