use std::fmt::Display;

/// What a stretch of text means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Quiet,
    Note,
    Added,
    Changed,
    Replaced,
    Removed,
}

/// Lines of text in tones.
#[derive(Default)]
pub struct Passage {
    lines: Vec<Vec<(Tone, String)>>,
    unended: Vec<(Tone, String)>,
}

impl Passage {
    pub fn lines(&self) -> &[Vec<(Tone, String)>] {
        &self.lines
    }

    pub(crate) fn add(&mut self, tone: Tone, part: impl Display) -> &mut Self {
        self.unended.push((tone, part.to_string()));
        self
    }

    pub(crate) fn plain(&mut self, part: impl Display) -> &mut Self {
        self.add(Tone::Plain, part)
    }

    pub(crate) fn indent(&mut self, columns: usize) -> &mut Self {
        self.plain(" ".repeat(columns))
    }

    /// `remark` is part of a line.
    pub(crate) fn append(&mut self, remark: &Self) -> &mut Self {
        self.unended.extend_from_slice(&remark.unended);
        self
    }

    pub(crate) fn end(&mut self) -> &mut Self {
        self.lines.push(std::mem::take(&mut self.unended));
        self
    }
}
