//! Renders a file as a Jinja template, as Python's Jinja does and within limits.

mod builtins;
mod rewrite;
mod values;

use std::io;

use calor_model::Value;
use minijinja::{Environment, Error, ErrorKind};

use crate::{ReadError, limits};

/// It looks through the secret mark. A key that ends in `()` is a method which gives its value.
/// The error says why the text cannot be rendered.
pub fn render_jinja(text: &str, variables: &Value) -> Result<String, String> {
    let (text, mut environment) = (rewrite::for_minijinja(text), Environment::new());
    environment.set_fuel(Some(limits::JINJA_STEPS));
    builtins::add_to(&mut environment);
    let mut output = Output(Vec::new());
    let rendered = environment.template_from_str(&text).and_then(|template| {
        template.render_captured_to(values::to_jinja(variables), &mut output).map(drop)
    });
    rendered.map_err(|error| match (error.kind(), error.line()) {
        (ErrorKind::OutOfFuel, _) => {
            format!("it takes more than the limit of {} steps", limits::JINJA_STEPS)
        }
        (ErrorKind::WriteFailure, _) => ReadError::TooLarge.to_string(),
        (_, Some(line)) => format!("line {line}: {}", cause(&error)),
        (_, None) => cause(&error),
    })?;
    String::from_utf8(output.0).map_err(|error| error.to_string())
}

/// Finds a mistake in a template's syntax, and gives its line and what it is.
pub fn check_jinja(text: &str) -> Result<(), (usize, String)> {
    let environment = Environment::new();
    let parsed = environment.template_from_str(text).map(drop);
    parsed.map_err(|error| (error.line().unwrap_or(1), cause(&error)))
}

fn cause(error: &Error) -> String {
    error.detail().map_or(error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()))
}

/// Takes no more than a file may hold.
struct Output(Vec<u8>);

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
