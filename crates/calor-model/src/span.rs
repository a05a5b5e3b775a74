use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// A file's name, as users should see it, and its text.
pub struct SourceFile {
    name: String,
    text: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
    /// Kept with the file, since whoever finds a mistake on a line may not know what else is on it.
    secret_lines: Mutex<BTreeSet<usize>>,
}

/// A stretch of a file. The default span points nowhere.
#[derive(Clone, Default)]
pub struct Span {
    file: Option<Arc<SourceFile>>,
    start: u32,
    end: u32,
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Arc<Self> {
        let (line_starts, secret_lines) = Default::default();
        Arc::new(Self { name: name.into(), text: text.into(), line_starts, secret_lines })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let (line, start) = self.line_and_start(offset);
        Position { line, column: self.text[start..offset].chars().count() + 1 }
    }

    /// Unlike [`SourceFile::position`], it takes no longer on a file of one long line.
    pub fn line(&self, offset: usize) -> usize {
        self.line_and_start(offset).0
    }

    fn secret_lines(&self) -> MutexGuard<'_, BTreeSet<usize>> {
        self.secret_lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn line_and_start(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

impl Span {
    /// The bytes `range` of `file`, moved back to whole characters inside it.
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        let clamp = |at| u32::try_from(file.text.floor_char_boundary(at)).unwrap_or(0);
        let start = clamp(range.start);
        Self { file: Some(file.clone()), start, end: clamp(range.end).max(start) }
    }

    pub fn file(&self) -> Option<&Arc<SourceFile>> {
        self.file.as_ref()
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn position(&self) -> Option<Position> {
        Some(self.file.as_ref()?.position(self.start as usize))
    }

    pub fn line(&self) -> Option<usize> {
        Some(self.file.as_ref()?.line(self.start as usize))
    }

    /// `file:line`, unless the span points nowhere.
    pub fn location(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?.name, self.line()?))
    }

    /// This span, or `fallback` if it points nowhere.
    pub fn or<'a>(&'a self, fallback: &'a Span) -> &'a Span {
        if self.file.is_some() { self } else { fallback }
    }

    /// Notes that a secret is written here, so that no diagnostic quotes these lines.
    pub fn hide(&self) {
        if let Some((file, lines)) = self.lines() {
            file.secret_lines().extend(lines);
        }
    }

    /// Whether a secret is written on one of its lines.
    pub fn is_hidden(&self) -> bool {
        self.lines().is_some_and(|(file, lines)| file.secret_lines().range(lines).next().is_some())
    }

    /// Only its start.
    pub fn start(&self) -> Span {
        Self { end: self.start, ..self.clone() }
    }

    fn lines(&self) -> Option<(&SourceFile, RangeInclusive<usize>)> {
        let (file, range) = (self.file.as_deref()?, self.range());
        let last = range.end.saturating_sub(1).max(range.start);
        Some((file, file.line(range.start)..=file.line(last)))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.location().as_deref().unwrap_or("nowhere"))
    }
}
