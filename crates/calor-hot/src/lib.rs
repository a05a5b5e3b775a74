//! Heat templates and environments, compiled to a program.
