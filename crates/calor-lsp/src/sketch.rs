//! Reads YAML or JSON that may be half typed, for its shape alone.
//!
//! A parser stops at the first mistake, and a file in an editor has one most of the time. This goes
//! by indentation instead: an open bracket or quote ends with its block, a word among keys is a
//! key, and a line that fits nowhere is passed over. Every scalar is text, and aliases stay words.

use std::ops::Range;
use std::sync::Arc;

use calor_model::limits::VALUE_DEPTH;
use calor_model::{SourceFile, Span, Step};
use calor_source::{Entry, File, Node};

use crate::lines::without_bom;

/// The word at some offset.
pub(crate) struct Cursor {
    /// Leads to the map of which the word is a key, or else to the word itself.
    pub path: Vec<Step>,
    pub role: Role,
    /// Without its quotes.
    pub word: Range<usize>,
    /// No quotes are around it, and no colon follows it.
    pub is_bare: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Key,
    Value,
    /// It starts a block, so a colon would make it a key.
    Either,
}

/// The file's tree: the parser's if there is one.
pub(crate) fn tree(file: &File) -> Node {
    match file.template() {
        Ok(document) => document.root.clone(),
        Err(_) => Reader::new(&SourceFile::new(file.name(), without_bom(file.text())), None).root(),
    }
}

/// The word that `offset` touches.
pub(crate) fn word_at(text: &str, offset: usize) -> Option<Cursor> {
    let file = SourceFile::new("", text);
    let mut reader = Reader::new(&file, Some(offset));
    reader.root();
    reader.cursor
}

/// The word that a letter typed at `offset` would be part of. It may be empty.
pub(crate) fn word_to_be(text: &str, offset: usize) -> Option<Cursor> {
    let (before, after) = text.split_at_checked(offset)?;
    let cursor = word_at(&[before, "x", after].concat(), offset)?;
    let word = cursor.word.start..cursor.word.end.checked_sub(1)?;
    (word.end >= offset).then_some(Cursor { word, ..cursor })
}

/// Only stops at ASCII, so every offset is between characters.
struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    at: usize,
    line_start: usize,
    path: Vec<Step>,
    wanted: Option<usize>,
    cursor: Option<Cursor>,
}

struct Word {
    range: Range<usize>,
    is_quoted: bool,
    has_colon: bool,
}

impl<'a> Reader<'a> {
    fn new(file: &'a Arc<SourceFile>, wanted: Option<usize>) -> Self {
        Self { file, at: 0, line_start: 0, path: Vec::new(), wanted, cursor: None }
    }

    fn root(&mut self) -> Node {
        while self.next_word().is_some() && (self.peek(0) == b'%' || self.is_at("---")) {
            self.skip_line();
        }
        self.block(0, false)
    }

    /// A value whose lines are indented by `floor` or more. After a key, a list may be one less.
    fn block(&mut self, floor: usize, follows_key: bool) -> Node {
        let line = self.line_start;
        let column = loop {
            let Some(column) = self.next_word() else { return Node::default() };
            let allowance = usize::from(follows_key && self.is_at("-"));
            if column + allowance < floor || self.path.len() >= VALUE_DEPTH {
                return Node::default();
            }
            if !matches!(self.peek(0), b'&' | b'!') {
                break column;
            }
            self.skip_until(|byte| byte.is_ascii_whitespace());
        };
        let is_inline = follows_key && line == self.line_start;
        match self.peek(0) {
            b'[' | b'{' => return self.flow(floor),
            b'|' | b'>' => return self.text_block(floor),
            _ if self.is_at("-") && !is_inline => return self.list(column),
            _ => {}
        }
        let word = self.word(false);
        if is_inline {
            return self.scalar(&word, Role::Value);
        }
        if word.has_colon || (self.next_word() == Some(column) && !self.is_at("-")) {
            self.map(column, word)
        } else {
            self.scalar(&word, Role::Either)
        }
    }

    fn map(&mut self, column: usize, first: Word) -> Node {
        let (start, mut key, mut entries) = (first.range.start, first, Vec::new());
        loop {
            entries.push(self.entry(&key, |reader| reader.block(column + 1, true)));
            if !self.next_line_at(column) {
                return Node::map(self.span(start..self.at), entries);
            }
            key = self.word(false);
        }
    }

    fn list(&mut self, column: usize) -> Node {
        let (start, mut items) = (self.at, Vec::new());
        loop {
            self.at += 1;
            items.push(self.inside(items.len().into(), |reader| reader.block(column + 1, false)));
            if !self.next_line_at(column) || !self.is_at("-") {
                return Node::list(self.span(start..self.at), items);
            }
        }
    }

    fn text_block(&mut self, floor: usize) -> Node {
        let (start, mut lines) = (self.at, Vec::new());
        self.skip_line();
        while self.next_word().is_some_and(|column| column >= floor) {
            let from = self.at;
            self.skip_line();
            lines.push(&self.file.text()[from..self.at]);
        }
        Node::scalar(self.span(start..self.at), lines.join("\n"))
    }

    /// What is in brackets or braces, or a word inside those.
    fn flow(&mut self, floor: usize) -> Node {
        let (start, opener) = (self.at, self.peek(0));
        if !matches!(opener, b'[' | b'{') {
            let word = self.word(true);
            return self.scalar(&word, Role::Value);
        }
        self.at += 1;
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        while let Some(column) = self.next_word().filter(|_| self.path.len() < VALUE_DEPTH) {
            match self.peek(0) {
                b']' | b'}' => {
                    self.at += 1;
                    break;
                }
                _ if column < floor => break,
                b',' => self.at += 1,
                b'[' | b'{' => items.push(self.inside(items.len().into(), |it| it.flow(floor))),
                _ => {
                    let word = self.word(true);
                    let entry = |reader: &mut Self| reader.entry(&word, |it| it.flow_value(floor));
                    if opener == b'{' {
                        entries.push(entry(self));
                        continue;
                    }
                    items.push(self.inside(items.len().into(), |reader| match word.has_colon {
                        true => Node::map(reader.span(word.range.clone()), [entry(reader)]),
                        false => reader.scalar(&word, Role::Value),
                    }));
                }
            }
        }
        let span = self.span(start..self.at);
        if opener == b'{' { Node::map(span, entries) } else { Node::list(span, items) }
    }

    fn flow_value(&mut self, floor: usize) -> Node {
        let is_given = self.next_word().is_some_and(|column| column >= floor)
            && !matches!(self.peek(0), b',' | b']' | b'}');
        if is_given { self.flow(floor) } else { Node::default() }
    }

    fn entry(&mut self, word: &Word, value: impl FnOnce(&mut Self) -> Node) -> Entry {
        self.note(word, Role::Key);
        let key = &self.file.text()[word.range.clone()];
        let value = if word.has_colon { self.inside(key.into(), value) } else { Node::default() };
        Entry { key: key.into(), key_span: self.span(word.range.clone()), value }
    }

    fn scalar(&mut self, word: &Word, role: Role) -> Node {
        self.note(word, role);
        Node::scalar(self.span(word.range.clone()), &self.file.text()[word.range.clone()])
    }

    fn inside(&mut self, step: Step, read: impl FnOnce(&mut Self) -> Node) -> Node {
        self.path.push(step);
        let node = read(self);
        self.path.pop();
        node
    }

    fn note(&mut self, word: &Word, role: Role) {
        if self.wanted.is_some_and(|at| (word.range.start..=word.range.end).contains(&at)) {
            let is_bare = !word.is_quoted && !word.has_colon;
            let (path, word) = (self.path.clone(), word.range.clone());
            self.cursor = Some(Cursor { path, role, word, is_bare });
        }
    }

    /// Reads to the end of the line at most, and takes the colon that follows.
    fn word(&mut self, is_in_flow: bool) -> Word {
        let quote = Some(self.peek(0)).filter(|byte| matches!(byte, b'"' | b'\''));
        self.at += usize::from(quote.is_some());
        let start = self.at;
        let is_flow_mark = |byte| is_in_flow && matches!(byte, b',' | b'[' | b']' | b'{' | b'}');
        while !self.is_at_line_end() {
            let (byte, next) = (self.peek(0), self.peek(1));
            match quote {
                Some(b'"') if byte == b'\\' && matches!(next, b'"' | b'\\') => self.at += 1,
                Some(b'\'') if byte == b'\'' && next == b'\'' => self.at += 1,
                Some(quote) if byte == quote => break,
                None if self.is_at(":") || (byte == b':' && is_flow_mark(next)) => break,
                None if is_flow_mark(byte) || (byte == b' ' && next == b'#') => break,
                _ => {}
            }
            self.at += 1;
        }
        let range = start..start + self.file.text()[start..self.at].trim_ascii_end().len();
        self.at += usize::from(quote == Some(self.peek(0)));
        self.skip_until(|byte| byte != b' ');
        let has_colon = self.peek(0) == b':';
        self.at += usize::from(has_colon);
        Word { range, is_quoted: quote.is_some(), has_colon }
    }

    /// Passes over lines that are indented further, and says whether the next is at `column`.
    fn next_line_at(&mut self, column: usize) -> bool {
        while self.next_word().is_some_and(|found| found > column) {
            self.skip_line();
        }
        self.next_word() == Some(column)
    }

    /// Passes over white space and comments, and gives the column of what follows.
    fn next_word(&mut self) -> Option<usize> {
        loop {
            match self.file.text().as_bytes().get(self.at)? {
                b'\n' | b'\r' => (self.at, self.line_start) = (self.at + 1, self.at + 1),
                b'#' => self.skip_line(),
                byte if byte.is_ascii_whitespace() => self.at += 1,
                _ => return Some(self.at - self.line_start),
            }
        }
    }

    fn skip_line(&mut self) {
        self.skip_until(|_| false);
    }

    fn skip_until(&mut self, stop: impl Fn(u8) -> bool) {
        while !self.is_at_line_end() && !stop(self.peek(0)) {
            self.at += 1;
        }
    }

    /// Whether `mark` is next, with white space after it.
    fn is_at(&self, mark: &str) -> bool {
        self.file.text().as_bytes()[self.at..].starts_with(mark.as_bytes())
            && self.peek(mark.len()).is_ascii_whitespace()
    }

    fn is_at_line_end(&self) -> bool {
        matches!(self.peek(0), b'\n' | b'\r')
    }

    /// The text's end reads as a line's.
    fn peek(&self, ahead: usize) -> u8 {
        self.file.text().as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.file, range)
    }
}
