//! CloudFormation's types. Most are an OpenStack type under other names, which does their work.

mod balancer;
mod bucket;
mod elastic_ip;
mod identity;
mod instance;
mod security_group;
mod translation;
mod volume;

use calor_core::TypeKind;
use calor_model::Value;
use calor_model::schema::TypeSchema;

use self::translation::{Translated, Translation};
use crate::cloud::{Cloud, Text};
use crate::heat::resource;

pub(crate) fn kind(schema: &'static TypeSchema, cloud: &Cloud) -> Option<TypeKind> {
    let cloud = cloud.clone();
    let translation = match schema.name.as_str() {
        "AWS::ElasticLoadBalancing::LoadBalancer" => {
            return Some(resource(balancer::Balancer { schema, cloud }));
        }
        "Calor::LoadBalancerBackend" => return Some(resource(balancer::Backend { schema, cloud })),
        "AWS::IAM::User" | "AWS::IAM::AccessKey" | "OS::Heat::AccessPolicy" => {
            return Some(resource(identity::Identity(schema)));
        }
        name => translation(name)?,
    };
    let native = cloud.resource_type(crate::schema(translation.native())?)?;
    Some(resource(Translated { schema, cloud, translation, native }))
}

/// The OpenStack type that does this type's work.
pub(crate) fn native(name: &str) -> Option<&'static str> {
    match name {
        "AWS::ElasticLoadBalancing::LoadBalancer" => Some("OS::Octavia::LoadBalancer"),
        _ => translation(name).map(Translation::native),
    }
}

fn translation(name: &str) -> Option<&'static dyn Translation> {
    Some(match name {
        "AWS::EC2::EIP" => &elastic_ip::Address,
        "AWS::EC2::EIPAssociation" => &elastic_ip::Association,
        "AWS::EC2::Instance" => &instance::Instance,
        "AWS::EC2::SecurityGroup" => &security_group::SecurityGroup,
        "AWS::EC2::Volume" => &volume::Volume,
        "AWS::EC2::VolumeAttachment" => &volume::Attachment,
        "AWS::S3::Bucket" => &bucket::Bucket,
        _ => return None,
    })
}

/// A map of those entries that have a value.
fn given<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::map(entries.into_iter().filter(|(_, value)| !value.is_null()))
}

/// What `convert` makes of the items of all the lists, unless one of those is unknown.
fn from_items(lists: &[&Value], convert: impl FnOnce(Vec<&Value>) -> Value) -> Value {
    let items: Vec<_> = lists.iter().flat_map(|list| list.items()).collect();
    let unknown = lists.iter().chain(&items).find(|it| it.is_unknown());
    unknown.and_then(|it| it.derived_unknown()).unwrap_or_else(|| convert(items))
}

/// A list of `Key` and `Value` as a map, with `prefix` before each key.
fn tags(list: &Value, prefix: &str) -> Value {
    from_items(&[list], |tags| {
        let entry = |tag: &&Value| (format!("{prefix}{}", tag["Key"].str()), tag["Value"].clone());
        let unknown = tags.iter().find_map(|tag| tag["Key"].derived_unknown());
        unknown.unwrap_or_else(|| Value::map(tags.iter().map(entry)))
    })
}
