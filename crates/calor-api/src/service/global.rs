//! What an operator adds to every stack. It is copied into the stack's source, so a revision means
//! the same in every replica and after every restart.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use calor_hot::describe::{is_template_name, overlay_registry};
use calor_hot::global::{ENVIRONMENT, FOLDER, PROPERTY_DEFAULTS};
use calor_model::{Value, python};
use calor_source::{File, Origin, Source};
use serde::Deserialize;

use super::Settings;

/// Heat reads a template that is named so from its `template_dir`, wherever that is.
const HEATS_TEMPLATES: &str = "/etc/heat/templates";

/// The merged registry, and the templates that it names, by key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Folders")]
pub struct GlobalEnvironment(BTreeMap<String, String>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Folders {
    environments: PathBuf,
    templates: Option<PathBuf>,
}

/// By type, and then by property.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, BTreeMap<String, serde_json::Value>>")]
pub struct PropertyDefaults(Option<String>);

impl Settings {
    /// `earlier` is the source of the stack that is updated. That keeps the defaults that it was
    /// made with, as others could replace its servers.
    pub(crate) fn add_globals(&self, source: &mut Source, earlier: Option<&Source>) {
        if source.origin != Origin::Request {
            return;
        }
        let defaults = match earlier {
            Some(earlier) => earlier.file(PROPERTY_DEFAULTS).map(|file| &**file.text()),
            None => self.property_defaults.0.as_deref(),
        };
        let files = self.global_environment.0.iter().map(|(key, text)| (&**key, &**text));
        for (key, text) in files.chain(defaults.map(|text| (PROPERTY_DEFAULTS, text))) {
            source.insert(key, File::new(key, text));
        }
    }
}

impl TryFrom<Folders> for GlobalEnvironment {
    type Error = String;

    fn try_from(Folders { environments, templates }: Folders) -> Result<Self, String> {
        let listed = fs_err::read_dir(&environments).map_err(|error| error.to_string())?;
        let paths = listed.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
        let mut paths = paths.map_err(|error| error.to_string())?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "yaml" || it == "yml"));
        paths.sort();
        let mut registry = Value::empty_map();
        for path in &paths {
            registry = overlay_registry(&registry, &registry_in(path)?);
        }
        let (mut files, mut mappings) = (BTreeMap::new(), Vec::new());
        for (name, target) in registry.entries() {
            let not_text = || format!("`{name}` must be mapped to a type or a template");
            let mut target = target.as_str().ok_or_else(not_text)?.to_owned();
            if is_template_name(&target) {
                let (key, text) = template(templates.as_deref(), &target)?;
                files.insert(key.clone(), text);
                target = key;
            }
            mappings.push((name.clone(), target));
        }
        let environment = Value::map([("resource_registry", Value::map(mappings))]);
        files.insert(ENVIRONMENT.to_owned(), python::dumps(&environment));
        Ok(Self(files))
    }
}

fn registry_in(path: &Path) -> Result<Value, String> {
    let file = read(path)?;
    let root = &file.document().map_err(ToString::to_string)?.root;
    let is_other = |entry: &&calor_source::Entry| {
        &*entry.key != "resource_registry" && python::truthy(entry.value.value())
    };
    if let Some(entry) = root.entries().iter().find(is_other) {
        let (place, key) = (entry.key_span.location().unwrap_or_default(), &entry.key);
        return Err(format!(
            "{place}: a global environment has only a `resource_registry`, not `{key}`"
        ));
    }
    let registry = &root.value()["resource_registry"];
    let is_map = |value: &Value| value.is_null() || value.as_map().is_some();
    match is_map(root.value()) && is_map(registry) {
        true => Ok(registry.clone()),
        false => Err(format!("{}: expected a map under `resource_registry`", path.display())),
    }
}

/// Its key and its text.
fn template(folder: Option<&Path>, name: &str) -> Result<(String, String), String> {
    let folder =
        folder.ok_or_else(|| format!("`{name}` is a template, so `templates` must be set"))?;
    let path = Path::new(name.strip_prefix("file://").unwrap_or(name));
    let inside = path.strip_prefix(folder).or(path.strip_prefix(HEATS_TEMPLATES)).unwrap_or(path);
    if inside.is_absolute() || inside.to_string_lossy().contains(':') {
        return Err(format!("`{name}` is not in `{}`", folder.display()));
    }
    let file = read(&folder.join(inside))?;
    file.template().map_err(ToString::to_string)?;
    Ok((format!("{FOLDER}{}", inside.display()), file.text().to_string()))
}

fn read(path: &Path) -> Result<File, String> {
    let text = fs_err::read_to_string(path).map_err(|error| error.to_string())?;
    Ok(File::new(path.to_string_lossy(), text))
}

impl TryFrom<BTreeMap<String, BTreeMap<String, serde_json::Value>>> for PropertyDefaults {
    type Error = String;

    fn try_from(
        all: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
    ) -> Result<Self, String> {
        for (type_name, defaults) in &all {
            let schema = calor_resources::schema(type_name);
            let schema =
                schema.ok_or_else(|| format!("there is no resource type `{type_name}`"))?;
            let given = Value::map(
                defaults.iter().map(|(name, value)| (name.as_str(), Value::from(value))),
            );
            // That others are missing is no fault of these.
            let is_about_one = |problem: &calor_model::Problem| matches!(problem.path.first(), Some(calor_model::Step::Key(key)) if given.get(key).is_some());
            if let Some(problem) = schema.check(&given).problems.into_iter().find(is_about_one) {
                return Err(format!("for `{type_name}`: {}", problem.message));
            }
        }
        Ok(Self((!all.is_empty()).then(|| serde_json::json!(all).to_string())))
    }
}
