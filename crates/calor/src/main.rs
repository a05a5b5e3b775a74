//! An OpenStack orchestration engine for Heat templates.

fn main() {}
