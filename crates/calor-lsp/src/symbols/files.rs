//! Paths, which start from the file that they are written in.

use std::fs;

use calor_model::{SourceFile, Span};
use calor_source::{File, Source};
use gen_lsp_types::CompletionItemKind;

use super::{Scope, Symbol};

impl Scope<'_> {
    pub(super) fn file_named(&self, reference: &str) -> Option<File> {
        self.project.file(&self.resolve(reference))
    }

    /// What is in the folder that the word has reached: folders, and the files that are `wanted`.
    pub(super) fn paths(&self, wanted: fn(&str) -> bool) -> Vec<Symbol> {
        let typed = self.word.rfind('/').map_or("", |slash| &self.word[..=slash]);
        let entries = fs::read_dir(self.resolve(&format!("{typed}."))).into_iter().flatten();
        let listed = entries.flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok().filter(|it| !it.starts_with('.'))?;
            let name = format!("{typed}{name}");
            if entry.path().is_dir() {
                return Some(Symbol::new(name + "/", CompletionItemKind::Folder));
            }
            let is_offered = wanted(&name) && self.resolve(&name) != self.path;
            is_offered.then(|| Symbol::new(name, CompletionItemKind::File))
        });
        let named = self.file_named(self.word).map(|file| Symbol {
            definitions: vec![start_of(&file)],
            ..Symbol::new(self.word, CompletionItemKind::File)
        });
        named.into_iter().chain(listed).collect()
    }

    fn resolve(&self, reference: &str) -> String {
        Source::default().resolve(self.path, reference)
    }
}

pub(super) fn start_of(file: &File) -> Span {
    Span::new(&SourceFile::new(file.name(), ""), 0..0)
}
