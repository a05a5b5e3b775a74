//! What differs between two revisions of a stack. Secrets keep their marks, or are scrubbed.

use std::collections::BTreeSet;

use calor_engine::{Engine, Secrets, StackRecord};
use calor_hot::describe;
use calor_model::{Map, Value};
use calor_source::Source;

use crate::Result;
use crate::launch::language::{compile, source_at};

/// A parameter, a part of the environment or a file. It is null in a revision that lacks it.
pub(crate) struct Difference {
    pub kind: &'static str,
    pub name: String,
    pub values: [Value; 2],
}

/// Parameters first, and files last.
pub(crate) async fn differences(
    engine: &Engine,
    stack: &StackRecord,
    [from, to]: [u32; 2],
) -> Result<Vec<Difference>> {
    let sources = [source_at(engine, stack, from).await?, source_at(engine, stack, to).await?];
    let programs = sources.each_ref().map(compile);
    let parameters = programs.each_ref().map(|program| Value::from(program.parameters.clone()));
    let environments = sources.each_ref().map(describe::environment);
    let given = programs.iter().flat_map(|program| &program.secrets);
    let secrets =
        Secrets::of(given.chain(&parameters).chain(&environments).chain([&stack.parameters]));

    let mut found = Vec::new();
    let mut compare = |kind, [old, new]: [Value; 2]| {
        let names: BTreeSet<_> = old.entries().keys().chain(new.entries().keys()).collect();
        for name in names {
            let mut values = [&old, &new].map(|map| map[&**name].clone());
            // What any revision hides is hidden in each.
            let is_hidden = values.iter().any(Value::is_secret)
                || (kind == "parameter" && stack.parameters[&**name].is_secret());
            if is_hidden {
                values = values.map(|it| if it.is_null() { it } else { it.into_secret() });
            }
            if values[0] != values[1] {
                found.push(Difference { kind, name: name.to_string(), values });
            }
        }
    };
    compare("parameter", parameters.clone());
    for section in ["parameter_defaults", "resource_registry"] {
        compare(section, environments.each_ref().map(|it| it[section].clone()));
    }
    compare("size", sources.each_ref().map(sizes));
    compare("file", files(&sources, &secrets));
    Ok(found)
}

fn sizes(source: &Source) -> Value {
    let sizes = source.sizes.iter();
    Value::map(sizes.map(|(name, size)| (name.clone(), Value::from(size.members.len() as i64))))
}

/// An environment's text has values that only a template can tell to be secret, so it is left out.
/// A template with hidden defaults is compared as a value, in which those can be marked.
fn files(sources: &[Source; 2], secrets: &Secrets) -> [Value; 2] {
    let mut maps = [Map::new(), Map::new()];
    let keys: BTreeSet<_> = sources.iter().flat_map(Source::files).map(|(key, _)| key).collect();
    let is_environment =
        |key: &str| sources.iter().flat_map(|it| &it.environments).any(|it| it == key);
    for key in keys.into_iter().filter(|key| !is_environment(key)) {
        let files = sources.each_ref().map(|source| source.file(key));
        if files[0] == files[1] {
            continue;
        }
        let marked = files.map(|file| {
            let template = file.filter(|file| calor_hot::is_template(file))?.template().ok()?;
            Some(describe::marked_template(&template.root))
        });
        let hides = marked.iter().flatten().any(Value::holds_secret);
        for ((map, file), marked) in maps.iter_mut().zip(files).zip(marked) {
            let text = || file.map(|file| Value::from(secrets.scrub(file.text())));
            map.extend(marked.filter(|_| hides).or_else(text).map(|value| (key.into(), value)));
        }
    }
    maps.map(Value::from)
}
