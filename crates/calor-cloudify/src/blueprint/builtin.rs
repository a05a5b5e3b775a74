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

/// Whether the import asks for an OpenStack plug-in from before 2.6, whose properties had no types.
pub(super) fn is_untyped(import: &str) -> bool {
    let release = |part: &str| {
        let mut numbers = part.trim().trim_start_matches("plugin?version=").split('.');
        Some((numbers.next()?.parse::<u32>().ok()?, numbers.next()?.parse::<u32>().ok()?))
    };
    recognise(import) == Some("openstack")
        && import.split(['/', '-']).find_map(release).is_some_and(|release| release < (2, 6))
}

/// Whether it is written in the definition of the OpenStack plug-in's versions 1 and 2.
pub(super) fn is_of_openstack_2(span: &Span) -> bool {
    span.file().is_some_and(|file| file.name().strip_prefix(PREFIX) == Some("openstack-2.yaml"))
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
    let parts: Vec<_> = url.trim_start_matches("www.").split('?').next()?.split('/').collect();
    let (file, folders) = parts.split_last()?;
    // Releases since 6.4 have a file for each version of the language.
    let stem = file.strip_suffix(".yaml")?.trim_start_matches("v2_").split("_1_").next()?;
    let name = match folders {
        ["getcloudify.org" | "cloudify.co", "spec", name, _] => {
            name.trim_start_matches("cloudify-").strip_suffix("-plugin").unwrap_or(name)
        }
        ["repository.cloudifysource.org", "cloudify", "wagons", name, ..] => package(name)?,
        ["github.com" | "raw.githubusercontent.com", owner, repository, ..]
            if ["cloudify-cosmo", "cloudify-incubator"].contains(owner) =>
        {
            match *repository {
                "cloudify-manager" if folders.ends_with(&[BASE, "types"]) => BASE,
                _ => package(repository)?,
            }
        }
        _ => return None,
    };
    matches!((name == BASE, stem), (true, "types") | (false, "plugin" | "compat")).then_some(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn imports_are_known_by_their_usual_addresses() {
        let raw = "https://raw.githubusercontent.com/cloudify-cosmo/cloudify";
        for (import, name, is_untyped) in [
            (format!("{raw}-manager/4.1/resources/rest-service/cloudify/types/types.yaml"), Some("cloudify"), false),
            (format!("{raw}-manager/4.1/other/types.yaml"), None, false),
            (format!("{raw}-openstack-plugin/1.4/plugin.yaml?raw=true"), Some("openstack"), true),
            (format!("{raw}-fabric-plugin/master/plugin_1_4.yaml"), Some("fabric"), false),
            ("http://repository.cloudifysource.org/cloudify/wagons/cloudify-utilities-plugin/1.9.8/plugin.yaml".into(), Some("utilities"), false),
            ("http://www.getcloudify.org/spec/openstack-plugin/2.14.7/plugin.yaml".into(), Some("openstack"), false),
            ("plugin:cloudify-openstack-plugin?version=2.0.1".into(), Some("openstack"), true),
            ("plugin:cloudify-openstack-plugin?version= >=2.0".into(), Some("openstack"), false),
            ("https://example.org/spec/cloudify/4.1/types.yaml".into(), None, false),
        ] {
            assert_eq!((super::recognise(&import), super::is_untyped(&import)), (name, is_untyped), "{import}");
        }
    }
}
