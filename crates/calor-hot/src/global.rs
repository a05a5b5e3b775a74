//! The keys of the files that a service adds to a source, from its operator's settings.

/// What each begins with.
pub const FOLDER: &str = "<global>/";
/// A `resource_registry` that lies under the stack's own.
pub const ENVIRONMENT: &str = "<global>/environment";
/// By type, values for the properties that templates leave out.
pub const PROPERTY_DEFAULTS: &str = "<global>/property defaults";
