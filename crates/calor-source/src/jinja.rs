//! Renders a file as a Jinja template, within limits.

use std::io;

use calor_model::Value;
use minijinja::{Environment, ErrorKind};

use crate::{ReadError, limits};

/// It looks through the secret mark. The error says why the text cannot be rendered.
pub fn render_jinja(text: &str, variables: &Value) -> Result<String, String> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(limits::JINJA_STEPS));
    let mut output = Output(Vec::new());
    let rendered = environment.template_from_str(text).and_then(|template| {
        template.render_captured_to(variables.revealed(), &mut output).map(drop)
    });
    rendered.map_err(|error| match error.kind() {
        ErrorKind::OutOfFuel => {
            format!("it takes more than the limit of {} steps", limits::JINJA_STEPS)
        }
        ErrorKind::WriteFailure => ReadError::TooLarge.to_string(),
        _ => error.to_string(),
    })?;
    String::from_utf8(output.0).map_err(|error| error.to_string())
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

#[cfg(test)]
mod tests {
    use calor_model::Value;

    #[test]
    fn rendering_stops_at_its_limits() {
        let variables = Value::map([("name", Value::from("<web>").into_secret())]);
        let render = |text| super::render_jinja(text, &variables);
        assert_eq!(render("host {{ name }}").unwrap(), "host <web>");
        for (text, cause) in [
            (
                "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
                "steps",
            ),
            ("{% for a in range(99) %}{{ name * 1000000 }}{% endfor %}", "MiB"),
            ("{% for", "syntax error"),
            ("{% include 'Cargo.toml' %}", "not found"),
        ] {
            let error = render(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
