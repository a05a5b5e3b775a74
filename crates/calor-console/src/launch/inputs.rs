//! A blueprint's inputs and secrets, described as Heat describes a template's parameters.

use std::collections::BTreeSet;

use calor_model::{Program, Value};
use calor_source::Source;
use serde_json::{Map, Value as Json, json};

/// What the names of secrets begin with, among those of the inputs.
pub(super) const SECRET: &str = "get_secret: ";

/// Cloudify's constraints that a form can show, and their names in Heat's answers.
const CONSTRAINTS: [(&str, &str); 6] = [
    ("valid_values", "AllowedValues"),
    ("pattern", "AllowedPattern"),
    ("greater_or_equal", "MinValue"),
    ("less_or_equal", "MaxValue"),
    ("min_length", "MinLength"),
    ("max_length", "MaxLength"),
];

/// `program` is the source's.
pub(super) fn describe(source: &Source, program: &Program) -> Json {
    let mut parameters = Map::new();
    let declared = calor_cloudify::declared_inputs(source);
    for (name, written) in &declared {
        let value = program.parameters.get(name).cloned().unwrap_or_default();
        let is_given = source.parameters.contains_key(name);
        parameters.insert(name.to_string(), input(name, written, &value, is_given));
    }
    let mut names = BTreeSet::new();
    let blueprints = source.files().filter(|(_, file)| file.text().contains("get_secret"));
    for document in blueprints.filter_map(|(_, file)| file.document().ok()) {
        find_secrets(document.root.value(), &mut names);
    }
    for name in &names {
        // Only the plan can tell whether it is needed.
        let secret = json!({"Type": "String", "Label": name, "NoEcho": "true", "Default": ""});
        parameters.insert(format!("{SECRET}{name}"), secret);
    }
    let secrets: Vec<_> = names.iter().map(|name| format!("{SECRET}{name}")).collect();
    let inputs: Vec<_> = declared.keys().collect();
    let top = source.file(&source.template).and_then(|file| file.document().ok());
    json!({
        "Description": top.and_then(|top| top.root.value()["description"].as_str()),
        "Parameters": parameters,
        "ParameterGroups": [
            {"label": "Inputs", "parameters": inputs},
            {"label": "Secrets", "parameters": secrets},
        ],
    })
}

fn input(name: &str, written: &Value, value: &Value, is_given: bool) -> Json {
    let kind = match written["type"].as_str() {
        Some("integer" | "float") => "Number",
        Some("boolean") => "Boolean",
        Some("string" | "textarea" | "regex") | None => "String",
        Some(_) => "Json",
    };
    let is_secret = value.holds_secret() || (calor_model::names_a_secret(name) && kind == "String");
    let mut described = json!({
        "Type": kind,
        "Label": written["display_label"].as_str().unwrap_or(name),
        "Description": written["description"].as_str(),
        "NoEcho": is_secret.to_string(),
    });
    if is_given || value.is_known() || written.get("default").is_some() {
        described["Default"] = if value.is_known() { value.masked().to_json() } else { Json::Null };
    }
    for constraint in written["constraints"].items() {
        for (own, heats) in CONSTRAINTS {
            if let Some(bound) = constraint.get(own) {
                described[heats] = bound.to_json();
            }
        }
    }
    described
}

fn find_secrets(value: &Value, found: &mut BTreeSet<String>) {
    let argument = &value["get_secret"];
    found.extend(argument.items().first().unwrap_or(argument).as_str().map(str::to_owned));
    value.children().for_each(|child| find_secrets(child, found));
}
