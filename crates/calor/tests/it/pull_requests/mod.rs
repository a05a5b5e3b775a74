//! What a pull request is given: a comment, lint, and the verdict of the team's rules.

mod comments;
mod lint;
mod recipes;
mod rules;
