//! A create that is handed its resources, in the data of an abandon or an export.

use async_trait::async_trait;
use calor_engine::{Failure, ForeignResource, ForeignStatus, FormerOwner};
use calor_model::{Value, python};
use calor_resources::DEPLOYMENT_DOCUMENT;
use calor_source::Source;

use super::request::source_of;
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::Fields;

/// A resource's entry in the data.
struct Entry(Value);

/// The stack's source, and the resources to adopt.
pub(super) async fn read(call: &Call, body: &Value) -> Result<(Source, Vec<ForeignResource>)> {
    let data = body.field("adopt_stack_data", "a JSON object, or the text of one", |data| {
        data.as_str()
            .map_or(Some(data.clone()), |text| python::loads(text).ok())
            .filter(|data| data.as_map().is_some())
    })?;
    let data = data.unwrap_or_default();
    let merged = |earlier: &Value, later: &Value| {
        let entries = earlier.entries().iter().chain(later.entries());
        Value::map(entries.map(|(key, value)| (key.clone(), value.clone())))
    };
    let environment =
        merged(&data["environment"], &Value::from(body.object("environment")?.cloned()));
    let parameters = merged(&data["environment"]["parameters"], &body["environment"]["parameters"]);
    let whole = body
        .with("template", data["template"].clone())
        .with("files", merged(&data["files"], &body["files"]))
        .with("environment", environment.with("parameters", parameters));
    Ok((source_of(call, &whole, None).await?, resources(&data)?))
}

/// Nested stacks get new ids, as the stack that was exported may still be there.
fn resources(stack: &Value) -> Result<Vec<ForeignResource>> {
    let resource = |(name, entry): (&calor_model::Name, &Value)| {
        if name.contains('\0') {
            return Err(ApiError::bad("a resource's name holds a NUL character"));
        }
        Ok(ForeignResource {
            name: name.clone(),
            physical_id: entry.text("resource_id")?.map(str::to_owned),
            state: ForeignStatus::adopted(""),
            stack_name: None,
            members: resources(entry)?,
            former_owner: Box::new(Entry(entry.clone())),
        })
    };
    stack.object("resources")?.into_iter().flatten().map(resource).collect()
}

/// Heat's data has a resource's notes, and calor's its attributes too.
#[async_trait]
impl FormerOwner for Entry {
    async fn attribute(&self, name: &str) -> Result<Value, Failure> {
        Ok(self.0["attributes"].get(name).unwrap_or(&self.0["resource_data"][name]).clone())
    }

    async fn metadata(&self) -> Result<Value, Failure> {
        Ok(self.0["metadata"].clone())
    }

    async fn document(&self, kind: &str, _id: &str) -> Result<Value, Failure> {
        let deployment = Value::map([("output_values", self.0["attributes"].clone())]);
        Ok(if kind == DEPLOYMENT_DOCUMENT { deployment } else { Value::NULL })
    }
}
