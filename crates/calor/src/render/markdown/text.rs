//! Markdown in which other people's text stays text: all of that goes into code spans and blocks,
//! where GitHub and GitLab see no link, image, mention, HTML or quick action.

use crate::terminal::neutralise;

/// Characters of one line or span. A longer one would crowd out all else.
const LONGEST: usize = 1200;

/// A run of backticks is broken up before it is as long as this, so no text can end a block.
pub(super) const FENCE: &str = "````";

pub(super) fn code(text: &str) -> String {
    let text = line(text);
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (mark, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{mark}{gap}{text}{gap}{mark}")
}

/// What can stand as one line between two [`FENCE`]s.
pub(super) fn line(text: &str) -> String {
    let mut safe = neutralise(text, &[]);
    if let Some((cut, _)) = safe.char_indices().nth(LONGEST) {
        safe.replace_range(cut.., "…");
    }
    safe.replace(FENCE, "``\u{200b}``\u{200b}")
}

/// The first few names, and how many more there are.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| code(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
