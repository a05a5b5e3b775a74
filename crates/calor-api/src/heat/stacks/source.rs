//! What a stack is made from: its template, environment and files.

use std::collections::HashSet;
use std::sync::LazyLock;

use axum::response::Response;
use calor_engine::{Amendment, amendment_of};
use calor_hot::describe::{self, SecretKeys, part};
use calor_model::{Map, Name, Value};
use calor_resources::Resources;
use calor_source::{File, Source};

use crate::error::Result;
use crate::heat::call::Call;
use crate::heat::wire::{known, ok, or_empty};
use crate::service::{Access, Contents, Stack};

pub(crate) async fn template(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let mut template = own_template(&call, &stack).await?;
    if call.caller.access == Access::Reader {
        let mut keys = secret_keys_of(&call.service.source(&stack.top).await?);
        keys.add_templates(&amended_template(&stack).into());
        template = keys.mark(&template);
    }
    // A file is shown as its author sent it. A group's template is made up, from values.
    let is_file = stack.module.as_ref().is_none_or(|module| module.implementation.is_empty());
    ok(if is_file { call.caller.shown(&template) } else { template.masked() }.revealed())
}

pub(crate) async fn environment(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let mut environment = environment_of(&call.service.source(&stack.top).await?);
    if stack.module.is_some() {
        environment = environment.with("parameters", given_parameters(&stack));
    }
    ok(environment.masked().with("encrypted_param_names", Value::from(Vec::new())).revealed())
}

pub(crate) async fn files(call: Call) -> Result<Response> {
    let source = call.service.source(&call.stack().await?.top).await?;
    let mut files = files_of(&source).entries().clone();
    if call.caller.access == Access::Reader {
        let withheld = files_with_secrets(&source);
        files.retain(|key, _| !withheld.contains(&**key));
    }
    ok(Value::from(files).revealed())
}

/// The keys of the environments, the templates that spell out a secret, and the files that are one.
fn files_with_secrets(source: &Source) -> HashSet<String> {
    let secret_keys = secret_keys_of(source);
    let mut found: HashSet<_> = source.environments.iter().cloned().collect();
    for (key, _) in source.files() {
        let template = template_of(source, key);
        let read = secret_keys.files_read_by(&template);
        found.extend(read.iter().map(|name| source.resolve(key, name)));
        found.extend(secret_keys.mark(&template).holds_secret().then(|| key.to_owned()));
    }
    found
}

fn secret_keys_of(source: &Source) -> SecretKeys {
    secret_keys_in(&Value::list(source.files().map(|(_, file)| file.text().clone())))
}

/// The keys that take a secret in any type, or in any template that is somewhere in `templates`.
pub(crate) fn secret_keys_in(templates: &Value) -> SecretKeys {
    static OF_TYPES: LazyLock<SecretKeys> = LazyLock::new(|| {
        let mut keys = SecretKeys::default();
        Resources::offline().list().for_each(|listing| keys.add_type(&listing.schema));
        keys
    });
    let mut keys = OF_TYPES.clone();
    keys.add_templates(templates);
    keys
}

/// Null if the source has no such template. The defaults of hidden parameters are secret in it.
pub(crate) fn template_of(source: &Source, key: &str) -> Value {
    source.file(key).map(parsed).unwrap_or_default()
}

fn parsed(file: &File) -> Value {
    file.template().map(|document| describe::marked_template(&document.root)).unwrap_or_default()
}

/// The text of the template that a nested stack was given by itself.
pub(super) fn amended_template(stack: &Stack) -> Option<Name> {
    match amendment_of(stack.module.as_ref()?).ok()?? {
        Amendment::Nested { template, .. } => template,
        Amendment::Members(_) => None,
    }
}

/// A group's is made up of its members. `contents` has the outline of the stack.
pub(super) fn template_in(source: &Source, contents: &Contents, stack: &Stack) -> Value {
    let Some(address) = stack.address() else { return template_of(source, &source.template) };
    if let Some(text) = amended_template(stack) {
        return parsed(&File::new(Source::REQUEST_TEMPLATE, text));
    }
    if let Some(key) = contents.outline_of(address).and_then(|module| module.template.as_ref()) {
        return template_of(source, key);
    }
    let members = contents.outlined(Some(address)).iter().map(|member| {
        let written =
            [("type", member.type_name.clone().into()), ("properties", known(&member.properties))];
        (member.name.clone(), Value::map(written))
    });
    Value::map([("heat_template_version", "2015-04-30".into()), ("resources", Value::map(members))])
}

/// Hidden parameters are secret in it.
pub(crate) fn environment_of(source: &Source) -> Value {
    let environment = describe::environment(source);
    // Heat registers each template that the top one names by its file.
    let mut registry: Map = environment["resource_registry"].entries().clone();
    for resource in part(&template_of(source, &source.template), "resources").children() {
        if let Some(key) = part(resource, "type").as_str().filter(|key| source.file(key).is_some())
        {
            registry.entry(key.into()).or_insert_with(|| key.into());
        }
    }
    environment.with("resource_registry", registry).with("event_sinks", Value::from(Vec::new()))
}

pub(super) fn files_of(source: &Source) -> Value {
    let is_own = |key: &str| {
        key == source.template
            || key == Source::REQUEST_ENVIRONMENT
            || key.starts_with(calor_hot::global::FOLDER)
    };
    let files = source.files().filter(|(key, _)| !is_own(key));
    Value::map(files.map(|(key, file)| (key, file.text().clone())))
}

pub(super) fn given_parameters(stack: &Stack) -> Value {
    match &stack.module {
        None => stack.top.parameters.clone(),
        Some(module) if module.implementation.is_empty() => or_empty(&module.properties),
        Some(_) => Value::empty_map(),
    }
}

pub(super) async fn own_template(call: &Call, stack: &Stack) -> Result<Value> {
    let mut contents = Contents::default();
    if stack.module.is_some() {
        contents.expect(call.service.outline(&stack.top, None).await?.resources);
    }
    let template = template_in(&call.service.source(&stack.top).await?, &contents, stack);
    if !stack.module.as_deref().is_some_and(calor_resources::scaling::is_group) {
        return Ok(template);
    }
    let members = template["resources"].entries().iter();
    let members = members.map(|(name, member)| (stack.name_of(name), member.clone()));
    Ok(template.with("resources", Value::map(members)))
}
