//! The files that a user chose. A template can name no others: no disk is read, and no URL.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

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

/// The files, by their paths in the chosen folder.
pub(crate) struct Upload {
    files: BTreeMap<String, File>,
    takes_blueprints: bool,
}

/// Reads keys as the command line makes them, from the top template's folder. A stack can then be
/// updated from either.
pub(super) struct Folder<'a> {
    pub upload: &'a Upload,
    pub template: &'a str,
    /// As with `--existing`, the stack's own files stand in for those that were not chosen.
    pub stored: Option<&'a Source>,
}

pub(crate) struct Environment {
    pub path: String,
    pub is_used: bool,
    /// The stack has it, and it is not among the chosen files.
    pub is_only_stored: bool,
    key: String,
}

impl Upload {
    pub(super) fn new(files: BTreeMap<String, Content>, takes_blueprints: bool) -> Result<Self> {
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
        Ok(Self { files: files.into_iter().map(read).collect::<Result<_>>()?, takes_blueprints })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(crate) fn templates(&self) -> Vec<&str> {
        self.documents(|file| {
            calor_hot::is_template(file)
                || (self.takes_blueprints && calor_cloudify::is_blueprint(file))
        })
    }

    fn environments(&self) -> Vec<&str> {
        let has_a_section = |file: &File| {
            let root = file.document().ok().map(|document| &document.root);
            ENVIRONMENT_SECTIONS.iter().any(|name| root.is_some_and(|it| it.get(name).is_some()))
        };
        self.documents(|file| !calor_hot::is_template(file) && has_a_section(file))
    }

    /// The one that is wanted, or else the stack's own, or else the largest of the outermost that
    /// no template or registry names.
    pub(super) fn choose_template(&self, wanted: &str, stored: Option<&Source>) -> Result<String> {
        let (templates, environments) = (self.templates(), self.environments());
        let lines_of = |path: &&str| self.files[*path].text().lines();
        let naming = templates.iter().flat_map(lines_of).filter(|line| line.contains("type"));
        let lines = naming.chain(environments.iter().flat_map(lines_of));
        let is_edge = |letter: char| letter.is_whitespace() || "/\"',{}[]".contains(letter);
        let uncommented = lines.filter_map(|line| line.split('#').next());
        let named: HashSet<_> = uncommented.flat_map(|line| line.split(is_edge)).collect();
        let own_text = stored.and_then(|it| it.file(&it.template)).map(File::text);
        let unlikeliness = |path: &&&str| {
            let (name, text) = (name_of(path), self.files[**path].text());
            let is_own = (stored.is_some_and(|it| it.template == name), own_text == Some(text));
            let depth = path.matches('/').count();
            (**path != wanted, Reverse(is_own), named.contains(name), depth, Reverse(text.len()))
        };
        let chosen = templates.iter().min_by_key(unlikeliness).map(|path| path.to_string());
        chosen.ok_or_else(|| {
            ApiError::bad(match self.takes_blueprints {
                true => "none of these files is a template or a blueprint",
                false => "none of these files is a HOT or CloudFormation template",
            })
        })
    }

    fn documents(&self, is_wanted: impl Fn(&File) -> bool) -> Vec<&str> {
        let is_document = |path: &str| {
            [".yaml", ".yml", ".json", ".template", ".hot", ".env"]
                .iter()
                .any(|it| path.ends_with(it))
        };
        let files = self.files.iter().filter(|(path, file)| is_document(path) && is_wanted(file));
        files.map(|(path, _)| path.as_str()).collect()
    }
}

impl Folder<'_> {
    /// In the order in which they apply: the stack's own, and then the others among the files.
    pub(super) fn environments(
        &self,
        ticked: &BTreeSet<String>,
        dropped: &BTreeSet<String>,
    ) -> Vec<Environment> {
        if self.upload.files.get(self.template).is_some_and(calor_cloudify::is_blueprint) {
            return Vec::new();
        }
        let own = self.stored.iter().flat_map(|stored| &stored.environments).map(|key| {
            let path = Some(self.path_of(key)).filter(|path| self.upload.files.contains_key(path));
            let (is_only_stored, path) = (path.is_none(), path.unwrap_or_else(|| key.clone()));
            Environment {
                is_used: !dropped.contains(&path),
                path,
                is_only_stored,
                key: key.clone(),
            }
        });
        let mut all: Vec<_> = own.collect();
        for path in self.upload.environments() {
            if all.iter().all(|own| own.path != path) {
                let (is_used, key) = (ticked.contains(path), self.key_of(path));
                all.push(Environment {
                    path: path.to_owned(),
                    is_used,
                    is_only_stored: false,
                    key,
                });
            }
        }
        all
    }

    /// The template and the environments that are used, without the files that they name.
    pub(super) fn open(&self, environments: &[Environment]) -> Result<Source> {
        let (key, file) = (name_of(self.template), self.upload.files.get(self.template));
        let file = file.ok_or_else(|| ApiError::bad("the template is missing"))?;
        let mut source = Source::new(key, File::new(key, file.text().clone()));
        for Environment { key, .. } in environments.iter().filter(|it| it.is_used) {
            source.load(self, key, &Span::default());
            source.environments.push(key.clone());
        }
        Ok(source)
    }

    fn own_path(&self) -> &str {
        self.template.trim_end_matches(|letter| letter != '/')
    }

    fn key_of(&self, path: &str) -> String {
        let outside = || "../".repeat(self.own_path().matches('/').count()) + path;
        path.strip_prefix(self.own_path()).map_or_else(outside, str::to_owned)
    }

    fn path_of(&self, key: &str) -> String {
        // A key's escapes are decoded already.
        Source::default().resolve(self.template, &key.replace('%', "%25"))
    }
}

impl Reader for Folder<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        let (files, path) = (&self.upload.files, self.path_of(key));
        match files.get(&path).or_else(|| self.stored?.file(key)) {
            Some(file) if file.is_binary() => Ok(file.clone()),
            Some(file) => Ok(File::new(key, file.text().clone())),
            None if key.contains("://") => {
                Err(ReadError::Failed("the console fetches no URL".to_owned()))
            }
            None => {
                let similar = closest(&path, files.keys()).map(|path| self.key_of(path));
                Err(ReadError::NotFound { name: key.to_owned(), similar })
            }
        }
    }

    fn list(&self) -> Vec<String> {
        let keys = self.upload.files.keys().filter_map(|path| path.strip_prefix(self.own_path()));
        keys.map(str::to_owned).collect()
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
