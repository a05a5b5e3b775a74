//! Glance's types.

mod image;
mod import;

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] = &[&image::WEB_IMAGE, &image::OLD_IMAGE];
