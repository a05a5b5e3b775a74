//! Glance's types.

mod image;
mod import;

use crate::cloud::Definition;

pub(crate) use import::awaits_data;

pub(crate) const TYPES: &[&Definition] = &[&image::WEB_IMAGE, &image::OLD_IMAGE];
