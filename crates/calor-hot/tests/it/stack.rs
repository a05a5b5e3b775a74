//! Compiles files held in memory, and evaluates the top template with no engine.

use calor_hot::{Purpose, compile, gather};
use calor_model::schema::{PropertySchema, TypeSchema, ValueType};
use calor_model::{
    Diagnostic, EvalError, Link, Linker, Program, Scope, Span, StackIdentity, Unknown, Value,
};
use calor_source::{File, Given, ReadError, Reader, Source};

pub(crate) const HEADER: &str = "heat_template_version: wallaby\n";

pub(crate) struct Stack(pub Program);

/// The first file is the template, and those named `env*` are environments.
pub(crate) fn source(files: &[(&str, &str)], typed: &[(&str, &str)]) -> Source {
    let mut source = Source::new(files[0].0, File::new(files[0].0, files[0].1));
    for (name, text) in files.iter().filter(|(name, _)| name.starts_with("env")) {
        source.insert(*name, File::new(*name, *text));
        source.environments.push((*name).to_owned());
    }
    source
        .parameters
        .extend(typed.iter().map(|(name, text)| ((*name).into(), Given::typed(*text))));
    gather(&mut source, &Memory(files));
    source
}

/// A YAML text's value.
pub(crate) fn yaml(text: &str) -> Value {
    File::new("value", text).document().unwrap().root.value().clone()
}

/// Links among two built-in types: `Test::Empty`, and `Test::Sized`, which needs a `size`.
pub(crate) fn link(
    linker: &dyn Linker,
    resource: &str,
    type_name: &str,
) -> Result<Link, Box<Diagnostic>> {
    linker.link(resource, type_name, &Span::default(), &|name| {
        let size =
            PropertySchema { value_type: ValueType::Integer, required: true, ..Default::default() };
        let properties = match name {
            "Test::Empty" | "OS::Neutron::Net" => [].into(),
            "Test::Sized" => [("size".into(), size)].into(),
            _ => return None,
        };
        Some(Box::new(Schema(TypeSchema { properties, ..TypeSchema::default() })))
    })
}

impl Stack {
    pub(crate) fn new(template: &str) -> Self {
        Self::of(&[("main.yaml", template)], &[])
    }

    pub(crate) fn of(files: &[(&str, &str)], typed: &[(&str, &str)]) -> Self {
        Self(compile(&source(files, typed), Purpose::Deploy))
    }

    /// A stack whose output `it` is `expression`. It has the hidden parameter `password`.
    pub(crate) fn giving(version: &str, expression: &str) -> Self {
        Self::new(&format!(
            "heat_template_version: {version}
parameters:
  password: {{type: string, hidden: true, default: hunter2}}
  ports: {{type: json, default: {{web: [80, 443]}}}}
outputs:
  it:
    value: {expression}"
        ))
    }

    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.diagnostics.iter().chain(&self.0.root.diagnostics)
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        self.diagnostics().filter(|found| found.is_error()).map(ToString::to_string).collect()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.diagnostics().filter(|found| !found.is_error()).map(ToString::to_string).collect()
    }

    /// The output `it`, unless compiling found an error.
    pub(crate) fn output(&self) -> Result<Value, EvalError> {
        match self.diagnostics().find(|found| found.is_error()) {
            Some(error) => Err(EvalError::from(error.clone()).refusing_stack()),
            None => self.0.root.outputs["it"].value.evaluate(self),
        }
    }
}

/// Every resource is yet to be made.
impl Scope for Stack {
    fn parameter(&self, name: &str) -> Option<Value> {
        self.0.parameters.get(name).cloned()
    }

    fn condition(&self, name: &str) -> Result<Value, EvalError> {
        self.0
            .root
            .conditions
            .get(name)
            .ok_or_else(|| EvalError::new("no such condition"))?
            .evaluate(self)
    }

    fn reference(&self, resource: &str) -> Result<Value, EvalError> {
        Ok(Unknown::IdOf(resource.into()).into())
    }

    fn attribute(&self, resource: &str, _: &str, _: &[Value]) -> Result<Value, EvalError> {
        self.attributes(resource)
    }

    fn attributes(&self, resource: &str) -> Result<Value, EvalError> {
        Ok(Unknown::From(resource.into()).into())
    }

    fn facade(&self) -> Option<Value> {
        None
    }

    fn stack(&self) -> StackIdentity {
        StackIdentity {
            name: "shop".into(),
            id: "1234".into(),
            project_id: "team".into(),
            region: "north".into(),
        }
    }

    fn warn(&self, _: Diagnostic) {}
}

struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Reader for Memory<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        match self.0.iter().find(|(name, _)| *name == key) {
            Some((name, text)) => Ok(File::new(*name, *text)),
            None if key.starts_with("https:") => Err(ReadError::NotFetched),
            None => Err(ReadError::NotFound { name: key.into(), similar: None }),
        }
    }
}

struct Schema(TypeSchema);

impl AsRef<TypeSchema> for Schema {
    fn as_ref(&self) -> &TypeSchema {
        &self.0
    }
}
