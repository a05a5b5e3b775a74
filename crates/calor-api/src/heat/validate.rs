//! Checks a template with no cloud, and describes its parameters for a form.

use axum::response::Response;
use calor_hot::Purpose;
use calor_hot::describe::{self, part};
use calor_model::{Address, DiagnosticKind, Note, Program, Value, python};
use calor_source::Source;
use serde_json::{Map, Value as Json, json};

use super::call::Call;
use super::stacks::request::source_of;
use super::stacks::source::{environment_of, template_of};
use super::wire::ok;
use crate::error::{ApiError, Result};
use crate::service::Contents;

const TYPES: [(&str, &str); 5] = [
    ("string", "String"),
    ("number", "Number"),
    ("comma_delimited_list", "CommaDelimitedList"),
    ("json", "Json"),
    ("boolean", "Boolean"),
];

/// Where HOT has a constraint, and what CloudFormation calls it.
const CONSTRAINTS: [(&[&str], &str); 9] = [
    (&["length", "min"], "MinLength"),
    (&["length", "max"], "MaxLength"),
    (&["range", "min"], "MinValue"),
    (&["range", "max"], "MaxValue"),
    (&["modulo", "step"], "Step"),
    (&["modulo", "offset"], "Offset"),
    (&["allowed_values"], "AllowedValues"),
    (&["allowed_pattern"], "AllowedPattern"),
    (&["custom_constraint"], "CustomConstraint"),
];

pub(super) async fn validate(call: Call) -> Result<Response> {
    let source = source_of(&call, &call.body()?, None).await?;
    let (program, engine) = (
        calor_hot::compile(&source, Purpose::Validate),
        call.service.engine(&call.caller.project_id, None),
    );
    let mut diagnostics = calor_engine::validate_within(
        &program,
        engine.catalog.clone(),
        engine.settings.budget.clone(),
    );
    // Heat looks at the resources of the top template alone, and clients use that to make forms.
    diagnostics.retain(|found| {
        found.kind == DiagnosticKind::OverBudget
            || !found.notes.iter().any(|note| matches!(note, Note::InResource(_)))
    });
    ApiError::of_mistakes(&diagnostics).map_or(Ok(()), Err)?;

    let environment = describe::environment(&source);
    let mut body = describe_parameters(&source, &program);
    echo(&mut body["Parameters"], &template_of(&source, &source.template), &environment);
    if call.is_set("show_nested")? {
        let key = call.service.key(&call.caller.project_id, "");
        let mut contents = Contents::default();
        contents.expect(engine.outline(&key, None, &program).await?.resources);
        add_nested(&mut body, &source, &contents, None, &environment["parameter_defaults"]);
    }
    body["Environment"] = environment_of(&source).masked().to_json();
    ok(body)
}

/// The top template's description, parameters and their groups, as `validate` answers them.
/// `program` is the source's. A hidden parameter's values are masked.
pub fn describe_parameters(source: &Source, program: &Program) -> Json {
    let environment = describe::environment(source);
    let given = environment["parameters"]
        .entries()
        .keys()
        .map(|name| (name.clone(), program.parameters.get(name).cloned().unwrap_or_default()));
    let template = template_of(source, &source.template);
    summary(&template, &Value::map(given), &environment["parameter_defaults"])
}

/// A form shows each `Value` as text and sends it back, so it is as it was given, or else absent.
/// That holds for a hidden one too, and its `Default`, whose mask would become the password.
fn echo(parameters: &mut Json, template: &Value, environment: &Value) {
    let given = &environment["parameters"];
    for (name, parameter) in parameters.as_object_mut().into_iter().flatten() {
        let declared = part(&part(template, "parameters")[name], "default");
        let defaults = [&environment["parameter_defaults"][name], declared];
        if let Some(default) = defaults.into_iter().find(|it| !it.is_null()) {
            parameter["Default"] = default.to_json();
        }
        if python::truthy(&given[name]) {
            parameter["Value"] = given[name].to_json();
        } else if let Some(fields) = parameter.as_object_mut() {
            fields.shift_remove("Value");
        }
    }
}

/// Adds HOT's list of constraints to a parameter, as CloudFormation writes them.
pub(super) fn add_constraints(parameter: &mut Json, constraints: &Value) {
    for constraint in constraints.items() {
        for (path, name) in CONSTRAINTS {
            let value = path.iter().fold(constraint, |value, key| &value[key]);
            if !value.is_null() {
                parameter[name] = value.to_json();
            }
        }
    }
    let descriptions =
        constraints.items().iter().filter_map(|constraint| constraint["description"].as_str());
    let descriptions: Vec<_> = descriptions.collect();
    if !descriptions.is_empty() {
        parameter["ConstraintDescription"] = descriptions.join(" ").into();
    }
}

fn add_nested(
    body: &mut Json,
    source: &Source,
    contents: &Contents,
    module: Option<&Address>,
    defaults: &Value,
) {
    let mut nested = Map::new();
    for resource in contents.outlined(module).iter().filter(|resource| resource.is_module) {
        let template =
            resource.template.as_ref().map(|key| template_of(source, key)).unwrap_or_default();
        let declared = part(&template, "parameters");
        // What is bound to a parameter that is not given is its default.
        let given = resource.properties.entries().iter().filter(|(name, value)| {
            **value != *defaults.get(name).unwrap_or(part(&declared[name], "default"))
        });
        let given = Value::map(given.map(|(name, value)| (name.clone(), value.clone())));
        let mut entry = summary(&template, &given, defaults);
        entry["Type"] = (&*resource.type_name).into();
        add_nested(&mut entry, source, contents, Some(&resource.address), defaults);
        nested.insert(resource.name.to_string(), entry);
    }
    if !nested.is_empty() {
        body["NestedParameters"] = nested.into();
    }
}

fn summary(template: &Value, given: &Value, defaults: &Value) -> Json {
    let parameters = part(template, "parameters").entries().iter().map(|(name, declared)| {
        (name.to_string(), parameter(name, declared, &given[name], &defaults[name]))
    });
    let description = part(template, "description").as_str().unwrap_or("No description");
    let mut body =
        json!({"Description": description, "Parameters": parameters.collect::<Map<_, _>>()});
    if python::truthy(&template["parameter_groups"]) {
        body["ParameterGroups"] = template["parameter_groups"].to_json();
    }
    body
}

fn parameter(name: &str, declared: &Value, given: &Value, default: &Value) -> Json {
    let written = part(declared, "type").as_str().unwrap_or_default();
    let kind = TYPES.iter().find(|(hot, _)| *hot == written).map_or(written, |(_, cfn)| cfn);
    let is_hidden =
        python::truthy(&declared["hidden"]) || python::boolean(&declared["NoEcho"]) == Some(true);
    let mut parameter = json!({
        "Type": kind,
        "Description": part(declared, "description").as_str().unwrap_or_default(),
        "NoEcho": is_hidden.to_string(),
        "Label": part(declared, "label").as_str().unwrap_or(name),
    });
    let default = if default.is_null() { part(declared, "default") } else { default };
    let own = CONSTRAINTS.iter().map(|(_, name)| *name).chain(["ConstraintDescription"]);
    let optional = [("Default", default), ("Value", given), ("Tags", &declared["tags"])];
    for (key, value) in optional.into_iter().chain(own.map(|key| (key, &declared[key]))) {
        if !value.is_null() && value.is_known() {
            parameter[key] = value.masked().to_json();
        }
    }
    add_constraints(&mut parameter, &declared["constraints"]);
    parameter
}
