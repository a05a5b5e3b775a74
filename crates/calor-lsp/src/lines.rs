//! Between byte offsets and the protocol's positions, whose columns count UTF-16 units.

use gen_lsp_types::{Position, Range};

const BOM: char = '\u{feff}';

/// Offsets start after a BOM, as those of spans do. Positions count it, as an editor that sent it does.
pub(crate) struct Lines<'a> {
    text: &'a str,
    has_bom: bool,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(whole: &'a str) -> Self {
        let text = without_bom(whole);
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = ends.filter(|at| !text[*at..].starts_with("\r\n"));
        let starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        Self { text, has_bom: text.len() < whole.len(), starts }
    }

    /// A position past the end of its line, or of the text, is that end.
    pub(crate) fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.starts.get(line as usize) else { return self.text.len() };
        let mut units = usize::from(self.has_bom && line == 0);
        let before = self.text[start..].chars().take_while(|letter| {
            units += letter.len_utf16();
            units <= character as usize && !matches!(letter, '\n' | '\r')
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    pub(crate) fn range(&self, range: std::ops::Range<usize>) -> Range {
        Range { start: self.position(range.start), end: self.position(range.end) }
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|start| *start <= offset) - 1;
        let units = self.text[self.starts[line]..offset].encode_utf16().count();
        let character = units + usize::from(self.has_bom && line == 0);
        Position { line: line as u32, character: character as u32 }
    }
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}
