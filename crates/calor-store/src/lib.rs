//! Stack state on SQLite, with migrations and encryption at rest.
