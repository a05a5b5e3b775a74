//! The types whose template is one of their properties. Each is a nested stack like any other.

use calor_core::{Expansion, Group, GroupType, Members, Nested, Placement, Verification};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Inline, Name, Problem, Value};

use super::group::without_nulls;
use crate::cloud::Text;

pub(super) struct HeatStack(pub &'static TypeSchema);

pub(super) struct AwsStack(pub &'static TypeSchema);

impl GroupType for HeatStack {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = own_timeout(properties, "timeout");
        if properties["template"].is_secret() && properties["template"].is_known() {
            let message = "`template` holds a secret, which would not stay one inside it";
            let hint = "pass the secret in `parameters`".to_owned();
            problems.push(Problem::error(["template"], message).with_hint(hint));
        }
        problems
    }

    fn nested(&self, properties: &Value) -> Option<Nested> {
        Some(Nested {
            template: Inline::Text(properties["template"].as_str()?.into()),
            template_property: "template",
            parameters: without_nulls(&properties["parameters"]),
            parameters_property: "parameters",
            placement: placement(&properties["context"]),
            placement_property: "context",
        })
    }

    fn expand(&self, _: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        Ok(unknown_contents())
    }

    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        // As in Heat, an output that fails or is missing reads as null.
        let output = |name: &str| members.output(name).unwrap_or_default();
        match (name, path.split_first()) {
            ("stack_name", _) => Ok(members.stack_name().select(path)),
            ("outputs", Some((key, rest))) if key.as_str().is_some() => {
                Ok(output(key.str()).select(rest))
            }
            ("outputs", _) => {
                let entry = |name: Name| (name.clone(), output(&name));
                Ok(Value::map(members.output_names().into_iter().map(entry)).select(path))
            }
            ("show", _) => Ok(Value::NULL),
            _ => Err(EvalError::new(format!("`{}` has no attribute `{name}`", self.0.name))
                .with_hint(format!("for an output of its template, ask for `outputs, {name}`"))
                .refusing_stack()),
        }
    }
}

impl GroupType for AwsStack {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        own_timeout(properties, "TimeoutInMinutes")
    }

    fn nested(&self, properties: &Value) -> Option<Nested> {
        Some(Nested {
            template: Inline::Url(properties["TemplateURL"].as_str()?.into()),
            template_property: "TemplateURL",
            parameters: without_nulls(&properties["Parameters"]),
            parameters_property: "Parameters",
            placement: None,
            placement_property: "",
        })
    }

    fn is_known_by_arn(&self) -> bool {
        true
    }

    fn expand(&self, _: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        Ok(unknown_contents())
    }

    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        match name.strip_prefix("Outputs.") {
            // With no `data` it has a template. The stand-in for an unknown one has no outputs.
            Some(output) if members.data().is_null() => Ok(members.output(output)?.select(path)),
            Some(_) => Ok(Value::unknown()),
            None => Err(EvalError::new(format!("`{}` has no attribute `{name}`", self.0.name))
                .with_hint(format!("for an output of its template, ask for `Outputs.{name}`"))),
        }
    }
}

/// As in Heat, an empty string says nothing.
fn placement(context: &Value) -> Option<Placement> {
    let given = |name: &str| match &context[name] {
        value if value.text().is_some() || value.is_unknown() => value.clone(),
        _ => Value::NULL,
    };
    let insecure = context["insecure"].as_bool() == Some(true);
    let asked = Placement {
        region: if context.is_known() { given("region_name") } else { Value::unknown() },
        secret_id: given("credential_secret_id"),
        verification: Verification { ca_cert: given("ca_cert"), insecure },
    };
    Some(asked).filter(|asked| *asked != Placement::default())
}

/// What stands for a template that is not known yet.
fn unknown_contents() -> Expansion {
    Expansion { is_sample: true, data: Value::empty_map(), ..Expansion::default() }
}

fn own_timeout(properties: &Value, name: &str) -> Vec<Problem> {
    let message = format!("`{name}` has no effect: the timeout of the whole operation applies");
    properties[name].as_i64().map(|_| Problem::warning([name], message)).into_iter().collect()
}
