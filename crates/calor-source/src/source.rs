use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use calor_model::{Map, Name, Span, Value};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{File, key, limits};

/// All that a stack is made from. It may hold secrets in the clear, so store it encrypted.
///
/// Files are named by keys, which do not depend on where a command ran or where the tree is kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub origin: Origin,
    /// The key of the top template.
    pub template: String,
    /// The keys of the environments, in order.
    pub environments: Vec<String>,
    pub parameters: Values,
    pub secrets: Values,
    /// What has been scaled since the template gave its count, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sizes: BTreeMap<Name, Size>,
    files: Files,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A name in a file is a path from that file, and given values beat environments.
    #[default]
    CommandLine,
    /// A name in a file is a key as it stands, and environment files beat given values.
    Request,
}

/// A size that overrules a template's count, for as long as that count stays the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub count: usize,
    /// The numbers of the members, from 0 and rising.
    pub members: Vec<usize>,
}

pub type Values = IndexMap<Name, Given>;

/// A value given for a parameter or a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Given {
    pub value: Value,
    /// It is text from the command line, which cannot say what type was meant.
    pub is_typed: bool,
    /// Where its name stands, if it came from a file.
    #[serde(skip)]
    pub span: Span,
}

/// The parts of a Heat API request that describe a stack. Texts are YAML or JSON.
#[derive(Default)]
pub struct Request {
    pub template: String,
    pub environment: Option<String>,
    pub environment_files: Vec<String>,
    pub parameters: Map,
    pub files: BTreeMap<String, String>,
}

/// Gets the files that a source does not hold yet.
pub trait Reader {
    fn read(&self, key: &str) -> Result<File, ReadError>;

    /// The keys of the files in and below the top template's folder, if it has one.
    fn list(&self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ReadError {
    #[error("there is no file `{name}`")]
    NotFound { name: String, similar: Option<String> },
    #[error("URLs are not fetched unless that is asked for")]
    NotFetched,
    #[error("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)]
    TooLarge,
    #[error(
        "a stack's files are limited to {} in number and {} MiB in all",
        limits::FILES,
        limits::SOURCE_BYTES >> 20
    )]
    TooMany,
    #[error("{0}")]
    Failed(String),
}

/// A file that was named but could not be had.
#[derive(Clone)]
pub struct Unread {
    /// Where it was first named.
    pub span: Span,
    pub error: ReadError,
}

#[derive(Clone, Default)]
struct Files {
    by_key: BTreeMap<String, File>,
    bytes: usize,
    unread: IndexMap<String, Unread>,
}

impl Source {
    /// The key of a request's own template.
    pub const REQUEST_TEMPLATE: &str = "<template>";
    /// The key of a request's own environment, which given values beat.
    pub const REQUEST_ENVIRONMENT: &str = "<environment>";

    /// A source that holds only its top template.
    pub fn new(key: impl Into<String>, template: File) -> Self {
        let mut source = Self { template: key.into(), ..Self::default() };
        source.insert(source.template.clone(), template);
        source
    }

    /// As in Heat, `environment` counts only when there are no `environment_files`.
    pub fn from_request(request: Request) -> Self {
        let Request { template, environment, mut environment_files, parameters, mut files } =
            request;
        files.insert(Self::REQUEST_TEMPLATE.into(), template);
        if let Some(text) = environment.filter(|_| environment_files.is_empty()) {
            files.insert(Self::REQUEST_ENVIRONMENT.into(), text);
            environment_files.push(Self::REQUEST_ENVIRONMENT.into());
        }
        Self {
            origin: Origin::Request,
            template: Self::REQUEST_TEMPLATE.into(),
            environments: environment_files,
            parameters: parameters.into_iter().map(|(name, value)| (name, value.into())).collect(),
            secrets: IndexMap::new(),
            sizes: BTreeMap::new(),
            files: Files::from_texts(files),
        }
    }

    /// Reads the JSON that a source is serialised to, however deep its values are.
    pub fn from_stored(text: &str) -> serde_json::Result<Self> {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.disable_recursion_limit();
        Self::deserialize(&mut parser)
    }

    pub fn file(&self, key: &str) -> Option<&File> {
        self.files.by_key.get(key)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.by_key.iter().map(|(key, file)| (key.as_str(), file))
    }

    pub fn insert(&mut self, key: impl Into<String>, file: File) {
        self.files.bytes += file.text().len();
        let replaced = self.files.by_key.insert(key.into(), file);
        self.files.bytes -= replaced.map_or(0, |file| file.text().len());
    }

    /// The key of the file that `reference` names when it is written in the file `base`.
    pub fn resolve(&self, base: &str, reference: &str) -> String {
        match self.origin {
            Origin::CommandLine => key::resolve(base, reference),
            Origin::Request => reference.to_owned(),
        }
    }

    /// Adds the file `key`, named at `span`, and returns it if it is new to this source.
    /// A failure is kept in [`Source::unread`].
    pub fn load(&mut self, reader: &dyn Reader, key: &str, span: &Span) -> Option<File> {
        let Files { by_key, bytes, unread } = &self.files;
        if by_key.contains_key(key) || unread.contains_key(key) {
            return None;
        }
        let is_full = by_key.len() >= limits::FILES || *bytes > limits::SOURCE_BYTES;
        match if is_full { Err(ReadError::TooMany) } else { reader.read(key) } {
            Ok(file) => {
                self.insert(key, file.clone());
                Some(file)
            }
            Err(error) => {
                self.files.unread.insert(key.to_owned(), Unread { span: span.clone(), error });
                None
            }
        }
    }

    /// The files that [`Source::load`] could not get, by key. They are not stored.
    pub fn unread(&self) -> &IndexMap<String, Unread> {
        &self.files.unread
    }
}

impl Given {
    /// What takes the place of a secret is one too.
    pub fn lay_over(values: &mut Values, given: impl IntoIterator<Item = (Name, Given)>) {
        for (name, mut given) in given {
            if let Some(earlier) = values.get(&name) {
                given.value = given.value.marked_like(&earlier.value);
            }
            values.insert(name, given);
        }
    }

    /// Text as it was typed after `KEY=`.
    pub fn typed(text: impl Into<Arc<str>>) -> Self {
        Self { is_typed: true, ..Value::from(text.into()).into() }
    }
}

impl From<Value> for Given {
    fn from(value: Value) -> Self {
        Self { value, is_typed: false, span: Span::default() }
    }
}

impl PartialEq for Given {
    fn eq(&self, other: &Self) -> bool {
        (&self.value, self.is_typed) == (&other.value, other.is_typed)
    }
}

/// Only a template can tell whether the value is secret, so it is never shown.
impl fmt::Debug for Given {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.value.kind())
    }
}

impl ReadError {
    /// What to change, where that can be told.
    pub fn hint(&self) -> Option<String> {
        let Self::NotFound { similar, .. } = self else { return None };
        similar.as_ref().map(|name| format!("did you mean `{name}`?"))
    }
}

impl Files {
    fn from_texts(texts: BTreeMap<String, String>) -> Self {
        let bytes = texts.values().map(String::len).sum();
        let by_key = texts.into_iter().map(|(key, text)| (key.clone(), File::new(key, text)));
        Self { by_key: by_key.collect(), bytes, unread: IndexMap::new() }
    }
}

impl PartialEq for Files {
    fn eq(&self, other: &Self) -> bool {
        self.by_key == other.by_key
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.by_key.keys()).finish()
    }
}

impl Serialize for Files {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.by_key.iter().map(|(key, file)| (key, file.text())))
    }
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from_texts)
    }
}
