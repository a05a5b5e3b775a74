//! One property in a plan: its value, or just the parts of it that change.

use std::collections::HashSet;
use std::time::Duration;

use calor_model::{Data, MASK, Unknown, Value};
use similar::{Algorithm, ChangeTag, TextDiff};

use crate::Tone::{Added, Plain, Quiet, Removed};
use crate::plan::Writer;
use crate::{Passage, Tone, count};

/// Characters of a new resource's value, and of a value that changes.
const BRIEF: usize = 80;
const LONG: usize = 1000;

/// Lines of one property's difference, and of what is unchanged around each part of it.
const MOST_LINES: usize = 60;
const CONTEXT: usize = 2;

/// After this a difference is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

impl Writer {
    /// A property of a new resource.
    pub(crate) fn value(self, text: &mut Passage, name: &str, value: &Value) {
        text.add(Quiet, format_args!("{name}:"));
        match self.lines(value).filter(|lines| lines.len() > 1) {
            Some(lines) if self.full => {
                text.end();
                lines.iter().for_each(|line| _ = text.indent(2).plain(line).end());
            }
            Some(lines) => _ = text.plain(format_args!(" ({})", count(lines.len(), "line"))).end(),
            None => match self.table(value) {
                Some(rows) if rows.len() == 1 => {
                    _ = text.indent(1).plain(self.inline(value, LONG)).end()
                }
                Some(rows) => {
                    self.rows(text.end(), rows.iter().map(|row| (Plain, ' ', &**row)).collect())
                }
                None => _ = text.indent(1).plain(self.inline(value, BRIEF)).end(),
            },
        }
    }

    /// The items of a long list of flat maps, such as rules, where the end of each is what matters.
    fn table(self, value: &Value) -> Option<Vec<String>> {
        let is_row = |item: &Value| item.as_map().is_some() && item.depth() <= 1;
        let is_long = || Self { full: false, ..self }.inline(value, LONG).chars().count() > BRIEF;
        self.items(value).filter(|_| value.items().iter().all(is_row) && is_long())
    }

    /// `remark` goes at the end of the first line about each part that differs.
    pub(crate) fn difference(
        self,
        text: &mut Passage,
        path: &str,
        [old, new]: [&Value; 2],
        remark: &Passage,
    ) {
        if let Some(parts) = self.parts(path, old, new) {
            let changed = parts.iter().filter(|(_, [old, new])| old != new);
            return changed.for_each(|(path, pair)| self.difference(text, path, *pair, remark));
        }
        text.add(Quiet, format_args!("{path}:"));
        if old == new {
            // What the cloud holds instead is not known.
            text.plain(" is set again").append(remark).end();
            return;
        }
        let [old_text, new_text] = self.around_difference(old, new);
        let is_short = old_text.len() + new_text.len() <= BRIEF;
        let is_multiline =
            |value: &Value| value.as_str().is_some_and(|text| text.trim_end().contains('\n'));
        let has_lines = is_multiline(old)
            || is_multiline(new)
            || (!is_short && old.as_list().or(new.as_list()).is_some());
        match self.lines(old).zip(self.lines(new)).or_else(|| self.items(old).zip(self.items(new)))
        {
            Some((old, new)) if has_lines && old != new => {
                self.line_difference(text.append(remark).end(), &old, &new);
            }
            _ if is_short => {
                text.indent(1).add(Removed, old_text).plain(" → ").add(Added, new_text);
                text.append(remark).end();
            }
            _ => {
                text.append(remark).end();
                text.indent(2).add(Removed, format_args!("- {old_text}")).end();
                text.indent(2).add(Added, format_args!("+ {new_text}")).end();
            }
        }
    }

    /// Both on a line each, without a long beginning that they share.
    fn around_difference(self, old: &Value, new: &Value) -> [String; 2] {
        let clipped = [old, new].map(|value| self.inline(value, LONG));
        if self.full || clipped[0] != clipped[1] {
            return clipped;
        }
        let whole = [old, new].map(|value| Self { full: true, ..self }.inline(value, LONG));
        let shared = whole[0].chars().zip(whole[1].chars()).take_while(|(old, new)| old == new);
        match shared.count().saturating_sub(BRIEF / 2) {
            0 => clipped,
            skipped => whole.map(|it| {
                self.clip(['…'].into_iter().chain(it.chars().skip(skipped)).collect(), LONG)
            }),
        }
    }

    /// Whether an item has only changed its place, so that pairing by place would invent changes.
    fn has_shifted(self, before: &[Value], after: &[Value]) -> bool {
        let differing = || before.iter().zip(after).filter(|(old, new)| old != new);
        let spell = |item: &Value| item.as_map().map(|_| self.inline(item, LONG));
        let left: HashSet<String> = differing().filter_map(|(old, _)| spell(old)).collect();
        differing().any(|(old, new)| {
            spell(new).is_some_and(|it| left.contains(&it) && Some(it) != spell(old))
        })
    }

    /// The matching parts of two maps, or of two equally long lists, that differ.
    fn parts<'a>(
        self,
        path: &str,
        old: &'a Value,
        new: &'a Value,
    ) -> Option<Vec<(String, [&'a Value; 2])>> {
        let parts: Vec<_> = match (old.data(), new.data()) {
            _ if self.hides(old) || self.hides(new) => return None,
            (Data::List(before), Data::List(after)) if self.has_shifted(before, after) => {
                return None;
            }
            (Data::Map(before), Data::Map(after)) => {
                let keys =
                    before.keys().chain(after.keys().filter(|key| !before.contains_key(*key)));
                keys.map(|key| (format!("{path}.{key}"), [&old[key], &new[key]])).collect()
            }
            (Data::List(before), Data::List(after)) if before.len() == after.len() => {
                let pairs = before.iter().zip(after.iter()).enumerate();
                pairs.map(|(at, (old, new))| (format!("{path}[{at}]"), [old, new])).collect()
            }
            _ => return None,
        };
        parts.iter().any(|(_, [old, new])| old != new).then_some(parts)
    }

    fn line_difference(self, text: &mut Passage, old: &[String], new: &[String]) {
        let [old, new] =
            [old, new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
        let mut settings = TextDiff::configure();
        let diff =
            settings.algorithm(Algorithm::Patience).timeout(DIFF_TIME).diff_slices(&old, &new);
        let mut lines = Vec::new();
        for (number, hunk) in diff.grouped_ops(CONTEXT).iter().enumerate() {
            lines.extend((number > 0).then_some((Quiet, ' ', "⋮")));
            lines.extend(hunk.iter().flat_map(|step| diff.iter_changes(step)).map(|line| {
                match line.tag() {
                    ChangeTag::Equal => (Quiet, ' ', line.value()),
                    ChangeTag::Delete => (Removed, '-', line.value()),
                    ChangeTag::Insert => (Added, '+', line.value()),
                }
            }));
        }
        self.rows(text, lines);
    }

    fn rows(self, text: &mut Passage, lines: Vec<(Tone, char, &str)>) {
        let shown = if self.full { lines.len() } else { lines.len().min(MOST_LINES) };
        for (tone, sign, line) in &lines[..shown] {
            let line = self.clip(line.replace('\t', "    "), LONG);
            text.indent(2).add(*tone, format!("{sign} {line}").trim_end_matches(' ')).end();
        }
        if shown < lines.len() {
            let more = count(lines.len() - shown, "more line");
            text.indent(2).add(Quiet, format_args!("… {more} ({} shows all)", self.expander)).end();
        }
    }

    fn hides(self, value: &Value) -> bool {
        value.is_secret() && !self.show_secrets
    }

    fn lines(self, value: &Value) -> Option<Vec<String>> {
        let text = value.as_str().filter(|_| !self.hides(value))?;
        Some(text.split_terminator('\n').map(str::to_owned).collect())
    }

    fn items(self, value: &Value) -> Option<Vec<String>> {
        let items =
            value.as_list().or(value.is_null().then_some(&[])).filter(|_| !self.hides(value))?;
        Some(items.iter().map(|item| self.inline(item, LONG)).collect())
    }

    pub(crate) fn inline(self, value: &Value, limit: usize) -> String {
        if value.is_null() {
            return "(unset)".to_owned();
        }
        let mut line = String::new();
        // No character takes more than four bytes.
        self.write(&mut line, value, if self.full { usize::MAX } else { 4 * limit });
        self.clip(line, limit)
    }

    fn write(self, line: &mut String, value: &Value, limit: usize) {
        let (brackets, keys) = match value.data() {
            Data::Unknown(Unknown::IdOf(address)) => return *line += &format!("(id of {address})"),
            Data::Unknown(Unknown::From(address)) => {
                return *line += &format!("(known after {address})");
            }
            Data::Unknown(_) => return *line += &value.to_string(),
            _ if self.hides(value) => return *line += MASK,
            Data::List(_) => (['[', ']'], value.entries().keys()),
            Data::Map(map) => (['{', '}'], map.keys()),
            _ => return *line += &serde_json::to_string(&value.revealed()).unwrap_or_default(),
        };
        line.push(brackets[0]);
        let keys = keys.map(|key| format!("{key}: ")).chain(std::iter::repeat(String::new()));
        for (position, (item, key)) in value.children().zip(keys).enumerate() {
            if line.len() > limit {
                break;
            }
            line.extend([if position == 0 { "" } else { ", " }, &key]);
            self.write(line, item, limit);
        }
        line.push(brackets[1]);
    }

    fn clip(self, line: String, limit: usize) -> String {
        match line.char_indices().nth(limit).filter(|_| !self.full) {
            Some((cut, _)) => format!("{}…", &line[..cut]),
            None => line,
        }
    }
}
