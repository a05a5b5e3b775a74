//! The well-known imports, answered with no network. One definition stands for every release.

use std::sync::LazyLock;

use calor_model::Span;
use calor_source::File;

const PREFIX: &str = "<built-in>/";

macro_rules! definition {
    ($import:literal, $name:literal) => {{
        let text = include_str!(concat!("../../definitions/", $name, ".yaml"));
        ($import, File::new(format!("{PREFIX}{}.yaml", $name), text))
    }};
}

static DEFINITIONS: LazyLock<[(&str, File); 7]> = LazyLock::new(|| {
    [
        definition!("cloudify", "types"),
        definition!("openstack", "openstack-2"),
        definition!("openstack", "openstack-3"),
        definition!("utilities", "utilities"),
        definition!("fabric", "fabric"),
        definition!("script", "script"),
        definition!("diamond", "diamond"),
    ]
});

/// The name of the import that holds the base types.
pub(super) const BASE: &str = "cloudify";

/// The well-known definition that an import asks for, by name.
pub(super) fn recognise(import: &str) -> Option<&'static str> {
    let name = name_in(import)?;
    DEFINITIONS.iter().map(|(known, _)| *known).find(|known| *known == name)
}

pub(super) fn files(name: &str) -> impl Iterator<Item = &'static File> {
    DEFINITIONS.iter().filter(move |(known, _)| *known == name).map(|(_, file)| file)
}

pub(crate) fn holds(span: &Span) -> bool {
    span.file().is_some_and(|file| file.name().starts_with(PREFIX))
}

/// A script that the base types name.
pub(crate) fn script(path: &str) -> Option<&'static str> {
    Some(match path.strip_prefix("cloudify/fs/")? {
        "fdisk.sh" => include_str!("../../definitions/fs/fdisk.sh"),
        "mkfs.sh" => include_str!("../../definitions/fs/mkfs.sh"),
        "mount.sh" => include_str!("../../definitions/fs/mount.sh"),
        "unmount.sh" => include_str!("../../definitions/fs/unmount.sh"),
        _ => return None,
    })
}

fn name_in<'a>(import: &'a str) -> Option<&'a str> {
    let package = |name: &'a str| name.strip_prefix("cloudify-")?.strip_suffix("-plugin");
    if import == "cloudify/types/types.yaml" {
        return Some(BASE);
    }
    if let Some(plugin) = import.strip_prefix("plugin:") {
        return package(plugin.split('?').next()?.trim());
    }
    let url = import.strip_prefix("https://").or(import.strip_prefix("http://"))?;
    let is_plugin = |file: &str| file.ends_with("plugin.yaml") || file == "compat.yaml";
    match url.trim_start_matches("www.").split('/').collect::<Vec<_>>()[..] {
        ["getcloudify.org" | "cloudify.co", "spec", BASE, _, "types.yaml"] => Some(BASE),
        ["getcloudify.org" | "cloudify.co", "spec", name, _, file] if is_plugin(file) => {
            name.strip_suffix("-plugin")
        }
        [
            "github.com" | "raw.githubusercontent.com",
            "cloudify-cosmo" | "cloudify-incubator",
            name,
            ..,
            file,
        ] if is_plugin(file) => package(name),
        _ => None,
    }
}
