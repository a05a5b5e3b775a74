//! The types that live in the stack's own records and make nothing in a cloud.

pub(crate) mod config;
mod delay;
pub(crate) mod group;
pub(crate) mod mime;
mod none;
mod random_string;
pub(crate) mod stack;
mod test_resource;
mod value;

use std::sync::Arc;

use calor_core::{Failure, Prediction, ResourceType, TypeKind};
use calor_model::schema::{Support, TypeSchema};
use calor_model::{Map, Value};

pub(crate) use config::config_body;
use config::{Config, Flavor};

/// The most characters in a generated name.
pub(crate) const NAME_LENGTH: usize = 255;

pub(crate) fn kind(schema: &'static TypeSchema) -> Option<TypeKind> {
    Some(match schema.name.as_str() {
        "OS::Heat::Delay" => resource(delay::Delay(schema)),
        "OS::Heat::RandomString" => resource(random_string::RandomString(schema)),
        "OS::Heat::ResourceChain" => TypeKind::Group(Arc::new(group::ResourceChain(schema))),
        group::resource_group::NAME => TypeKind::Group(Arc::new(group::ResourceGroup(schema))),
        "OS::Heat::Stack" => TypeKind::Group(Arc::new(stack::HeatStack(schema))),
        "AWS::CloudFormation::Stack" => TypeKind::Group(Arc::new(stack::AwsStack(schema))),
        "OS::Heat::TestResource" => resource(test_resource::TestResource(schema)),
        "OS::Heat::Value" => resource(value::NamedValue(schema)),
        "OS::Heat::None" => resource(none::Nothing(schema)),
        name => resource(Config { schema, flavor: Flavor::of(name)? }),
    })
}

/// What stands for a type that Heat has retired, where no living service does its work.
pub(crate) fn retired(schema: &'static TypeSchema) -> Option<TypeKind> {
    (schema.support == Support::Retired).then(|| resource(none::Nothing(schema)))
}

pub(crate) fn resource(implementation: impl ResourceType + 'static) -> TypeKind {
    TypeKind::Resource(Arc::new(implementation))
}

/// A time as Heat's API writes it.
pub(crate) fn api_time(time: jiff::Timestamp) -> Value {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into()
}

/// Foretells one attribute, unless all of it is unknown.
fn predicting(name: &str, value: Value) -> Prediction {
    let attributes: Map = (!value.is_unknown()).then(|| (name.into(), value)).into_iter().collect();
    Prediction { reference: None, attributes }
}

/// From the system's source, which is fit for passwords.
fn random_number() -> Result<u64, Failure> {
    getrandom::u64()
        .map_err(|error| Failure::new(format!("the system gave no random numbers: {error}")))
}
