//! Spells as filters two things that minijinja lacks: `%` on text, and a list or map that a
//! template changes. Lines keep their numbers.

use minijinja::machinery::{Token, tokenize};

/// The filters' names, which no template is likely to use.
pub(super) const PERCENT: &str = "calor_percent";
pub(super) const CHANGEABLE: &str = "calor_changeable";

const KEYWORDS: [&str; 8] = ["and", "else", "for", "if", "in", "is", "not", "or"];

/// A text that is no template is left as it is, for the parser to say why.
pub(super) fn for_minijinja(text: &str) -> String {
    let found = tokenize(text, false, Default::default(), Default::default());
    let Ok(found) = found.collect::<Result<Vec<_>, _>>() else { return text.to_owned() };
    let (tokens, spans): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let (start, end) =
        (|at: usize| spans[at].start_offset as usize, |at: usize| spans[at].end_offset as usize);
    let mut edits = Vec::new();
    // For each open bracket: whether its last operator is one of a product, and whether the filter
    // that stands for a `%` is still open.
    let mut levels = vec![(false, false)];
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| &tokens[at]);
        let is_closer =
            matches!(token, Token::BracketClose | Token::ParenClose | Token::BraceClose);
        let Some((in_product, is_open)) = levels.last_mut() else { break };
        if is_closer || ends_operand(before, token) {
            let was_open = std::mem::take(is_open);
            edits.extend(was_open.then(|| (start(at)..start(at), ") ".to_owned())));
            // A filter would take only the product's last factor.
            if matches!(token, Token::Mod) && !*in_product {
                edits.push((start(at)..end(at), format!("|{PERCENT}(")));
                *is_open = true;
            }
            *in_product = !*is_open
                && matches!(token, Token::Mul | Token::Div | Token::FloorDiv | Token::Mod);
        } else if matches!(token, Token::Pow) && !*is_open {
            *in_product = true;
        }
        match token {
            Token::BracketOpen | Token::ParenOpen | Token::BraceOpen => levels.push((false, false)),
            _ if is_closer => drop(levels.pop()),
            Token::BlockEnd if assigns_collection(&tokens[..at]) => {
                edits.push((start(at)..start(at), format!("|{CHANGEABLE} ")));
            }
            _ => {}
        }
    }
    let (mut rewritten, mut done) = (String::new(), 0);
    for (range, new) in edits {
        rewritten.extend([text.get(done..range.start).unwrap_or_default(), &new]);
        done = range.end;
    }
    rewritten + text.get(done..).unwrap_or_default()
}

/// Whether the token binds no more tightly than `%` does.
fn ends_operand(before: Option<&Token>, token: &Token) -> bool {
    match token {
        Token::Ident(word) => {
            KEYWORDS.contains(word) && !matches!(before, Some(Token::Dot | Token::Pipe))
        }
        Token::Minus => !matches!(before, Some(Token::Mod | Token::Pow)),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => {
            false
        }
        Token::BracketOpen | Token::ParenOpen | Token::BraceOpen => false,
        Token::Dot | Token::Pipe | Token::Pow => false,
        _ => true,
    }
}

/// Whether the tokens end with `{% set NAME = [...]` or `{% set NAME = {...}`.
fn assigns_collection(tokens: &[Token]) -> bool {
    let tag = tokens.rsplit(|token| matches!(token, Token::BlockStart)).next().unwrap_or_default();
    matches!(
        tag,
        [
            Token::Ident("set"),
            Token::Ident(_),
            Token::Assign,
            Token::BracketOpen | Token::BraceOpen,
            ..,
            Token::BracketClose | Token::BraceClose
        ]
    )
}
