//! Validates the open files, and says what the editor should now show.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use calor_model::{Note, Span};
use calor_source::Source;
use gen_lsp_types::{self as lsp, DiagnosticSeverity, PublishDiagnosticsParams, Uri};

use crate::Finding;
use crate::project::{FileKind, Project};

/// In one file. An editor grows slow with more, and nobody reads them.
const MOST_SHOWN: usize = 1000;

#[derive(Default)]
pub(crate) struct Diagnostics {
    /// By the open file that was validated. One that is missing is due.
    checks: BTreeMap<String, Check>,
    /// Where the editor shows something, or would have to be told that there is nothing.
    published: BTreeMap<String, Uri>,
}

#[derive(Default)]
struct Check {
    /// The paths of the files that it rests on.
    read: HashSet<String>,
    /// By path.
    found: BTreeMap<String, Vec<Finding>>,
}

impl Diagnostics {
    pub(crate) fn forget_all(&mut self) {
        self.checks.clear();
    }

    /// Makes the checks that rest on the file at `path` due.
    pub(crate) fn forget(&mut self, path: &str) {
        self.checks.retain(|checked, check| checked != path && !check.read.contains(path));
    }

    pub(crate) fn refresh(&mut self, project: &Project) -> Vec<PublishDiagnosticsParams> {
        let buffers = &project.workspace.buffers;
        for path in buffers.keys() {
            self.checks.entry(path.clone()).or_insert_with(|| check(project, path));
        }
        let mentioned = self.checks.values().flat_map(|check| check.found.keys());
        let paths: BTreeSet<_> = mentioned.chain(buffers.keys()).cloned().collect();
        let now = paths.into_iter().filter_map(|path| Some((path.clone(), project.uri(&path)?)));
        let before = std::mem::replace(&mut self.published, now.collect());
        let cleared =
            before.into_iter().filter(|(path, uri)| self.published.get(path) != Some(uri));
        let cleared = cleared.map(|(_, uri)| PublishDiagnosticsParams {
            uri,
            version: None,
            diagnostics: Vec::new(),
        });
        let shown = self.published.iter().map(|(path, uri)| PublishDiagnosticsParams {
            uri: uri.clone(),
            version: buffers.get(path).map(|buffer| buffer.version),
            diagnostics: self.shown_in(project, path),
        });
        cleared.chain(shown).collect()
    }

    /// A nested template's mistake is found through each open file that uses it, and shown once.
    fn shown_in(&self, project: &Project, path: &str) -> Vec<lsp::Diagnostic> {
        let Some(file) = project.file(path) else { return Vec::new() };
        let lines = project.lines(path, &file);
        let all = self.checks.values().filter_map(|check| check.found.get(path)).flatten();
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(found, _)| (found.severity, found.span.range().start));
        let mut seen = HashSet::new();
        all.retain(|(found, code)| {
            seen.insert((found.span.range(), code.unwrap_or(&found.message)))
        });
        let shown = all.into_iter().take(MOST_SHOWN).map(|(found, code)| {
            let notes = found.notes.iter().map(|note| format!("\nnote: {note}"));
            let hint = found.hint.iter().map(|hint| format!("\nhint: {hint}"));
            // A map's or a list's first line stands for all of it.
            let text = found.span.file().map_or("", |file| &file.text()[found.span.range()]);
            let length = text.find(['\r', '\n']).unwrap_or(text.len());
            let start = found.span.range().start;
            lsp::Diagnostic {
                range: lines.range(start..start + length),
                severity: Some(match found.is_error() {
                    true => DiagnosticSeverity::Error,
                    false => DiagnosticSeverity::Warning,
                }),
                source: Some("calor".to_owned()),
                message: lsp::Message::String(
                    found.message.clone() + &notes.chain(hint).collect::<String>(),
                ),
                code: code.map(|code| lsp::Code::String(code.to_owned())),
                code_description: None,
                tags: None,
                related_information: None,
                data: None,
            }
        });
        shown.collect()
    }
}

fn check(project: &Project, path: &str) -> Check {
    let Some(file) = project.file(path) else { return Check::default() };
    let (source, found, borrowed) = match FileKind::of(&file) {
        FileKind::Template | FileKind::Blueprint => {
            let source = project.stack(path).unwrap_or_default();
            let (found, borrowed) = (
                (project.host.validate)(&project.disk, path, &source),
                source.environments.clone(),
            );
            (source, found, borrowed)
        }
        FileKind::Environment => {
            let source = project.lone_environment(path).unwrap_or_default();
            let found = calor_hot::describe::environment_mistakes(&source);
            (source, found.into_iter().map(|it| (it, None)).collect(), Vec::new())
        }
        FileKind::ProjectFile => {
            let (source, found) = project.check_project_file(path);
            (source, found.into_iter().map(|it| (it, None)).collect(), Vec::new())
        }
        FileKind::Other => return Check::default(),
    };
    let mut check = Check { read: paths(project, &source), ..Check::default() };
    for (mut diagnostic, code) in found {
        let place = project.place(&diagnostic.span);
        // An environment is written for a whole stack, and this template may be only a part.
        if place.as_ref().is_some_and(|place| borrowed.contains(place)) {
            continue;
        }
        if place.is_none() {
            let span = std::mem::take::<Span>(&mut diagnostic.span);
            diagnostic
                .notes
                .extend(span.location().map(|location| Note::Text(format!("at {location}"))));
        }
        check
            .found
            .entry(place.unwrap_or_else(|| path.to_owned()))
            .or_default()
            .push((diagnostic, code));
    }
    check
}

fn paths(project: &Project, source: &Source) -> HashSet<String> {
    source.files().map(|(_, file)| project.path(file.name())).collect()
}
