//! A guest's words, made fit for an event.

const LONGEST_LINE: usize = 400;

/// One line of bounded length, without colours or anything else that would steer a terminal.
pub(super) fn printable(text: &str) -> String {
    let (mut line, mut letters) = (String::new(), text.chars().peekable());
    for _ in 0..LONGEST_LINE {
        while letters.next_if_eq(&'\u{1b}').is_some() {
            if letters.next_if_eq(&'[').is_some() {
                letters.find(|letter| ('@'..='~').contains(letter));
            }
        }
        let Some(letter) = letters.next() else { return line };
        line.push(if letter.is_control() { ' ' } else { letter });
    }
    if letters.peek().is_some() { line + "…" } else { line }
}
