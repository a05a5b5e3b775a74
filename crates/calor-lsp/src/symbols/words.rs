//! What the language's own words mean.

use gen_lsp_types::CompletionItemKind;

use super::Symbol;

/// A line for each word: its spellings, a colon and a space, and its meaning.
const GLOSSARY: &str = include_str!("words.txt");

pub(super) fn explain(word: &str) -> Symbol {
    let mut lines = GLOSSARY.lines().filter_map(|line| line.split_once(": "));
    let line = lines.find(|(words, _)| words.split(' ').any(|known| known == word));
    let description = line.map(|(_, meaning)| meaning.to_owned()).unwrap_or_default();
    Symbol { description, ..Symbol::new(word, CompletionItemKind::Keyword) }
}

pub(super) fn explained<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<Symbol> {
    words.into_iter().map(explain).collect()
}
