//! Validation with lint: warnings of what is valid but seldom wise, each with a code that silences it.
//!
//! Only `validate` and the editor lint. Plans and Heat's API do not.

mod checks;
mod comments;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Span};
use calor_resources::Resources;
use calor_source::Source;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use indexmap::IndexMap;

use crate::source;
use comments::Comments;

/// Of one code, for one template with all that it includes. The last one tells of the rest.
const MOST_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Code {
    SshOpen,
    VisiblePassword,
    UnprotectedVolume,
    RetiredType,
}

#[derive(Clone)]
pub(crate) struct Finding {
    /// None for what is no lint.
    pub(crate) code: Option<Code>,
    pub(crate) diagnostic: Diagnostic,
}

/// What is said of a stack outside its templates.
pub(crate) struct Settings<'a> {
    pub(crate) allowed: &'a [Code],
    pub(crate) is_protected: &'a dyn Fn(&Address) -> bool,
    /// Its entry in a project file, whose addresses must then name something.
    pub(crate) entry: Option<&'a calor_project::Stack>,
}

struct Lint {
    code: Code,
    diagnostic: Diagnostic,
    /// The name of the resource that it is inside, where a comment counts too.
    owner: Span,
}

/// What is wrong with a source that has been gathered, and then its lint.
pub(crate) fn check(
    source: &Source,
    catalog: &Arc<Resources>,
    settings: &Settings,
) -> Vec<Finding> {
    let program = source::for_validation(source);
    let directives = settings.entry.map(|entry| &entry.directives);
    let (mut mistakes, desired, misdirections) =
        calor_engine::validate_with_resources(&program, catalog.clone(), directives);
    mistakes.extend(settings.entry.iter().flat_map(|entry| entry.place(&misdirections)));
    let mut lints = checks::visible_passwords(source, &program);
    for resource in &desired.resources {
        lints.extend(checks::ssh_open(resource));
        let volume = checks::unprotected_volume(resource);
        lints.extend(volume.filter(|_| !(settings.is_protected)(&resource.address)));
        lints.extend(checks::retired_type(resource));
    }
    // A template's many instances share their lines.
    let mut seen = HashSet::new();
    lints.retain(|lint| seen.insert((lint.code, place(&lint.diagnostic.span))));
    let told: HashSet<_> =
        lints.iter().map(|it| (place(&it.diagnostic.span), &it.diagnostic.message)).collect();
    mistakes.retain(|it| it.is_error() || !told.contains(&(place(&it.span), &it.message)));

    let spans = lints.iter().flat_map(|lint| [&lint.diagnostic.span, &lint.owner]);
    let mut comments = BTreeMap::new();
    for file in spans.filter_map(Span::file) {
        comments.entry(file.name().to_owned()).or_insert_with(|| Comments::of(file));
    }
    lints.retain(|Lint { code, diagnostic, owner }| {
        let allows =
            |span: &Span| span.file().is_some_and(|it| comments[it.name()].allow(*code, span));
        !(settings.allowed.contains(code) || allows(&diagnostic.span) || allows(owner))
    });
    mistakes.extend(comments.into_values().flat_map(|comments| comments.mistakes));
    mistakes.into_iter().map(Finding::from).chain(abridged(lints)).collect()
}

fn place(span: &Span) -> (Option<String>, usize) {
    (span.file().map(|file| file.name().to_owned()), span.range().start)
}

fn abridged(mut lints: Vec<Lint>) -> impl Iterator<Item = Finding> {
    lints.sort_by_cached_key(|lint| place(&lint.diagnostic.span));
    let mut by_code: IndexMap<Code, Vec<Diagnostic>> = IndexMap::new();
    lints.into_iter().for_each(|lint| by_code.entry(lint.code).or_default().push(lint.diagnostic));
    by_code.into_iter().flat_map(|(code, all)| {
        let (more, name) = (all.len().saturating_sub(MOST_SHOWN), code.name());
        (1..=MOST_SHOWN).zip(all).map(move |(number, mut diagnostic)| {
            if number == MOST_SHOWN && more > 0 {
                diagnostic = diagnostic.with_note(format!("{more} more like this are not shown"));
            }
            let way_out = format!("if it is meant, say `# calor: allow {name}` here");
            Finding { code: Some(code), diagnostic: diagnostic.with_note(way_out) }
        })
    })
}

impl Code {
    pub(crate) const ALL: [Self; 4] =
        [Self::SshOpen, Self::VisiblePassword, Self::UnprotectedVolume, Self::RetiredType];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|code| code.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::SshOpen => "ssh-open",
            Self::VisiblePassword => "visible-password",
            Self::UnprotectedVolume => "unprotected-volume",
            Self::RetiredType => "retired-type",
        }
    }

    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::SshOpen => "A security group opens SSH to every address",
            Self::VisiblePassword => "A parameter that holds a password is not hidden",
            Self::UnprotectedVolume => "Nothing keeps a volume's data if it is deleted",
            Self::RetiredType => "The type is retired, and makes nothing",
        }
    }
}

impl ValueEnum for Code {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { code: None, diagnostic }
    }
}
