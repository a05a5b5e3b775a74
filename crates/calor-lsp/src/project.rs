//! The user's files at one moment: the disk, with the editor's buffers laid over it.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::Path;

use calor_hot::describe::{ENVIRONMENT_SECTIONS, is_template_name};
use calor_model::{Span, Value};
use calor_source::{Disk, Entry, File, Node, Source};
use gen_lsp_types::{Location, Uri};

use crate::buffers::Buffers;
use crate::lines::{Lines, without_bom};
use crate::{Host, sketch};

const REGISTRY: &str = "resource_registry";

/// How many of a workspace's files and folders are looked at in the search for environments.
const MOST_SEARCHED: usize = 20_000;

/// What lasts from one request to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    /// Absolute, and never empty. Messages name files from the first.
    pub folders: Vec<String>,
    /// The environments that the user has set. With none, they are searched for.
    pub environments: Vec<String>,
    pub buffers: Buffers,
    /// The saved files that hold a registry. It is reset when files may have changed.
    pub registries: OnceCell<Vec<String>>,
}

pub(crate) struct Project<'a> {
    pub host: &'a Host,
    pub workspace: &'a Workspace,
    disk: Disk,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Template,
    Blueprint,
    Environment,
    Other,
}

impl Kind {
    pub(crate) fn of(file: &File) -> Self {
        if calor_cloudify::is_blueprint(file) {
            return Self::Blueprint;
        }
        let root = sketch::tree(file);
        let has = |key| root.get(key).is_some();
        if calor_hot::is_template(file)
            || calor_hot::describe::formats().iter().any(|it| has(it.key))
        {
            return Self::Template;
        }
        // Other tools' files have `parameters` too, beside keys of their own.
        let is_environment = match has("parameters") && root.entries().len() == 1 {
            true => root.value()["parameters"].as_list().is_none(),
            false => ENVIRONMENT_SECTIONS.into_iter().any(|key| key != "parameters" && has(key)),
        };
        if is_environment { Self::Environment } else { Self::Other }
    }
}

impl Workspace {
    pub(crate) fn folder(&self) -> &str {
        self.folders.first().map_or("/", String::as_str)
    }
}

impl<'a> Project<'a> {
    pub(crate) fn new(host: &'a Host, workspace: &'a Workspace) -> Self {
        let mut disk = Disk::new(Path::new(workspace.folder()), None);
        workspace.buffers.iter().for_each(|(path, buffer)| disk.hold(path, buffer.text.clone()));
        Self { host, workspace, disk }
    }

    /// Never a pipe or a device, which could keep the server waiting.
    pub(crate) fn file(&self, path: &str) -> Option<File> {
        let is_file = self.workspace.buffers.contains_key(path) || Path::new(path).is_file();
        is_file.then(|| self.disk.read(path).ok())?
    }

    /// The absolute path of the file that diagnostics call `name`.
    pub(crate) fn path(&self, name: &str) -> String {
        self.disk.locate(name)
    }

    /// The template or blueprint at `path`, with its files and the environments that it needs.
    pub(crate) fn stack(&self, path: &str) -> Option<Source> {
        let is_template = Kind::of(&self.file(path)?) == Kind::Template;
        let (mut source, folder) = self.disk.open(path, &[""; 0]).ok()?;
        (self.host.gather)(&mut source, &folder);
        while is_template && let Some(next) = self.next_environment(path, &source) {
            let Some(file) = self.file(&next) else { break };
            // Its `parameters` are for one top template, which this need not be.
            let shared = sketch::tree(&file).value().without("parameters").to_json().to_string();
            source.insert(&next, File::new(file.name(), shared));
            source.environments.insert(0, next);
            (self.host.gather)(&mut source, &folder);
        }
        Some(source)
    }

    /// The environment at `path`, with the files that it names and no template.
    pub(crate) fn lone_environment(&self, path: &str) -> Option<Source> {
        let (opened, folder) = self.disk.open(path, &[""; 0]).ok()?;
        let mut source = Source::default();
        source.insert(&opened.template, self.file(path)?);
        source.environments.push(opened.template);
        (self.host.gather)(&mut source, &folder);
        Some(source)
    }

    /// The registries' mappings that the template at `path` could use. The first of a name counts.
    pub(crate) fn mappings(&self, path: &str) -> Vec<Entry> {
        self.environments_for(path).iter().flat_map(|it| self.mappings_in(it)).collect()
    }

    /// Nothing for a span in no file, a URL or a template that is built in.
    pub(crate) fn place(&self, span: &Span) -> Option<String> {
        Some(self.path(span.file()?.name())).filter(|path| self.file(path).is_some())
    }

    pub(crate) fn uri(&self, path: &str) -> Option<Uri> {
        let open = self.workspace.buffers.get(path).map(|buffer| buffer.uri.clone());
        open.or_else(|| Uri::from_file_path(path).ok())
    }

    /// An editor drops the BOM of a file that it has yet to open.
    pub(crate) fn lines<'f>(&self, path: &str, file: &'f File) -> Lines<'f> {
        let is_open = self.workspace.buffers.contains_key(path);
        Lines::new(if is_open { file.text() } else { without_bom(file.text()) })
    }

    pub(crate) fn location(&self, span: &Span) -> Option<Location> {
        let path = self.place(span)?;
        let range = self.lines(&path, &self.file(&path)?).range(span.range());
        Some(Location { uri: self.uri(&path)?, range })
    }

    /// One that the user has set, or else the nearest that maps a type which is still unknown.
    fn next_environment(&self, path: &str, source: &Source) -> Option<String> {
        let mut candidates = self.environments_for(path);
        candidates.retain(|it| !source.environments.contains(it) && self.file(it).is_some());
        if candidates.is_empty() || !self.workspace.environments.is_empty() {
            return candidates.into_iter().next();
        }
        let mut unknown = HashSet::new();
        for (key, file) in source.files() {
            if key == source.template || is_template_name(key) {
                collect_types(sketch::tree(file).value(), false, &mut unknown);
            }
        }
        let known: Vec<_> =
            source.environments.iter().flat_map(|it| self.mappings_in(it)).collect();
        let used = known.iter().filter(|entry| unknown.iter().any(|it| maps(entry, it)));
        let targets: Vec<_> = used.filter_map(|it| it.value.as_str()).map(str::to_owned).collect();
        unknown.extend(targets);
        unknown.retain(|name| {
            self.host.type_named(name).is_none()
                && !is_template_name(name)
                && !known.iter().any(|entry| maps(entry, name))
        });
        let helps = |entry: &Entry| unknown.iter().any(|name| maps(entry, name));
        candidates.into_iter().find(|it| self.mappings_in(it).iter().any(helps))
    }

    /// The one that wins comes first.
    fn environments_for(&self, path: &str) -> Vec<String> {
        let Workspace { folders, environments, buffers, registries } = self.workspace;
        if !environments.is_empty() {
            return environments.iter().rev().map(|typed| self.path(typed)).collect();
        }
        let saved = registries.get_or_init(|| search(folders));
        let open = buffers.iter().filter(|(_, buffer)| has_registry(&buffer.text));
        let mut found: Vec<_> = saved.iter().chain(open.map(|(path, _)| path)).cloned().collect();
        found.sort_by_cached_key(|other| {
            let shared = path.split('/').zip(other.split('/')).take_while(|(a, b)| a == b);
            (Reverse(shared.count()), other.matches('/').count(), other.clone())
        });
        found.dedup();
        found
    }

    fn mappings_in(&self, environment: &str) -> Vec<Entry> {
        let root = self.file(environment).map(|file| sketch::tree(&file)).unwrap_or_default();
        let entries = root.get(REGISTRY).map(Node::entries).unwrap_or_default().iter();
        entries
            .filter(|it| it.value.as_str().is_some() && &*it.key != "base_url")
            .cloned()
            .collect()
    }
}

/// Whether a registry's entry is for the type `name`.
pub(crate) fn maps(entry: &Entry, name: &str) -> bool {
    entry.key.strip_suffix('*').map_or(*entry.key == *name, |prefix| name.starts_with(prefix))
}

/// The texts that may be types. A chain's members, or a parameter's default, have no `type` key.
fn collect_types(value: &Value, is_type: bool, found: &mut HashSet<String>) {
    found.extend(value.as_str().filter(|it| is_type || it.contains("::")).map(str::to_owned));
    value.items().iter().for_each(|item| collect_types(item, false, found));
    for (key, inner) in value.entries() {
        collect_types(inner, key.eq_ignore_ascii_case("type"), found);
    }
}

fn has_registry(text: &str) -> bool {
    without_bom(text).lines().any(|line| line.starts_with(REGISTRY))
}

/// Shallow files come first. Hidden entries and links are passed over.
fn search(folders: &[String]) -> Vec<String> {
    let mut queue: VecDeque<_> = folders.iter().cloned().collect();
    let (mut found, mut budget) = (Vec::new(), MOST_SEARCHED);
    while let Some(folder) = queue.pop_front().filter(|_| budget > 0) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let (Ok(facts), Ok(path)) =
                (entry.metadata(), entry.path().into_os_string().into_string())
            else {
                continue;
            };
            let may_be_environment = facts.is_file()
                && facts.len() <= calor_source::limits::FILE_BYTES as u64
                && [".yaml", ".yml", ".env"].iter().any(|end| path.ends_with(end));
            match is_hidden {
                false if facts.is_dir() => queue.push_back(path),
                false if may_be_environment => found.push(path),
                _ => {}
            }
        }
    }
    found.retain(|path| fs::read_to_string(path).is_ok_and(|text| has_registry(&text)));
    found
}
