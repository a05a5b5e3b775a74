//! The user's files at one moment: the disk, with the editor's buffers laid over it.

use std::cell::OnceCell;
use std::path::Path;

use calor_hot::describe::ENVIRONMENT_SECTIONS;
use calor_model::{Diagnostic, Span};
use calor_source::{Disk, File, Source};
use gen_lsp_types::{Location, Uri};

use crate::buffers::Buffers;
use crate::lines::{Lines, without_bom};
use crate::{Host, sketch};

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
    pub disk: Disk,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileKind {
    Template,
    Blueprint,
    Environment,
    ProjectFile,
    Other,
}

impl FileKind {
    pub(crate) fn of(file: &File) -> Self {
        if calor_project::is_project_file(file.name()) {
            return Self::ProjectFile;
        }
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
        let is_template = FileKind::of(&self.file(path)?) == FileKind::Template;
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

    /// The mistakes in the project file at `path`, and the files that it names.
    pub(crate) fn check_project_file(&self, path: &str) -> (Source, Vec<Diagnostic>) {
        let (projects, mistakes) = calor_project::check(&self.disk, path);
        let stacks = projects.iter().flat_map(|project| project.stacks.values());
        let mut named = Source::default();
        for template in stacks.filter_map(|stack| stack.template.as_ref()) {
            self.file(&template.text).into_iter().for_each(|it| named.insert(&template.text, it));
        }
        (named, mistakes)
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
}
