use calor_core::ResourceRecord;
use calor_model::Value;

use super::run::OUTPUTS;
use crate::heat::api_time;

/// The kind of document that is a deployment outside any stack.
pub const DEPLOYMENT_DOCUMENT: &str = "software_deployment";

pub(in crate::software) fn is_deployment(record: &ResourceRecord) -> bool {
    let types = ["OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment"];
    types.contains(&&*record.implementation)
}

/// The record as Heat's API gives a deployment, if it is one.
pub fn deployment_state(record: &ResourceRecord) -> Option<Value> {
    let id = record.physical_id.as_deref().filter(|_| is_deployment(record))?;
    let properties = &record.properties;
    let given = &properties["input_values"];
    let input_values = Value::from(given.entries().clone()).keyed_like(given);
    Some(Value::map([
        ("id", id.into()),
        ("server_id", properties["server"].clone()),
        ("input_values", input_values),
        ("output_values", record.data[OUTPUTS].clone()),
        ("action", record.status.action.name().into()),
        ("status", record.status.phase.name().into()),
        ("status_reason", record.reason.as_str().into()),
        ("config_id", properties["config"].clone()),
        ("creation_time", api_time(record.created_at)),
        ("updated_time", record.updated_at.map(api_time).into()),
    ]))
}
