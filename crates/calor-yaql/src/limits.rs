//! What an expression may cost.

/// Bounds on parsing and evaluation. They count work, not time, so a verdict is the same on every
/// machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Units of work: about one for each operation, item visited, or 32 bytes of text read.
    pub steps: usize,
    /// Bytes of strings and collections built in one evaluation, those since freed included.
    pub memory: usize,
    /// Levels of nesting: in the expression, in the data, and of calls and lazy sequences in
    /// progress.
    ///
    /// This is what protects the stack. Allow 8 KiB of it for each level in a debug build.
    pub depth: usize,
    /// Bytes of expression text.
    pub expression_size: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 2_000_000, memory: 128 << 20, depth: 500, expression_size: 256 << 10 }
    }
}
