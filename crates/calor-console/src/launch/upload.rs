//! The files that a user chose. A template can name no others: no disk is read, and no URL.

use std::collections::{BTreeMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{Span, closest};
use calor_source::{File, ReadError, Reader, Source};
use serde::Deserialize;

use crate::{ApiError, Result};

const ENVIRONMENT_SECTIONS: [&str; 3] = ["parameters", "parameter_defaults", "resource_registry"];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    Text(String),
    Base64(String),
}

/// By their paths in the chosen folder.
pub(crate) struct Upload(BTreeMap<String, File>);

/// Reads keys as the command line makes them, from the top template's folder. A stack can then be
/// updated from either.
struct Beside<'a> {
    upload: &'a Upload,
    template: &'a str,
}

impl Upload {
    pub(super) fn new(files: BTreeMap<String, Content>) -> Result<Self> {
        let read = |(path, content): (String, Content)| {
            let file = match content {
                Content::Text(text) => File::new(&path, text),
                Content::Base64(text) => {
                    let unreadable = |_| ApiError::bad(format!("`{path}` did not arrive whole"));
                    File::from_bytes(&path, &BASE64_STANDARD.decode(text).map_err(unreadable)?)
                }
            };
            Ok((path, file))
        };
        files.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn templates(&self) -> Vec<&str> {
        self.documents(calor_hot::is_template)
    }

    pub(crate) fn environments(&self) -> Vec<&str> {
        let has_a_section = |file: &File| {
            let root = file.document().ok().map(|document| &document.root);
            ENVIRONMENT_SECTIONS.iter().any(|name| root.is_some_and(|it| it.get(name).is_some()))
        };
        self.documents(|file| !calor_hot::is_template(file) && has_a_section(file))
    }

    /// The one that is wanted, or else the outermost that no other template names.
    pub(super) fn choose_template(&self, wanted: &str) -> Result<String> {
        let templates = self.templates();
        let is_edge = |letter: char| letter.is_whitespace() || "/\"',{}[]".contains(letter);
        let texts = templates.iter().filter_map(|path| self.0.get(*path)).map(File::text);
        let lines = texts.flat_map(|text| text.lines()).filter(|line| line.contains("type"));
        let named: HashSet<_> = lines.flat_map(|line| line.split(is_edge)).collect();
        let unlikeliness = |path: &&&str| {
            (**path != wanted, named.contains(name_of(path)), path.matches('/').count())
        };
        let chosen = templates.iter().min_by_key(unlikeliness).map(|path| path.to_string());
        chosen
            .ok_or_else(|| ApiError::bad("none of these files is a HOT or CloudFormation template"))
    }

    pub(super) fn source(&self, template: &str, environments: &[String]) -> Result<Source> {
        let (reader, key) = (Beside { upload: self, template }, name_of(template));
        let file = self.0.get(template).ok_or_else(|| ApiError::bad("the template is missing"))?;
        let mut source = Source::new(key, File::new(key, file.text().clone()));
        for path in environments {
            let key = reader.key_of(path);
            source.load(&reader, &key, &Span::default());
            source.environments.push(key);
        }
        calor_hot::gather(&mut source, &reader);
        match source.unread().first() {
            None => Ok(source),
            Some((key, unread)) => {
                let place = unread.span.location().map(|at| format!("{at}: ")).unwrap_or_default();
                let hint = unread.error.hint();
                let hint = hint.as_deref().unwrap_or("choose a folder that holds every file");
                Err(ApiError::bad(format!("{place}cannot read `{key}`: {} ({hint})", unread.error)))
            }
        }
    }

    fn documents(&self, is_wanted: impl Fn(&File) -> bool) -> Vec<&str> {
        let is_document = |path: &str| {
            [".yaml", ".yml", ".json", ".template", ".hot", ".env"]
                .iter()
                .any(|it| path.ends_with(it))
        };
        let files = self.0.iter().filter(|(path, file)| is_document(path) && is_wanted(file));
        files.map(|(path, _)| path.as_str()).collect()
    }
}

impl Beside<'_> {
    fn key_of(&self, path: &str) -> String {
        let folder = self.template.trim_end_matches(|letter| letter != '/');
        let outside = || "../".repeat(folder.matches('/').count()) + path;
        path.strip_prefix(folder).map_or_else(outside, str::to_owned)
    }
}

impl Reader for Beside<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        if key.contains("://") {
            return Err(ReadError::Failed("the console fetches no URL".to_owned()));
        }
        // A key's escapes are decoded already.
        let path = Source::default().resolve(self.template, &key.replace('%', "%25"));
        match self.upload.0.get(&path) {
            Some(file) => Ok(File::new(key, file.text().clone())),
            None => {
                let similar = closest(&path, self.upload.0.keys()).map(|path| self.key_of(path));
                Err(ReadError::NotFound { name: key.to_owned(), similar })
            }
        }
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
