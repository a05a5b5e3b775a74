//! YAML 1.1 and JSON with spans, and the bundle of a stack's files.
