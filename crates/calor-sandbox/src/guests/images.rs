//! Which of Glance's images have a disk to boot.

use serde_json::{Value, json};

use crate::cloud::Context;
use crate::glance::IMAGE;
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};
use crate::{Account, collection, keystone};

/// The key of an image's disk among [`calor_guests::Images`].
pub(crate) const DISK: &str = "_disk";
/// Set in an image that was made for its disk, and goes with it.
const ADDED: &str = "_added";

/// An image that guests can boot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageDisk {
    pub id: String,
    pub name: String,
    pub key: String,
}

pub(crate) fn list(context: &Context) -> Vec<ImageDisk> {
    let describe = |image: &Value| {
        let [id, name, key] =
            [image.id(), image.text("name"), image.given(DISK)?].map(str::to_owned);
        Some(ImageDisk { id, name, key })
    };
    context.store.scan(&IMAGE, ..).filter_map(|image| describe(image)).collect()
}

/// Gives the images of this name or id a disk, or takes it away. They keep their ids, so no stack
/// sees a change. If there is none, a public one is made.
pub(crate) fn set(context: &mut Context, name: &str, key: Option<&str>) -> Outcome<()> {
    context.caller = keystone::caller_of(context, Account::Admin);
    let mut images = context.store.find(&IMAGE, "name", name);
    images.extend(context.store.get(&IMAGE, name));
    if images.is_empty() && key.is_some() {
        let image = json!({"name": name, "disk_format": "raw", "container_format": "bare", "visibility": "public"});
        let image = collection::create(context, &IMAGE, &image)?;
        context.amend(&IMAGE, image.id(), json!({"status": "active", "size": 0, ADDED: true}));
        images.push(image);
    }
    for image in images {
        match key.is_none() && image.flag(ADDED) {
            true => context.store.remove(&IMAGE, image.id()),
            false => context.amend(&IMAGE, image.id(), json!({DISK: key})),
        }
    }
    Ok(())
}

/// The key of the disk of an image that a server is to boot.
pub(crate) fn require_disk(context: &Context, id: &str) -> Outcome<String> {
    let image = context.store.get(&IMAGE, id).unwrap_or_default();
    let name = image.given("name").unwrap_or(id);
    let refusal =
        || Refusal::bad(format!("Image {name} has no disk in the sandbox, so it cannot boot."));
    require(image.given(DISK).is_some(), refusal).map(|()| image.text(DISK).to_owned())
}
