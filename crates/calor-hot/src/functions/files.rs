//! `get_file`.

use calor_model::{Diagnostic, Expr, Value};
use calor_source::{File, Origin};

use super::marks::unknown_among;
use super::{Mistake, Site};
use crate::gather::sent_text;
use crate::report::quoted;

pub(super) fn get_file(site: &Site) -> Result<Expr, Mistake> {
    let source = site.context.source.clone();
    let written = site.arguments.constant().and_then(Value::as_str);
    if let Some(key) = written.map(|name| source.resolve(site.file, name)) {
        if let Some(file) = source.file(&key) {
            warn_of_windows_script(site, file);
            return Ok(Expr::literal(site.span.clone(), sent_text(file, source.origin)));
        }
        if source.unread().contains_key(&key) {
            return Ok(Expr::literal(site.span.clone(), Value::unknown()));
        }
    }
    site.call([site.arguments.clone()], move |call, [name]| {
        if let Some(unknown) = unknown_among([&name]) {
            return Ok(unknown);
        }
        let key = call.text(&name, "a file's name")?;
        let (file, hint) = match source.origin {
            Origin::Request => (source.file(key), "add it to the request's `files`"),
            Origin::CommandLine => (
                None,
                "write the path out, since files are read before any function runs; \
                 `--parameter-file` passes in a file of the user's choice",
            ),
        };
        let missing =
            || call.error(format!("has no file {}", quoted(key, &name))).with_hint(hint.to_owned());
        file.map(|file| file.text().clone().into()).ok_or_else(missing)
    })
}

fn warn_of_windows_script(site: &Site, file: &File) {
    let first_line = file.text().split('\n').next().unwrap_or_default();
    if first_line.starts_with("#!/") && first_line.ends_with('\r') {
        let message =
            format!("`{}` has Windows line endings, which break its `#!` line", file.name());
        let hint = "save it with LF line endings".to_owned();
        site.warn(Diagnostic::warning(site.arguments.span(), message).with_hint(hint));
    }
}
