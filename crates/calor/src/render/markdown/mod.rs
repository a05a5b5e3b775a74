//! Plans as a pull request's comment.
//!
//! A command adds a section for each stack. They are printed together at its end, with the error
//! if it failed, since the limit on a comment's length holds for all of them.

mod layout;
mod text;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use calor_engine::{Change, OutputChange, Plan, Preface};
use calor_model::{Address, Diagnostic};
use calor_report::{Detail, Entry, Tone};

use super::plan::EXPANDER;
use super::{count, diagnostics, losses};
use crate::cloud::StackLocation;
use crate::{refusal, terminal};
use layout::{Block, Item, Rank, Section};
use text::{code, line, some_of};

/// Clones share their contents.
#[derive(Clone, Default)]
pub(crate) struct Comment(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    sections: Vec<Section>,
    /// The stacks that lose data, or may.
    losers: Vec<String>,
    errors: Vec<Diagnostic>,
}

impl Comment {
    pub(crate) fn add_plan(&self, location: &StackLocation, plan: &Plan, full: bool) {
        let mut section = review(location, &plan.preface(), &plan.changes, &plan.outputs, full);
        let obstacle = plan.check().err().map(|error| refusal::diagnostics(&error.into()));
        let offer = losses::offer(&location.key.name, &plan.losses);
        let warnings = obstacle.iter().flatten().chain(&offer).chain(&plan.warnings);
        section.blocks.push(remarks("**Warnings**\n\n", warnings));
        self.add(location, &plan.changes, section);
    }

    /// For a plan that was saved.
    pub(crate) fn add_review(
        &self,
        location: &StackLocation,
        preface: &Preface,
        changes: &[Change],
        outputs: &[OutputChange],
        full: bool,
    ) {
        self.add(location, changes, review(location, preface, changes, outputs, full));
    }

    pub(crate) fn add_drift(&self, location: &StackLocation, repairs: &[Change], full: bool) {
        let verdict = match repairs.len() {
            0 => "The cloud matches the record.".to_owned(),
            drifted => format!(
                "**{} drifted.** `calor up --refresh` would do this:",
                count(drifted, "resource")
            ),
        };
        let head = format!("{}{verdict}\n\n", heading("Drift of", location));
        let entries = calor_report::entries(repairs, detail(full), EXPANDER);
        let blocks = vec![differences("", &entries, rank)];
        self.add(location, &[], Section { head, blocks });
    }

    /// It goes ahead of the plans.
    pub(crate) fn add_error(&self, error: &anyhow::Error) {
        let mut found = refusal::diagnostics(error);
        found.sort_by_key(|diagnostic| diagnostic.severity);
        self.contents().errors.extend(found);
    }

    pub(crate) fn print(&self) -> Result<()> {
        let Contents { mut sections, losers, errors } = std::mem::take(&mut *self.contents());
        if !errors.is_empty() {
            let head = "### Refused or failed\n\n".to_owned();
            sections.insert(0, Section { head, blocks: vec![remarks("", &errors)] });
        }
        let preamble = match sections.len() > 1 && !losers.is_empty() {
            true => caution(&[format!("**Data is at stake in** {}", some_of(&losers))]),
            false => String::new(),
        };
        terminal::print_verbatim(&layout::lay_out(preamble, &sections))
    }

    fn add(&self, location: &StackLocation, changes: &[Change], section: Section) {
        let mut contents = self.contents();
        let loses = changes.iter().any(|change| change.loses_data);
        contents.losers.extend(loses.then(|| location.key.name.clone()));
        contents.sections.push(section);
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn review(
    location: &StackLocation,
    preface: &Preface,
    changes: &[Change],
    outputs: &[OutputChange],
    full: bool,
) -> Section {
    let gone = calor_report::gone_with_data(&preface.drift);
    let gone = (!gone.is_empty()).then_some(("Gone from the cloud, with its data:", gone));
    let lost = calor_report::losses(changes).chain(gone);
    let lost: Vec<_> = lost.map(|(words, all)| format!("**{words}** {}", some_of(&all))).collect();
    let mut head = heading("Plan for", location) + &caution(&lost);
    head += &match changes.is_empty() && outputs.is_empty() {
        true => "No changes.\n\n".to_owned(),
        false => format!("**{}**\n\n", calor_engine::summary(changes, outputs)),
    };
    if let Some(left_out) = &preface.left_out {
        let left_out: Vec<_> = left_out.iter().map(Address::as_str).collect();
        head += "This is for a part of the stack.";
        if !left_out.is_empty() {
            head += &format!(" It leaves out changes to {}.", some_of(&left_out));
        }
        head += "\n\n";
    }
    if preface.is_offline {
        head += "Offline: calor did not look at the cloud, so this plan goes by its records.\n\n";
    }
    let entries = calor_report::entries(changes, detail(full), EXPANDER);
    let outputs = calor_report::output_entries(outputs, detail(full), EXPANDER);
    let drift = calor_report::drift_entries(&preface.drift, detail(full), EXPANDER);
    let mut changes = differences("", &entries, rank);
    changes.items.extend(differences("", &outputs, |_| Rank::Aside).items);
    let drift = differences("**Not as recorded**\n\n", &drift, |_| Rank::Warning);
    Section { head, blocks: vec![changes, drift] }
}

fn detail(full: bool) -> Detail {
    Detail { full, show_secrets: false }
}

fn heading(title: &str, location: &StackLocation) -> String {
    let place = location.to_string().replace('`', "");
    format!("### {title} stack {}\n\nIn {}\n\n", code(&location.key.name), code(&place))
}

fn caution(lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        _ => format!("> [!CAUTION]\n> {}\n\n", lines.join("\n>\n> ")),
    }
}

fn rank(entry: &Entry) -> Rank {
    match entry.tone {
        _ if entry.alarm.is_some() => Rank::Loss,
        Tone::Removed | Tone::Replaced => Rank::Destruction,
        Tone::Added => Rank::Creation,
        _ => Rank::Update,
    }
}

/// A `diff` block takes its colours from each line's first character.
fn differences(title: &'static str, entries: &[Entry], rank: fn(&Entry) -> Rank) -> Block {
    let item = |entry: &Entry| {
        let Entry { label, type_name, sign, action, alarm, .. } = entry;
        let sign = if matches!(sign, '+' | '-') { *sign } else { '!' };
        let alarm = alarm.map(|alarm| format!("  {alarm}")).unwrap_or_default();
        let details = entry.details.lines().iter().map(|parts| {
            let text: String = parts.iter().map(|(_, part)| part.as_str()).collect();
            format!("      {}\n", line(&text))
        });
        Item {
            rank: rank(entry),
            headline: format!("{sign} {}  {}  {action}{alarm}\n", line(label), line(type_name)),
            details: details.collect(),
        }
    };
    let mut items: Vec<_> = entries.iter().map(item).collect();
    items.sort_by_key(|item| item.rank);
    Block { title, language: "diff", items }
}

fn remarks<'a>(title: &'static str, found: impl IntoIterator<Item = &'a Diagnostic>) -> Block {
    let item = |diagnostic: &Diagnostic| {
        let (severity, lines) =
            (diagnostics::name(diagnostic.severity), diagnostics::lines(diagnostic));
        let place = diagnostic.span.location().map(|it| format!("{it}: ")).unwrap_or_default();
        let mut lines = lines.iter().flat_map(|text| text.lines());
        let message = format!("{severity}: {place}{}", lines.next().unwrap_or_default());
        Item {
            rank: if diagnostic.is_error() { Rank::Error } else { Rank::Warning },
            headline: line(&message) + "\n",
            details: lines.map(|text| format!("  {}\n", line(text))).collect(),
        }
    };
    Block { title, language: "text", items: found.into_iter().map(item).collect() }
}
