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

/// The keys of a function that takes a map.
pub(super) fn arguments(function: &str) -> &'static [&'static str] {
    match function {
        "str_replace" | "str_replace_strict" | "str_replace_vstrict" => &["template", "params"],
        "repeat" => &["for_each", "template", "permutations"],
        "yaql" => &["expression", "data"],
        "make_url" => {
            &["scheme", "username", "password", "host", "port", "path", "query", "fragment"]
        }
        _ => &[],
    }
}
