use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use calor_model::{Diagnostic, Span, closest};
use parking_lot::Mutex;
use url::Url;

use crate::{File, Given, ReadError, Reader, Source, Values, conceal, key, limits};

/// The files of the machine that a command runs on.
///
/// Each is read and parsed once, so open many stacks through one `Disk`. Threads may share it.
pub struct Disk {
    /// Where the command runs: absolute and normalised.
    here: String,
    fetch: Option<Fetch>,
    cache: Mutex<HashMap<String, File>>,
    /// The places of the top templates.
    opened: Mutex<BTreeSet<String>>,
}

/// Gets a URL's body, or says why not. It keeps to [`limits::FILE_BYTES`] and a time limit.
pub type Fetch = Arc<dyn Fn(&Url) -> Result<Vec<u8>, String> + Send + Sync>;

/// Reads by key for one stack: from its top template's folder.
pub struct Folder<'a> {
    disk: &'a Disk,
    path: String,
}

impl Disk {
    /// `here` is the absolute path that typed paths start from. Without `fetch`, no URL is read.
    pub fn new(here: &Path, fetch: Option<Fetch>) -> Self {
        let (cache, opened) = Default::default();
        Self { here: key::normalise(&here.to_string_lossy()), fetch, cache, opened }
    }

    /// The absolute paths or URLs of the top templates, and of all the files that were read.
    pub fn paths_read(&self) -> (Vec<String>, Vec<String>) {
        (self.opened.lock().iter().cloned().collect(), self.cache.lock().keys().cloned().collect())
    }

    /// Makes `text` the file at the absolute `path`, whatever is there: an editor's unsaved buffer.
    pub fn hold(&mut self, path: &str, text: Arc<str>) {
        let place = self.locate(path);
        let file = File::new(self.name(&place), text);
        self.cache.get_mut().insert(place, file);
    }

    /// Starts a source from paths or URLs as they were typed, and gives the reader for the files
    /// that they name. An environment that cannot be read is left in [`Source::unread`].
    pub fn open(
        &self,
        template: &str,
        environments: &[impl AsRef<str>],
    ) -> Result<(Source, Folder<'_>), Box<Diagnostic>> {
        let top = self.locate(template);
        let path = if top.starts_with('/') { parent(&top) } else { &self.here };
        let key_of = |place: &str| match place.starts_with('/') {
            true => key::relative(path, place),
            false => place.to_owned(),
        };
        let mut source = Source::new(key_of(&top), self.read(template)?);
        self.opened.lock().insert(top.clone());
        for environment in environments {
            let place = self.locate(environment.as_ref());
            source.environments.push(key_of(&place));
            source.load(&Typed { disk: self, place: &place }, &key_of(&place), &Span::default());
        }
        Ok((source, Folder { disk: self, path: path.to_owned() }))
    }

    /// The file at a path or URL as it was typed.
    pub fn read(&self, typed: &str) -> Result<File, Box<Diagnostic>> {
        self.read_at(&self.locate(typed)).map_err(|error| {
            let message = format!("cannot read `{typed}`: {error}");
            Diagnostic::error(&Span::default(), message).with_hint(error.hint()).into()
        })
    }

    /// The map in an inputs or secrets file, and warnings about it. No diagnostic quotes the file.
    pub fn read_values(&self, typed: &str) -> Result<(Values, Vec<Diagnostic>), Box<Diagnostic>> {
        let file = self.read(typed)?;
        let document = file.document().map_err(|error| conceal(error.clone()))?;
        let root = &document.root;
        if root.as_map().is_none() && !root.value().is_null() {
            let message = format!("`{typed}` must hold a map, not {}", root.value().kind());
            let hint = "write one `name: value` on each line".to_owned();
            return Err(conceal(Diagnostic::error(root.span(), message).with_hint(hint)).into());
        }
        // Only a template can tell which values are secret, and between braces they share lines.
        if !root.entries().iter().all(|entry| starts_line(&entry.key_span)) {
            root.span().hide();
        }
        let values = root.entries().iter().map(|entry| {
            let given =
                Given { span: entry.key_span.clone(), ..entry.value.value().clone().into() };
            (entry.key.clone(), given)
        });
        Ok((values.collect(), document.warnings.iter().cloned().map(conceal).collect()))
    }

    /// The absolute path or the URL of what was typed, or of a file's name.
    pub fn locate(&self, typed: &str) -> String {
        if key::url(typed).is_some() { key::resolve("", typed) } else { join(&self.here, typed) }
    }

    fn cached(&self, place: &str) -> Option<File> {
        self.cache.lock().get(place).cloned()
    }

    fn read_at(&self, place: &str) -> Result<File, ReadError> {
        if let Some(file) = self.cached(place) {
            return Ok(file);
        }
        let (name, bytes) = match key::url(place) {
            Some(url) => (place.to_owned(), self.download(&url)?),
            None => {
                let bytes = read_limited(place).map_err(|error| self.explain(place, &error))?;
                (self.name(place), bytes)
            }
        };
        if bytes.len() > limits::FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        let file = File::from_bytes(name, &bytes);
        Ok(self.cache.lock().entry(place.to_owned()).or_insert(file).clone())
    }

    fn download(&self, url: &Url) -> Result<Vec<u8>, ReadError> {
        // A local `file:` URL is a path by now, so this one was written in a fetched file.
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ReadError::Failed("only `http` and `https` URLs are fetched".into()));
        }
        self.fetch.as_ref().ok_or(ReadError::NotFetched)?(url).map_err(ReadError::Failed)
    }

    /// The path from here, unless the file is far away.
    fn name(&self, path: &str) -> String {
        let relative = key::relative(&self.here, path);
        if relative.starts_with("../../") || relative.is_empty() { path.into() } else { relative }
    }

    fn explain(&self, path: &str, error: &io::Error) -> ReadError {
        if error.kind() != io::ErrorKind::NotFound {
            return ReadError::Failed(error.kind().to_string());
        }
        let siblings = fs::read_dir(parent(path)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            siblings.filter_map(|file| file.file_name().into_string().ok()).collect();
        names.sort();
        let similar = path.rsplit('/').next().and_then(|name| closest(name, names));
        ReadError::NotFound { name: self.name(path), similar }
    }
}

impl Reader for Folder<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        if key::url(key).is_some() {
            return self.disk.read_at(key);
        }
        let path = join(&self.path, key);
        if let Some(file) = self.disk.cached(&path) {
            return Ok(file);
        }
        // A pipe or a device could keep the reader waiting for ever.
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(ReadError::Failed("it is not an ordinary file".into()));
        }
        self.disk.read_at(&path)
    }

    /// Hidden entries are left out, and so are links, which could lead out of the folder.
    fn list(&self) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop().filter(|_| files.len() <= limits::FILES) {
            for entry in fs::read_dir(join(&self.path, &folder)).into_iter().flatten().flatten() {
                match (entry.file_name().to_str(), entry.file_type()) {
                    (Some(name), _) if name.starts_with('.') => {}
                    (Some(name), Ok(kind)) if kind.is_dir() => {
                        folders.push(format!("{folder}{name}/"))
                    }
                    (Some(name), Ok(kind)) if kind.is_file() => {
                        files.push(format!("{folder}{name}"))
                    }
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }
}

/// Reads one place that the user typed, which may be a pipe.
struct Typed<'a> {
    disk: &'a Disk,
    place: &'a str,
}

impl Reader for Typed<'_> {
    fn read(&self, _key: &str) -> Result<File, ReadError> {
        self.disk.read_at(self.place)
    }
}

fn read_limited(path: &str) -> io::Result<Vec<u8>> {
    // Most files fit, and then take one read.
    let mut bytes = Vec::with_capacity(64 << 10);
    fs::File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn join(folder: &str, path: &str) -> String {
    key::normalise(&Path::new(folder).join(path).to_string_lossy())
}

fn parent(path: &str) -> &str {
    path.rfind('/').map_or(path, |slash| &path[..=slash])
}

/// Whether only blanks stand before the span in its line.
pub fn starts_line(span: &Span) -> bool {
    let before = span.file().map_or("", |file| &file.text()[..span.range().start]);
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}
