//! Compiles the templates that properties give, as text or by URL.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use calor_model::{Diagnostic, Inline, Module, Name, Span};
use calor_source::{File, Origin, Source};
use parking_lot::Mutex;

use crate::gather::{sent_text, template_root};
use crate::template::{self, Role, Stack};

/// What diagnostics call a template that is in no file.
const UNFILED: &str = "<inline template>";

type Compiled = Result<Arc<Module>, Box<Diagnostic>>;

#[derive(Default)]
pub(super) struct Inlined {
    /// By their text.
    compiled: Mutex<HashMap<Name, Compiled>>,
    /// The key of each template, by what `get_file` gives for it.
    keys: OnceLock<HashMap<Name, String>>,
}

impl Inlined {
    pub(super) fn module(
        &self,
        stack: &Stack,
        template: &Inline,
        span: &Span,
    ) -> Result<Option<Arc<Module>>, Box<Diagnostic>> {
        let source = &*stack.source;
        let (key, name) = match template {
            // Its file tells where its lines are, and what the paths in it start from.
            Inline::Text(text) => (self.keys.get_or_init(|| keys(source)).get(text).cloned(), text),
            Inline::Url(url) => (Some(source.resolve(&source.template, url)), url),
        };
        let file = match &key {
            None => File::new(UNFILED, name.clone()),
            // The program says why it was not read.
            Some(key) if source.unread().contains_key(key) => return Ok(None),
            Some(key) => source.file(key).ok_or_else(|| not_gathered(source, span))?.clone(),
        };
        let mut compiled = self.compiled.lock();
        let module = compiled.entry(name.clone()).or_insert_with(|| {
            let key = key.as_deref().unwrap_or(&source.template);
            template::compile(stack, key, &file, Role::Inline).map(|(module, _)| module.into())
        });
        module.clone().map(Some)
    }
}

fn keys(source: &Source) -> HashMap<Name, String> {
    let templates = source.files().filter(|(_, file)| template_root(file).is_some());
    templates.map(|(key, file)| (sent_text(file, source.origin), key.to_owned())).collect()
}

fn not_gathered(source: &Source, span: &Span) -> Diagnostic {
    let hint = match source.origin {
        Origin::Request => "add it to the request's `files`, under its URL",
        Origin::CommandLine => {
            "write the whole URL out, since files are read before any function runs"
        }
    };
    Diagnostic::error(span, "this template is not among the stack's files")
        .with_hint(hint.to_owned())
}
