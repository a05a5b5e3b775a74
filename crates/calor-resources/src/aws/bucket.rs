//! `AWS::S3::Bucket`.

use async_trait::async_trait;
use calor_model::Value;
use calor_openstack::Session;

use super::{Translation, given, tags};
use crate::cloud::{Outcome, Text};

pub(super) struct Bucket;

#[async_trait]
impl Translation for Bucket {
    fn native(&self) -> &'static str {
        "OS::Swift::Container"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("X-Container-Meta", "Tags"),
            ("X-Container-Meta", "WebsiteConfiguration"),
            ("X-Container-Read", "AccessControl"),
            ("X-Container-Write", "AccessControl"),
        ]
    }

    /// Swift lets no anonymous caller write, so the nearest to that is any user of the cloud.
    fn properties(&self, own: &Value, found: &Value) -> Value {
        let (read, write) = match own["AccessControl"].str() {
            "PublicRead" => (".r:*".into(), Value::NULL),
            "PublicReadWrite" => (".r:*".into(), "*:*".into()),
            "AuthenticatedRead" => (found.select(&["project_users".into()]), Value::NULL),
            _ => (Value::NULL, Value::NULL),
        };
        let (site, tags) = (&own["WebsiteConfiguration"], tags(&own["Tags"], "S3-Tag-"));
        let pages = [
            ("Web-Index", site["IndexDocument"].clone()),
            ("Web-Error", site["ErrorDocument"].clone()),
        ];
        let tagged = tags.entries().iter().map(|(key, value)| (&**key, value.clone()));
        given([
            ("X-Container-Meta", given(tagged.chain(pages))),
            ("X-Container-Read", read),
            ("X-Container-Write", write),
        ])
    }

    async fn look_up(&self, session: &Session, _: &Value) -> Outcome<Value> {
        Ok(Value::map([("project_users", format!("{}:*", session.project_id().await?))]))
    }
}
