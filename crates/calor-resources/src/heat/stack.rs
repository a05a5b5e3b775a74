//! The types whose template is one of their properties. Each is a nested stack like any other.

use calor_core::{Expansion, Group, GroupType, Members, Nested};
use calor_model::schema::{Lookup, TypeSchema};
use calor_model::{EvalError, Inline, Name, Problem, Value};

use super::group::without_nulls;
use crate::cloud::Text;

/// The kind of look-up that passes only for the region that the stack is in.
pub(crate) const OWN_REGION: &str = "calor.own_region";

pub(super) struct HeatStack(pub &'static TypeSchema);

pub(super) struct AwsStack(pub &'static TypeSchema);

impl GroupType for HeatStack {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let context = &properties["context"];
        let mut problems = own_timeout(properties, "timeout");
        if context["credential_secret_id"].text().is_some() {
            let message =
                "a stack cannot span clouds or projects, so `credential_secret_id` cannot be used";
            let hint = "make that template a stack of its own, with its credential".to_owned();
            problems
                .push(Problem::error(["context", "credential_secret_id"], message).with_hint(hint));
        }
        if context["ca_cert"].text().is_some() || context["insecure"].as_bool() == Some(true) {
            let message =
                "`ca_cert` and `insecure` have no effect: the stack's own connection is used";
            problems.push(Problem::warning(["context"], message));
        }
        if properties["template"].is_secret() && properties["template"].is_known() {
            let message = "`template` holds a secret, which would not stay one inside it";
            let hint = "pass the secret in `parameters`".to_owned();
            problems.push(Problem::error(["template"], message).with_hint(hint));
        }
        problems
    }

    fn nested(&self, properties: &Value) -> Option<Nested> {
        // Until the region is known, it cannot be told to be the stack's own.
        let region =
            Some(&properties["context"]).filter(|it| !it.is_unknown())?["region_name"].clone();
        let region = Some(region).filter(|region| region.text().is_some() || region.is_unknown());
        let lookup = |name| Lookup {
            path: vec!["context".into(), "region_name".into()],
            kind: OWN_REGION.into(),
            name,
            resolve: false,
        };
        Some(Nested {
            template: Inline::Text(properties["template"].as_str()?.into()),
            template_property: "template",
            parameters: without_nulls(&properties["parameters"]),
            parameters_property: "parameters",
            lookups: region.map(lookup).into_iter().collect(),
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
            lookups: Vec::new(),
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

/// What stands for a template that is not known yet.
fn unknown_contents() -> Expansion {
    Expansion { is_sample: true, data: Value::empty_map(), ..Expansion::default() }
}

fn own_timeout(properties: &Value, name: &str) -> Vec<Problem> {
    let message = format!("`{name}` has no effect: the timeout of the whole operation applies");
    properties[name].as_i64().map(|_| Problem::warning([name], message)).into_iter().collect()
}
