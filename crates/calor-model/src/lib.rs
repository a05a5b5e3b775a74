//! Values, expressions, modules, schemas and diagnostics.
