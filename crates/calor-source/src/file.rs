use std::fmt;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{Diagnostic, SourceFile, Span};

use crate::{Node, ReadError, json, limits, yaml};

/// A file's text. Clones share it, and it is parsed at most once however many stacks hold it.
#[derive(Clone)]
pub struct File(Arc<Contents>);

struct Contents {
    name: String,
    text: Arc<str>,
    is_binary: bool,
    template: OnceLock<Parsed>,
    document: OnceLock<Parsed>,
}

type Parsed = Result<Document, Box<Diagnostic>>;

/// A parsed file. An empty one has a null root.
pub struct Document {
    pub root: Node,
    /// Repeated keys, and numbers that were surely meant as text. Only their notes quote values.
    pub warnings: Vec<Diagnostic>,
}

/// The bytes that make one line of base64.
const BASE64_LINE: usize = 57;

impl File {
    /// `name` is what diagnostics call the file.
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self::of(name.into(), text.into(), false)
    }

    /// Bytes that are not UTF-8 become lines of base64, as Heat's client sends them.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::new(name, text),
            Err(_) => {
                let lines =
                    bytes.chunks(BASE64_LINE).map(|line| BASE64_STANDARD.encode(line) + "\n");
                Self::of(name.into(), lines.collect::<String>().into(), true)
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn text(&self) -> &Arc<str> {
        &self.0.text
    }

    /// Whether [`File::text`] is base64. A stored source does not remember it.
    pub fn is_binary(&self) -> bool {
        self.0.is_binary
    }

    /// The file as Heat's client reads a template: without the white space around it, and as JSON
    /// if it starts with `{`.
    pub fn template(&self) -> Result<&Document, &Diagnostic> {
        self.parsed(&self.0.template, |file| {
            let text = file.text();
            let start = text.len() - text.trim_start().len();
            match text.trim() {
                trimmed if trimmed.starts_with('{') => json::parse(file),
                trimmed => yaml::parse(file, start..start + trimmed.len()),
            }
        })
    }

    /// The file as YAML, or else as JSON: an environment, an inputs file or a blueprint.
    pub fn document(&self) -> Result<&Document, &Diagnostic> {
        self.parsed(&self.0.document, |file| {
            yaml::parse(file, 0..file.text().len())
                .or_else(|error| json::parse(file).or(Err(error)))
        })
    }

    fn of(name: String, text: Arc<str>, is_binary: bool) -> Self {
        let (template, document) = Default::default();
        Self(Arc::new(Contents { name, text, is_binary, template, document }))
    }

    fn parsed<'a>(
        &'a self,
        cache: &'a OnceLock<Parsed>,
        parse: impl FnOnce(&Arc<SourceFile>) -> Parsed,
    ) -> Result<&'a Document, &'a Diagnostic> {
        let parsed = cache.get_or_init(|| {
            let Contents { name, text, is_binary, .. } = &*self.0;
            let refusal = |message| Diagnostic::error(&Span::default(), message);
            if *is_binary {
                let hint = "save it with the UTF-8 encoding".to_owned();
                return Err(refusal(format!("`{name}` is not UTF-8 text")).with_hint(hint).into());
            }
            if text.len() > limits::FILE_BYTES {
                return Err(
                    refusal(format!("cannot read `{name}`: {}", ReadError::TooLarge)).into()
                );
            }
            let text = text.strip_prefix('\u{feff}').map_or_else(|| text.clone(), Arc::from);
            parse(&SourceFile::new(name, text))
        });
        parsed.as_ref().map_err(|error| &**error)
    }
}

/// Keeps a diagnostic from showing the line that it is about, which may hold a secret.
pub fn conceal(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { hide_excerpt: true, notes: Vec::new(), ..diagnostic }
}

/// The name is left out: it depends on where the command ran.
impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text
    }
}

/// The text is left out: it may hold secrets.
impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
