//! The files that a blueprint names, and a note of those that the source lacks.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use calor_model::{Diagnostic, Map, Span, Value};
use calor_source::{File, Source};
use indexmap::IndexMap;

use crate::blueprint::builtin;

/// Ends the key of a file that is not text, and is held in base64.
pub(crate) const BINARY: &str = "?base64";

pub(crate) struct Files<'a> {
    pub source: &'a Source,
    /// By key, with where each was named.
    pub missing: RefCell<IndexMap<String, Span>>,
    /// A script may ask for any file beside the blueprint.
    pub needs_folder: Cell<bool>,
    mention_links: OnceCell<bool>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        let (missing, needs_folder, mention_links) = Default::default();
        Self { source, missing, needs_folder, mention_links }
    }

    pub(crate) fn get(&self, key: &str, span: &Span) -> Result<&'a File, Box<Diagnostic>> {
        self.source.file(key).ok_or_else(|| {
            self.missing.borrow_mut().insert(key.to_owned(), span.clone());
            match self.source.unread().get(key) {
                Some(unread) => {
                    Diagnostic::error(span, format!("cannot read `{key}`: {}", unread.error))
                        .with_hint(unread.error.hint())
                }
                None => Diagnostic::error(span, format!("`{key}` is not among the stack's files")),
            }
            .into()
        })
    }

    /// A script or other resource. Its path starts at the main file, whichever file names it.
    pub(crate) fn text(&self, path: &str, span: &Span) -> Result<Arc<str>, Box<Diagnostic>> {
        match builtin::script(path) {
            Some(text) => Ok(text.into()),
            None => Ok(self
                .get(&self.source.resolve(&self.source.template, path), span)?
                .text()
                .clone()),
        }
    }

    /// Whether a template or a helper script may ask `ctx` for an instance's relationships.
    pub(crate) fn mention_links(&self) -> bool {
        let mentions = |text: &str| {
            let after = |word| text.match_indices(word).filter_map(|(at, _)| text.get(..at));
            after("relationships")
                .any(|it| it.ends_with(['.', '\'', '"']) && !it.ends_with("cloudify."))
                || ["instance relationships", "ctx.capabilities", "ctx capabilities"]
                    .iter()
                    .any(|words| text.contains(words))
        };
        *self
            .mention_links
            .get_or_init(|| self.source.files().any(|(_, file)| mentions(file.text())))
    }

    /// Each file in the blueprint's folder, as `{text}` or `{base64}`, by its path.
    pub(crate) fn folder(&self) -> Value {
        let is_inside = |key: &str| !key.starts_with('/') && !key.starts_with("../");
        let inside = self.source.files().filter(|(key, _)| is_inside(key));
        let describe = |(key, file): (&str, &File)| {
            let (path, form) = key.strip_suffix(BINARY).map_or((key, "text"), |it| (it, "base64"));
            (path.into(), Value::map([(form, file.text().clone())]))
        };
        inside.map(describe).collect::<Map>().into()
    }
}
