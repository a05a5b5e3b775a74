//! The resource types, from their schemas.

use std::sync::Arc;

use axum::response::Response;
use calor_model::schema::{
    Bounds, Constraint, PropertySchema, Rule, Support, TypeSchema, ValueType,
};
use calor_model::{Name, Value};
use calor_resources::Resources;
use serde_json::{Map, Value as Json, json};

use super::call::Call;
use super::wire::ok;
use crate::error::{ApiError, Result};

const STATUSES: [&str; 5] = ["UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN"];

/// Only the types that this caller can deploy on this cloud are listed.
pub(super) async fn list(call: Call) -> Result<Response> {
    if call.one("support_status").is_some_and(|status| !STATUSES.contains(&status)) {
        return Err(ApiError::refused(
            "Invalid",
            format!("the statuses are {}", STATUSES.join(", ")),
        ));
    }
    let pattern = regex::Regex::new(&format!("^(?:{})", call.one("name").unwrap_or_default()));
    let pattern = pattern.map_err(|_| ApiError::bad("`name` is not a regular expression"))?;
    let with_description = call.is_set("with_description")?;
    let resources = Resources::new(call.caller.session.clone());
    let schemas =
        resources.list().filter(|listing| listing.implemented).map(|listing| listing.schema);
    // calor's types have no versions, so none has the one that is asked for.
    let listed = schemas.filter(|schema| {
        schema.support.is_offered()
            && pattern.is_match(&schema.name)
            && call.admits("support_status", status(schema.support))
            && call.one("version").is_none()
            && call.service.settings.policy.allows_type(&call.caller, &schema.name)
    });
    let describe = |schema: Arc<TypeSchema>| match with_description {
        true => json!({"resource_type": schema.name, "description": schema.description}),
        false => json!(schema.name),
    };
    let mut usable = Vec::new();
    for schema in listed.collect::<Vec<_>>() {
        let is_served = resources.is_served(&schema.name).await;
        if is_served.map_err(|failure| ApiError::unavailable(failure.message))? {
            usable.push(describe(schema));
        }
    }
    ok(json!({"resource_types": usable}))
}

pub(super) async fn show(call: Call) -> Result<Response> {
    let schema = named(&call)?;
    let attributes = attributes(schema).map(|(name, description, value_type)| {
        let mut attribute = json!({"description": description});
        if value_type != ValueType::Any {
            attribute["type"] = value_type.name().into();
        }
        (name.to_string(), attribute)
    });
    let mut body = json!({
        "resource_type": schema.name,
        "properties": fields(&schema.properties),
        "attributes": attributes.collect::<Map<_, _>>(),
        "support_status": {
            "status": status(schema.support), "message": null, "version": null, "previous_status": null,
        },
    });
    if call.is_set("with_description")? {
        body["description"] = schema.description.as_str().into();
    }
    ok(body)
}

/// A template that wraps the type: a parameter for each property, an output for each attribute.
pub(super) async fn template(call: Call) -> Result<Response> {
    let schema = named(&call)?;
    let is_hot = match call.one("template_type").unwrap_or("cfn") {
        "hot" => true,
        "cfn" => false,
        _ => return Err(ApiError::bad("`template_type` must be `hot` or `cfn`")),
    };
    let word = |hot: &'static str, cfn: &'static str| if is_hot { hot } else { cfn };
    let name = schema.name.rsplit("::").next().unwrap_or_default();
    let (mut parameters, mut properties, mut outputs) = (Map::new(), Map::new(), Map::new());
    for (key, property) in offered(&schema.properties) {
        parameters.insert(key.to_string(), parameter(property, is_hot));
        properties.insert(key.to_string(), json!({word("get_param", "Ref"): key}));
    }
    for (key, description, _) in attributes(schema) {
        let value = json!({word("get_attr", "Fn::GetAtt"): [name, key]});
        let output =
            json!({word("value", "Value"): value, word("description", "Description"): description});
        outputs.insert(key.to_string(), output);
    }
    outputs.insert(
        "OS::stack_id".into(),
        json!({word("value", "Value"): {word("get_resource", "Ref"): name}}),
    );
    ok(json!({
        word("heat_template_version", "HeatTemplateFormatVersion"): word("2016-10-14", "2012-12-12"),
        word("description", "Description"): schema.description,
        word("parameters", "Parameters"): parameters,
        word("resources", "Resources"): {
            name: {word("type", "Type"): schema.name, word("properties", "Properties"): properties},
        },
        word("outputs", "Outputs"): outputs,
    }))
}

fn named(call: &Call) -> Result<&'static TypeSchema> {
    let name = call.path("type");
    let schema = calor_resources::schema(name).map(Arc::as_ref);
    schema.ok_or_else(|| ApiError::missing("EntityNotFound", "resource type", name))
}

fn status(support: Support) -> &'static str {
    match support {
        Support::Supported => "SUPPORTED",
        Support::Unsupported => "UNSUPPORTED",
        Support::Deprecated => "DEPRECATED",
        Support::Hidden | Support::Retired => "HIDDEN",
    }
}

fn offered(fields: &calor_model::schema::Fields) -> impl Iterator<Item = (&Name, &PropertySchema)> {
    fields.iter().filter(|(_, property)| property.support.is_offered() && !property.refused)
}

fn attributes(schema: &TypeSchema) -> impl Iterator<Item = (&Name, &str, ValueType)> {
    let offered = schema.attributes.iter().filter(|(_, attribute)| attribute.support.is_offered());
    offered.map(|(name, attribute)| (name, attribute.description.as_str(), attribute.value_type))
}

fn fields(fields: &calor_model::schema::Fields) -> Json {
    offered(fields).map(|(name, schema)| (name.to_string(), property(schema))).collect()
}

fn property(schema: &PropertySchema) -> Json {
    let items = schema.items.as_deref().map(|items| json!({"*": property(items)}));
    present(json!({
        "type": schema.value_type.name(),
        "description": schema.description,
        "default": schema.default.revealed(),
        "schema": schema.schema.as_ref().map(fields).or(items),
        "required": schema.required,
        "constraints": constraints(schema),
        "update_allowed": schema.update_allowed,
        "immutable": schema.immutable,
    }))
}

fn parameter(schema: &PropertySchema, is_hot: bool) -> Json {
    let (hot, cfn) = match schema.value_type {
        ValueType::String => ("string", "String"),
        ValueType::Integer | ValueType::Number => ("number", "Number"),
        ValueType::Boolean => ("boolean", "Boolean"),
        ValueType::List => ("comma_delimited_list", "CommaDelimitedList"),
        ValueType::Map | ValueType::Any => ("json", "Json"),
    };
    let (description, default) = (&schema.description, schema.default.to_json());
    let constraints = constraints(schema);
    if is_hot {
        return present(
            json!({"type": hot, "description": description, "default": default, "constraints": constraints}),
        );
    }
    let mut parameter = json!({"Type": cfn, "Description": description, "Default": default});
    super::validate::add_constraints(&mut parameter, &Value::from(json!(constraints)));
    present(parameter)
}

/// As HOT writes them.
fn constraints(schema: &PropertySchema) -> Option<Vec<Json>> {
    let bounds = |Bounds { min, max }: &Bounds| {
        present(json!({"min": min.revealed(), "max": max.revealed()}))
    };
    let describe = |constraint: &Constraint| {
        let rule = match &constraint.rule {
            Rule::Range(range) | Rule::Length(range) => bounds(range),
            Rule::Modulo { step, offset } => {
                json!({"step": step.revealed(), "offset": offset.revealed()})
            }
            Rule::AllowedValues(values) => values.iter().map(Value::to_json).collect(),
            Rule::AllowedPattern(pattern) => pattern.as_str().into(),
            Rule::Custom(custom) => custom.name().into(),
        };
        present(json!({constraint.rule.name(): rule, "description": constraint.description}))
    };
    Some(schema.constraints.iter().map(describe).collect::<Vec<_>>()).filter(|all| !all.is_empty())
}

/// Without its null entries.
fn present(mut object: Json) -> Json {
    if let Json::Object(entries) = &mut object {
        entries.retain(|_, value| !value.is_null());
    }
    object
}
