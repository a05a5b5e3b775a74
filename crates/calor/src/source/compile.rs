//! The one place that knows which front end reads a source.

use std::sync::Arc;

use anyhow::Result;
use calor_hot::Purpose;
use calor_model::{Diagnostic, Program, Span};
use calor_source::{File, Reader, Source};

/// Compiles the text that the engine stores.
#[derive(Default)]
pub(crate) struct Compiler {
    /// A source just read, which still knows its files' names and where its values were written.
    fresh: Option<(Arc<str>, Source)>,
}

impl Compiler {
    pub(crate) fn source(&self) -> Option<&Source> {
        self.fresh.as_ref().map(|(_, source)| source)
    }

    /// Also gives the source's text, for the engine.
    pub(crate) fn with(source: Source) -> Result<(Self, Arc<str>)> {
        let text: Arc<str> = serde_json::to_string(&source)?.into();
        Ok((Self { fresh: Some((text.clone(), source)) }, text))
    }
}

impl calor_engine::Compiler for Compiler {
    fn compile(&self, text: &str) -> Result<Program, String> {
        Ok(match &self.fresh {
            Some((known, source)) if **known == *text => compile(source, Purpose::Deploy),
            _ => compile(
                &Source::from_stored(text).map_err(|error| error.to_string())?,
                Purpose::Deploy,
            ),
        })
    }
}

pub(crate) fn compile_stored(text: &str) -> Result<Program, String> {
    calor_engine::Compiler::compile(&Compiler::default(), text)
}

/// A parameter with no value is unknown, not a mistake.
pub(crate) fn for_validation(source: &Source) -> Program {
    compile(source, Purpose::Validate)
}

pub(crate) fn is_template(file: &File) -> bool {
    calor_hot::is_template(file) || calor_cloudify::is_blueprint(file)
}

pub(crate) fn is_blueprint(source: &Source) -> bool {
    source.file(&source.template).is_some_and(calor_cloudify::is_blueprint)
}

/// Adds every file that the source's files name.
pub(crate) fn gather(source: &mut Source, reader: &dyn Reader) {
    if is_blueprint(source) {
        calor_cloudify::gather(source, reader);
    } else {
        calor_hot::gather(source, reader);
    }
}

fn compile(source: &Source, purpose: Purpose) -> Program {
    if is_blueprint(source) {
        return calor_cloudify::compile(source, purpose);
    }
    let mut program = calor_hot::compile(source, purpose);
    if !source.secrets.is_empty() {
        let error = Diagnostic::error(&Span::default(), "only a blueprint takes secrets");
        let hint = "give a `hidden` parameter with `--parameter` or `-i`".to_owned();
        program.diagnostics.push(error.with_hint(hint));
    }
    program
}
