//! Picks, from what bears a stack's markers, the one that was made for an address.
//!
//! Hints and names are looked up, so a stack costs a reading for each resource. Only one that has
//! neither is compared with all of its type.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use calor_model::Address;
use futures_util::future::try_join_all;

use super::lessons::{Lessons, Sightings, Token, sight, sight_in_end};
use crate::context::Context;
use crate::lifecycle::repeating;
use crate::site::Leaf;
use calor_core::{Candidate, Failure, Job, Marker, Observation, ResourceRecord, Role};

const MOST_COMPARED: usize = 256;
const MOST_NAMED: usize = 5;
/// A generated name that is shortened keeps this many of its last characters, short ids aside.
const KEPT_END: usize = 38;
/// And this many of its first.
const KEPT_START: usize = 3;

pub(super) struct Index {
    pub all: Arc<[Candidate]>,
    by_hint: HashMap<String, Vec<usize>>,
    by_stem: HashMap<String, Vec<usize>>,
}

pub(super) struct Search<'a> {
    pub context: &'a Arc<Context>,
    pub leaf: &'a Leaf,
    /// With its properties resolved.
    pub record: &'a ResourceRecord,
    pub lessons: &'a Lessons,
}

pub(super) struct Fit<'a> {
    pub candidate: &'a Candidate,
    pub is_hinted: bool,
    pub is_named: bool,
    is_exact: bool,
    pub sightings: Sightings,
}

impl Index {
    pub(super) fn new(all: Arc<[Candidate]>) -> Self {
        let (mut by_hint, mut by_stem) = <(HashMap<_, Vec<_>>, HashMap<_, Vec<_>>)>::default();
        for (place, candidate) in all.iter().enumerate() {
            if let Some(short_id) = &candidate.short_id {
                by_hint.entry(Marker::hint_in(short_id).to_owned()).or_default().push(place);
            }
            by_stem.entry(stem(&candidate.name)).or_default().push(place);
        }
        Self { all, by_hint, by_stem }
    }

    pub(super) fn has_hint(&self, hint: &str) -> bool {
        self.by_hint.contains_key(hint)
    }

    fn at(&self, places: Option<&Vec<usize>>) -> Vec<&Candidate> {
        places.into_iter().flatten().map(|place| &self.all[*place]).collect()
    }
}

impl Search<'_> {
    /// It fails if several fit equally well.
    pub(super) async fn choose<'i>(&self, index: &'i Index) -> Result<Option<Fit<'i>>, Failure> {
        let tokens = self.tokens();
        let hinted = self.hints().iter().flat_map(|it| index.at(index.by_hint.get(it))).collect();
        let mut fits = self.compare(self.eligible(hinted, &tokens), &tokens).await?;
        if fits.iter().any(|fit| fit.is_exact) {
            return only(fits, |fit| fit.is_exact);
        }
        let namesakes = self.name().map(|name| index.at(index.by_stem.get(&stem(&name))));
        let mut named = self.eligible(namesakes.unwrap_or_default(), &tokens);
        named.retain(|fit| fit.is_named && !fit.is_hinted);
        let named = self.compare(named, &tokens).await?;
        // One that was edited by hand stands against one that was moved here.
        let is_contested = fits.is_empty() || named.iter().any(|fit| fit.is_exact);
        let is_any_exact = named.iter().any(|fit| fit.is_exact);
        fits.extend(named.into_iter().filter(|fit| is_contested && fit.is_exact == is_any_exact));
        if !fits.is_empty() {
            return only(fits, |_| true);
        }
        let rest = self.eligible(index.all.iter().collect(), &tokens);
        let found = only(self.compare(rest, &tokens).await?, |fit| fit.is_exact)?;
        let is_namesake =
            |it: &&Candidate| self.given_name() == Some(&it.name) && it.short_id.is_none();
        match index.all.iter().find(is_namesake).filter(|_| found.is_none()) {
            Some(alike) => Err(Failure::new(format!(
                "`{}` has its name, but nothing proves that it is the stack's",
                alike.physical_id
            ))),
            None => Ok(found),
        }
    }

    /// Those that are not plainly someone else's, as yet uncompared.
    fn eligible<'i>(&self, candidates: Vec<&'i Candidate>, tokens: &[Token]) -> Vec<Fit<'i>> {
        let (address, hints) = (&self.record.address, self.hints());
        let fit =
            |candidate: &'i Candidate| {
                let sightings = self.sight_in_name(candidate, tokens);
                let is_named = sightings.is_some();
                let is_generated = is_named && self.given_name().is_none();
                let is_keyed = candidate.is_unique && (is_named || self.name().is_none());
                let is_ours = candidate.short_id.is_some() || is_generated || is_keyed;
                let is_hinted = candidate
                    .short_id
                    .as_ref()
                    .is_some_and(|it| hints.iter().any(|hint| it.starts_with(hint)));
                let sightings = sightings.unwrap_or_default();
                (is_ours && !self.lessons.is_anothers(&candidate.physical_id, address))
                    .then_some(Fit { candidate, is_hinted, is_named, is_exact: false, sightings })
            };
        candidates.into_iter().filter_map(fit).collect()
    }

    async fn compare<'i>(
        &self,
        fits: Vec<Fit<'i>>,
        tokens: &[Token],
    ) -> Result<Vec<Fit<'i>>, Failure> {
        if fits.len() > MOST_COMPARED {
            return Err(ambiguity(&fits));
        }
        let mut readings = Vec::new();
        for fit in fits {
            readings.push(self.read(fit, tokens));
        }
        Ok(try_join_all(readings).await?.into_iter().flatten().collect())
    }

    async fn read<'i>(
        &self,
        mut fit: Fit<'i>,
        tokens: &[Token],
    ) -> Result<Option<Fit<'i>>, Failure> {
        let id = Some(fit.candidate.physical_id.clone());
        let job = Job::detached(self.context.clone(), self.record, id);
        let observed = repeating(self.context, || self.leaf.kind.observe(&job)).await?;
        let Observation::Present { differences, .. } = observed else { return Ok(None) };
        fit.is_exact = true;
        for (name, held) in &differences {
            match sight(&self.record.properties[name], held, tokens) {
                Some(sightings) => fit.sightings.extend(sightings),
                None => fit.is_exact = false,
            }
        }
        Ok(Some(fit))
    }

    /// Of its address, and of those that the project file says it was moved from.
    pub(super) fn hints(&self) -> BTreeSet<String> {
        let mut addresses = vec![self.record.address.clone()];
        for (from, to) in self.context.directives.moved.iter().rev() {
            let moved = addresses.iter().filter(|address| to.contains(address));
            let earlier = moved.map(|it| it.as_str().replacen(to.as_str(), from.as_str(), 1));
            let earlier: Vec<_> = earlier.collect();
            addresses.extend(
                earlier.iter().map(|address| address.as_str().into()).collect::<Vec<Address>>(),
            );
        }
        addresses.iter().map(Marker::hint_of).collect()
    }

    fn given_name(&self) -> Option<&str> {
        self.record.properties["name"].as_str().filter(|name| !name.is_empty())
    }

    /// The name that it would get now, if its type has names.
    fn name(&self) -> Option<String> {
        let stack = self.context.identity(self.record.parent).name;
        let generated =
            || self.record.physical_name(stack.as_str().unwrap_or_default(), usize::MAX);
        let has_names = self.leaf.kind.schema().properties.contains_key("name");
        has_names.then(|| self.given_name().map_or_else(generated, str::to_owned))
    }

    fn sight_in_name(&self, candidate: &Candidate, tokens: &[Token]) -> Option<Sightings> {
        let (wanted, held) = (self.name()?, &candidate.name);
        if wanted.len() == held.len() {
            return sight_in_end(&wanted, held, tokens);
        }
        let is_shortened = self.given_name().is_none() && held.len() > KEPT_END;
        sight_in_end(&wanted, held.get(KEPT_START..).filter(|_| is_shortened)?, tokens)
    }

    fn tokens(&self) -> Vec<Token> {
        let top = self.context.stack_id.map(|id| Token { module: None, text: id.to_string() });
        let ledger = self.context.ledger();
        let of_records = ledger.lineage(self.record).flat_map(|record| {
            let whole = (record.role == Role::Module).then(|| record.uuid.to_string());
            let texts = whole.into_iter().chain([record.short_id()]);
            texts.map(|text| Token { module: Some(record.address.clone()), text })
        });
        of_records.chain(top).collect()
    }
}

fn only<'i>(
    mut fits: Vec<Fit<'i>>,
    is_kept: fn(&Fit<'_>) -> bool,
) -> Result<Option<Fit<'i>>, Failure> {
    fits.retain(is_kept);
    if fits.len() > 1 { Err(ambiguity(&fits)) } else { Ok(fits.pop()) }
}

fn ambiguity(fits: &[Fit<'_>]) -> Failure {
    let mut ids: Vec<_> = fits.iter().map(|fit| &*fit.candidate.physical_id).collect();
    ids.sort_unstable();
    let more = if ids.len() > MOST_NAMED { ", …" } else { "" };
    ids.truncate(MOST_NAMED);
    Failure::new(format!("it could be any of {}{more}", ids.join(", ")))
}

/// What stays of a name whatever its short ids are, and however it is shortened.
fn stem(name: &str) -> String {
    let mask = |part| if Marker::is_short_id(part) { "************" } else { part };
    let masked = name.split('-').map(mask).collect::<Vec<_>>().join("-");
    masked.chars().rev().take(KEPT_END).collect()
}
