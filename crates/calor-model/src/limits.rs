//! Bounds on what a template may ask for. Each is far above real use.

/// Bytes in one value, counting a shared part each time it appears.
pub const VALUE_BYTES: usize = 64 << 20;

/// Levels of lists and maps in one value.
pub const VALUE_DEPTH: usize = 200;

/// Levels of nested templates and groups.
pub const MODULE_DEPTH: usize = 32;

/// Bytes that are read or built for one step of work.
pub const BYTES_PER_STEP: usize = 1024;

/// Resources in one stack, nested ones included.
pub const RESOURCES: usize = 250_000;
