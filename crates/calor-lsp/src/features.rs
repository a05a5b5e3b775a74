//! Completion, hover and definitions, in the protocol's terms.

use std::collections::HashSet;

use calor_source::File;
use gen_lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemTextEdit, Contents, Documentation, Hover,
    InsertTextFormat, Location, MarkupContent, MarkupKind, Position, TextEdit,
};

use crate::lines::{Lines, without_bom};
use crate::project::Project;
use crate::sketch::{self, Cursor, Role};
use crate::symbols::{self, Slot, Symbol};

/// A place in a file that the editor asks about.
pub(crate) struct Question<'a> {
    project: &'a Project<'a>,
    path: String,
    file: File,
    offset: usize,
}

impl<'a> Question<'a> {
    pub(crate) fn new(project: &'a Project<'a>, path: String, position: Position) -> Option<Self> {
        let file = project.file(&path)?;
        let offset = project.lines(&path, &file).offset(position);
        Some(Self { project, path, file, offset })
    }

    fn text(&self) -> &str {
        without_bom(self.file.text())
    }

    fn lines(&self) -> Lines<'_> {
        self.project.lines(&self.path, &self.file)
    }

    fn slot(&self, cursor: &Cursor) -> Slot {
        let word = &self.text()[cursor.word.clone()];
        symbols::at(self.project, &self.path, &self.file, &cursor.path, word)
    }

    fn symbol(&self) -> Option<(Cursor, Symbol)> {
        let cursor = sketch::word_at(self.text(), self.offset)?;
        let word = &self.text()[cursor.word.clone()];
        let Slot { keys, values, functions, .. } = self.slot(&cursor);
        let symbols = if cursor.role == Role::Key { vec![keys, functions] } else { vec![values] };
        Some((cursor, symbols.into_iter().flatten().find(|symbol| symbol.name == word)?))
    }
}

pub(crate) fn complete(question: &Question, takes_snippets: bool) -> Vec<CompletionItem> {
    let Some(cursor) = sketch::word_to_be(question.text(), question.offset) else {
        return Vec::new();
    };
    let word = &question.text()[cursor.word.clone()];
    let Slot { mut keys, mut values, mut functions, mut present } = question.slot(&cursor);
    present.remove(word);
    keys.retain(|key| cursor.role != Role::Value && !present.contains(&key.name));
    values.retain(|_| cursor.role != Role::Key);
    // A function is the only key of its map, and is no part of a quoted text.
    functions.retain(|_| present.is_empty() && (cursor.role == Role::Key || cursor.is_bare));

    let range = question.lines().range(cursor.word.clone());
    let colon = if cursor.is_bare { ": " } else { "" };
    let keys = keys.into_iter().map(|key| (format!("{}{colon}", key.name), false, key));
    let values = values.into_iter().map(|value| (value.name.clone(), false, value));
    let functions = functions.into_iter().map(|function| match (cursor.role, takes_snippets) {
        (Role::Value, true) => (format!("{{{}: $0}}", function.name), true, function),
        (Role::Value, false) => (format!("{{{}: }}", function.name), false, function),
        _ => (format!("{}{colon}", function.name), false, function),
    });
    let mut seen = HashSet::new();
    let offered = values.chain(keys).chain(functions);
    let offered = offered.filter(|(.., it)| it.is_offered && seen.insert(it.name.clone()));
    let items = offered.map(|(new_text, is_snippet, symbol)| {
        let rank = match symbol.kind {
            CompletionItemKind::Function => 2,
            _ => u8::from(!symbol.is_required),
        };
        CompletionItem {
            sort_text: Some(format!("{rank}{}", symbol.name)),
            label: symbol.name,
            kind: Some(symbol.kind),
            detail: Some(symbol.detail).filter(|detail| !detail.is_empty()),
            documentation: Some(symbol.description)
                .filter(|text| !text.is_empty())
                .map(|text| Documentation::MarkupContent(markdown(text))),
            insert_text_format: is_snippet.then_some(InsertTextFormat::Snippet),
            text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit { range, new_text })),
            ..CompletionItem::default()
        }
    });
    items.collect()
}

pub(crate) fn hover(question: &Question) -> Option<Hover> {
    let (cursor, Symbol { name, detail, description, .. }) = question.symbol()?;
    let mut parts = vec![format!("`{name}`"), detail, description];
    parts.retain(|part| !part.is_empty());
    (parts.len() > 1).then(|| Hover {
        contents: Contents::MarkupContent(markdown(parts.join("\n\n"))),
        range: Some(question.lines().range(cursor.word)),
    })
}

pub(crate) fn definition(question: &Question) -> Vec<Location> {
    let spans = question.symbol().map(|(_, symbol)| symbol.definitions).unwrap_or_default();
    spans.iter().filter_map(|span| question.project.location(span)).collect()
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}
