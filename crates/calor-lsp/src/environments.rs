//! Finds the environments that a template needs. It does not name them, so they are searched for.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::fs;

use calor_hot::describe::is_template_name;
use calor_model::Value;
use calor_source::{Entry, Node, Source};

use crate::lines::without_bom;
use crate::project::{Project, Workspace};
use crate::sketch;

const REGISTRY: &str = "resource_registry";

/// How many of a workspace's files and folders are looked at in the search for environments.
const MOST_SEARCHED: usize = 20_000;

impl Project<'_> {
    /// The registries' mappings that the template at `path` could use. The first of a name counts.
    pub(crate) fn mappings(&self, path: &str) -> Vec<Entry> {
        self.environments_for(path).iter().flat_map(|it| self.mappings_in(it)).collect()
    }

    /// One that the user has set, or else the nearest that maps a type which is still unknown.
    pub(crate) fn next_environment(&self, path: &str, source: &Source) -> Option<String> {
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
