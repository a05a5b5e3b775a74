use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::http::Method;
use calor_openstack::{Request, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{Definition, Link, Linked, Outcome, Text, Work, claims};

const SETTINGS: [&str; 4] = ["provider", "control_location", "cipher", "key_size"];

pub(super) const ENCRYPTED_VOLUME_TYPE: Definition = Definition {
    relations,
    ..Definition::new("OS::Cinder::EncryptedVolumeType", &Linked(Encryption))
};

fn relations(link: &Value) -> Relations {
    let claim = claims::on("the encryption of volume type", &link["volume_type"], &Release::Delete);
    Relations { provides: vec![claims::volume_type_settings()], ..claims::holding(claim) }
}

struct Encryption;

#[async_trait]
impl Link for Encryption {
    const SERVICE: Service = Service::Volume;
    const IS_SENT_WHOLE: bool = true;
    /// As in Heat, it is known by the id of its volume type.
    const KEY: &[&str] = &["volume_type"];

    fn taken(&self, link: &Value) -> Option<String> {
        Some(format!("volume type {} is already encrypted", link["volume_type"].str()))
    }

    /// A type with no encryption answers with an empty map.
    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let reply = request(session, Method::GET, link, None).optional().await?;
        let Some(reply) = reply else { return Ok(None) };
        let item = reply.json()?;
        if item == json!({}) {
            return Ok(None);
        }
        reply.field("provider")?;
        Ok(Some(item))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        request(work.session, Method::POST, link, None).body(body(link)).send().await?;
        Ok(())
    }

    /// Remaking it would leave a moment in which new volumes are not encrypted.
    async fn amend(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Json>> {
        let request = request(work.session, Method::PUT, link, Some("provider"));
        request.body(body(link)).send().await?;
        Ok(Some(Json::Null))
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        request(work.session, Method::DELETE, link, Some("provider")).optional().await?;
        Ok(())
    }

    fn differences(&self, work: &Work<'_>, item: &Json) -> Map {
        let held = SETTINGS.into_iter().filter_map(|name| Some((name, item.get(name)?)));
        let differing = held.filter(|(name, held)| {
            let wanted = &work.properties()[*name];
            !wanted.is_null() && wanted.to_json() != **held
        });
        differing.map(|(name, held)| (name.into(), held.into())).collect()
    }
}

fn request(session: &Session, method: Method, link: &Value, below: Option<&str>) -> Request {
    let path = ["types", link["volume_type"].str(), "encryption"];
    session.request(method, Service::Volume, path.into_iter().chain(below))
}

fn body(link: &Value) -> Json {
    json!({"encryption": Json::from_iter(SETTINGS.map(|name| (name, link[name].to_json())))})
}
