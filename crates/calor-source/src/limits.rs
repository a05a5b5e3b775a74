//! Bounds on a stack's files. Each is far above real use.

/// Bytes in one file.
pub const FILE_BYTES: usize = 16 << 20;

/// Bytes in all of a stack's files.
pub const SOURCE_BYTES: usize = 256 << 20;

/// Files in one stack.
pub const FILES: usize = 20_000;

/// Keys and values in one document, counting what an alias stands for each time it is used.
pub const NODES: usize = 1_000_000;

/// Steps in rendering one file with Jinja.
pub const JINJA_STEPS: u64 = 1_000_000;
