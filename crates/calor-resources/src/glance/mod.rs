//! Glance's types.

mod image;
mod import;

use calor_openstack::collections::IMAGES;
use calor_openstack::{Session, is_foreign};
use serde_json::Value as Json;

use crate::cloud::{Definition, Outcome};

pub(crate) use import::awaits_data;

pub(crate) const TYPES: &[&Definition] = &[&image::WEB_IMAGE, &image::OLD_IMAGE];

/// The project's own.
pub(crate) async fn images_named(session: &Session, name: &str) -> Outcome<Vec<Json>> {
    let filter = IMAGES.name_filter(name);
    let filters = Vec::from_iter(filter.as_deref().map(|filter| ("name", filter)));
    let mut images = session.list(&IMAGES, &filters).await?;
    let project = session.project_id().await?;
    images.retain(|image| image["name"] == name && !is_foreign(image, &project));
    Ok(images)
}
