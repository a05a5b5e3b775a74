//! The language of `policy.yaml`, as far as a token can answer it.

use std::iter::Peekable;

/// Of brackets and `not`.
const DEEPEST: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    Role(String),
    Named(String),
    User(String),
    Project(String),
    /// The token is scoped to the system, and so to no project.
    System,
    AdminProject,
    Not(Box<Rule>),
    /// With none, it holds.
    All(Vec<Rule>),
    /// With none, it does not.
    Any(Vec<Rule>),
}

type Words<'a> = Peekable<std::vec::IntoIter<&'a str>>;

impl Rule {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut words = words(text).into_iter().peekable();
        if words.peek().is_none() {
            return Ok(Self::All(Vec::new()));
        }
        let rule = any(&mut words, 0)?;
        words.next().map_or(Ok(rule), |word| Err(format!("`{word}` is out of place")))
    }

    /// The rules that it names.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Named(name) => vec![name],
            Self::Not(rule) => rule.names(),
            Self::All(rules) | Self::Any(rules) => rules.iter().flat_map(Self::names).collect(),
            _ => Vec::new(),
        }
    }
}

/// Brackets count only at the ends of a word, since `%(project_id)s` has some inside.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        let opened = word.trim_start_matches('(');
        let bare = opened.trim_end_matches(')');
        words.extend(std::iter::repeat_n("(", word.len() - opened.len()));
        words.extend(Some(bare).filter(|bare| !bare.is_empty()));
        words.extend(std::iter::repeat_n(")", opened.len() - bare.len()));
    }
    words
}

fn any(words: &mut Words<'_>, depth: usize) -> Result<Rule, String> {
    let all =
        |words: &mut Words<'_>| joined(words, "and", |words| one(words, depth)).map(Rule::All);
    joined(words, "or", all).map(Rule::Any)
}

fn joined(
    words: &mut Words<'_>,
    by: &str,
    part: impl Fn(&mut Words<'_>) -> Result<Rule, String>,
) -> Result<Vec<Rule>, String> {
    let mut parts = vec![part(words)?];
    while words.next_if(|word| word.eq_ignore_ascii_case(by)).is_some() {
        parts.push(part(words)?);
    }
    Ok(parts)
}

fn one(words: &mut Words<'_>, depth: usize) -> Result<Rule, String> {
    match words.next().ok_or("it ends too early")? {
        _ if depth > DEEPEST => Err(format!("it nests past the limit of {DEEPEST} levels")),
        "(" => {
            let inner = any(words, depth + 1)?;
            words.next_if_eq(&")").map(|_| inner).ok_or_else(|| "a `(` is not closed".to_owned())
        }
        word if word.eq_ignore_ascii_case("not") => Ok(Rule::Not(one(words, depth + 1)?.into())),
        "@" => Ok(Rule::All(Vec::new())),
        "!" => Ok(Rule::Any(Vec::new())),
        word => check(word).ok_or_else(|| format!("calor has no check `{word}`")),
    }
}

fn check(word: &str) -> Option<Rule> {
    Some(match word.split_once(':')? {
        // Heat's target is the token's own project.
        ("project_id", "%(project_id)s") => Rule::Not(Rule::System.into()),
        (_, value) if value.is_empty() || value.contains('%') => return None,
        ("role", name) => Rule::Role(name.to_owned()),
        ("rule", name) => Rule::Named(name.to_owned()),
        ("user_id", id) => Rule::User(id.to_owned()),
        ("project_id", id) => Rule::Project(id.to_owned()),
        ("system_scope", "all") => Rule::System,
        ("is_admin_project", "True") => Rule::AdminProject,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_binds_tighter_than_or_and_mistakes_are_named() {
        let parsed = |text| Rule::parse(text).map(|rule| format!("{rule:?}"));
        let expected =
            r#"Any([All([Role("a")]), All([Not(Role("b")), Any([All([Not(System)])])])])"#;
        assert_eq!(
            parsed("role:a OR not role:b and (project_id:%(project_id)s)"),
            Ok(expected.into())
        );
        for (text, problem) in [
            ("role:a or", "it ends too early"),
            ("(role:a", "a `(` is not closed"),
            ("role:a role:b", "`role:b` is out of place"),
            ("user_id:%(user_id)s", "calor has no check `user_id:%(user_id)s`"),
        ] {
            assert_eq!(parsed(text), Err(problem.into()));
        }
    }
}
