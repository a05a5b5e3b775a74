//! Blueprints held in memory, compiled with no engine.

#![expect(clippy::unwrap_used, reason = "a helper's failure is the test's")]

mod language;
mod layout;

use calor_cloudify::{Purpose, compile, gather};
use calor_model::{Program, Value};
use calor_source::{File, ReadError, Reader, Source};

const HEADER: &str = "tosca_definitions_version: cloudify_dsl_1_4
imports: [cloudify/types/types.yaml, plugin:cloudify-openstack-plugin, plugin:cloudify-utilities-plugin]
node_types:
  Box: {derived_from: cloudify.nodes.Root, properties: {size: {default: 1}, label: {required: false}}}
";

struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Reader for Memory<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        let found = self.0.iter().find(|(name, _)| *name == key);
        let missing = || ReadError::NotFound { name: key.to_owned(), similar: None };
        found.map(|(name, text)| File::new(*name, *text)).ok_or_else(missing)
    }
}

/// A text with no version of its own follows [`HEADER`], so its first line is line 5.
fn source(text: &str, files: &[(&str, &str)], inputs: &str) -> Source {
    let text = if text.starts_with("tosca") { text.to_owned() } else { format!("{HEADER}{text}") };
    let mut source = Source::new("main.yaml", File::new("main.yaml", text));
    source
        .parameters
        .extend(yaml(inputs).entries().iter().map(|(key, it)| (key.clone(), it.clone().into())));
    source.secrets.insert("login".into(), Value::from(r#"{"pin": 1234}"#).into());
    gather(&mut source, &Memory(files));
    source
}

fn deploy(text: &str, files: &[(&str, &str)], inputs: &str) -> Program {
    compile(&source(text, files, inputs), Purpose::Deploy)
}

fn errors(program: &Program) -> Vec<String> {
    program.diagnostics.iter().filter(|it| it.is_error()).map(ToString::to_string).collect()
}

fn yaml(text: &str) -> Value {
    File::new("value", text).document().unwrap().root.value().clone()
}
