//! Glance's types.

mod image;
mod import;

use calor_openstack::Session;
use calor_openstack::collections::IMAGES;
use serde_json::Value as Json;

use crate::cloud::{Definition, Outcome};

pub(crate) use import::awaits_data;

pub(crate) const TYPES: &[&Definition] = &[&image::WEB_IMAGE, &image::OLD_IMAGE];

pub(crate) async fn images_named(session: &Session, name: &str) -> Outcome<Vec<Json>> {
    // Glance reads what comes before a colon as an operator.
    let filter = if name.contains(':') { format!("eq:{name}") } else { name.to_owned() };
    let mut images = session.list(&IMAGES, &[("name", &filter)]).await?;
    images.retain(|image| image["name"] == name);
    Ok(images)
}
