//! The one place in the console that knows which front end reads a source.

use calor_engine::{Engine, StackRecord};
use calor_hot::Purpose;
use calor_model::Program;
use calor_source::{Reader, Source};

use crate::{ApiError, Result};

pub(crate) async fn source_at(engine: &Engine, stack: &StackRecord, number: u32) -> Result<Source> {
    let missing = || ApiError::bad(format!("stack `{}` has no revision {number}", stack.key.name));
    Ok(Source::from_stored(&engine.store.source(stack.id, number).await?.ok_or_else(missing)?)?)
}

pub(crate) fn is_blueprint(source: &Source) -> bool {
    source.file(&source.template).is_some_and(calor_cloudify::is_blueprint)
}

/// A parameter with no value is unknown, not a mistake.
pub(crate) fn compile(source: &Source) -> Program {
    match is_blueprint(source) {
        true => calor_cloudify::compile(source, Purpose::Validate),
        false => calor_hot::compile(source, Purpose::Validate),
    }
}

/// Adds every file that the source's files name.
pub(super) fn gather(source: &mut Source, reader: &dyn Reader) {
    match is_blueprint(source) {
        true => calor_cloudify::gather(source, reader),
        false => calor_hot::gather(source, reader),
    }
}
