//! The yaql query language.
