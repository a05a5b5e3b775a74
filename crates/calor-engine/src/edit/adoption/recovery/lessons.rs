//! What one walk has found out, for the next to begin with.

use std::collections::{HashMap, HashSet};

use calor_model::{Address, Name, Value};
use parking_lot::Mutex;
use uuid::Uuid;

use calor_core::Marker;

/// A nested stack or a group, or with none the top stack.
pub(super) type Module = Option<Address>;

#[derive(Default)]
pub(super) struct Lessons(Mutex<Known>);

#[derive(Default)]
struct Known {
    uuids: HashMap<Module, Uuid>,
    /// The tokens that have been seen in the cloud, by their module and length.
    settled: HashSet<(Module, usize)>,
    /// The address that each physical id is plainly of.
    holders: HashMap<String, Address>,
    members: HashMap<Address, Vec<Name>>,
    has_news: bool,
}

/// A stack's id or short id. It was random, and may stand in names and metadata.
pub(super) struct Token {
    pub module: Module,
    pub text: String,
}

/// What the cloud has in the place of tokens.
pub(super) type Sightings = Vec<(Module, String)>;

impl Lessons {
    /// A new one, until the cloud shows what it was.
    pub(super) fn uuid_of(&self, module: Module) -> Uuid {
        *self.0.lock().uuids.entry(module).or_insert_with(Uuid::new_v4)
    }

    pub(super) fn learn_ids(&self, sightings: Sightings) {
        let mut known = self.0.lock();
        for (module, text) in sightings {
            let Some(&old) = known.uuids.get(&module) else { continue };
            if known.settled.insert((module.clone(), text.len())) {
                let new = text.parse().unwrap_or_else(|_| Marker::spelling(old, &text));
                known.has_news |= new != old;
                known.uuids.insert(module, new);
            }
        }
    }

    /// Says whether that is news.
    pub(super) fn reserve(&self, physical_id: &str, address: &Address) -> bool {
        self.0.lock().holders.insert(physical_id.to_owned(), address.clone()).is_none()
    }

    pub(super) fn is_anothers(&self, physical_id: &str, address: &Address) -> bool {
        self.0.lock().holders.get(physical_id).is_some_and(|holder| holder != address)
    }

    pub(super) fn members_of(&self, group: &Address) -> Vec<Name> {
        self.0.lock().members.get(group).cloned().unwrap_or_default()
    }

    pub(super) fn learn_members(&self, group: &Address, members: Vec<Name>) {
        let mut known = self.0.lock();
        known.has_news |= known.members.insert(group.clone(), members.clone()) != Some(members);
    }

    pub(super) fn note_news(&self) {
        self.0.lock().has_news = true;
    }

    pub(super) fn has_news(&self) -> bool {
        self.0.lock().has_news
    }

    pub(super) fn take_news(&self) -> bool {
        std::mem::take(&mut self.0.lock().has_news)
    }
}

/// If the two values differ only in tokens, what `held` has in their places.
pub(super) fn sight(wanted: &Value, held: &Value, tokens: &[Token]) -> Option<Sightings> {
    if let Some((wanted, held)) = wanted.as_str().zip(held.as_str()) {
        return sight_in_end(wanted, held, tokens).filter(|_| wanted.len() == held.len());
    }
    let pairs: Vec<_> = match (wanted.as_map(), wanted.as_list()) {
        _ if wanted.children().count() != held.children().count() => return None,
        (Some(map), _) => map.iter().map(|(key, value)| (value, &held[key])).collect(),
        (_, Some(items)) => items.iter().zip(held.children()).collect(),
        _ => return (wanted == held).then(Vec::new),
    };
    let each = pairs.into_iter().map(|(wanted, held)| sight(wanted, held, tokens));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// The same for text of which only the end may have been kept.
pub(super) fn sight_in_end(wanted: &str, held: &str, tokens: &[Token]) -> Option<Sightings> {
    let cut = wanted.len().checked_sub(held.len())?;
    let (mut is_free, mut sightings) = (vec![false; wanted.len()], Vec::new());
    for Token { module, text } in tokens {
        for (start, _) in wanted.match_indices(text) {
            is_free[start..start + text.len()].fill(true);
            if let Some(start) = start.checked_sub(cut) {
                let seen = held.get(start..start + text.len())?;
                let is_token = Marker::is_short_id(seen) || seen.parse::<Uuid>().is_ok();
                sightings.push(is_token.then(|| (module.clone(), seen.to_owned()))?);
            }
        }
    }
    let mut places = wanted.bytes().zip(is_free).skip(cut).zip(held.bytes());
    places.all(|((wanted, is_free), held)| is_free || wanted == held).then_some(sightings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_read_off_a_name_that_is_otherwise_the_same() {
        let tokens = [Token { module: None, text: "aaaaaaaaaaaa".to_owned() }];
        let seen = |held| sight_in_end("web-group-aaaaaaaaaaaa-0", held, &tokens);
        let token = vec![(None, "bcdefghijklm".to_owned())];
        assert_eq!(seen("web-group-bcdefghijklm-0"), Some(token.clone()));
        assert_eq!(seen("p-bcdefghijklm-0"), Some(token));
        assert_eq!(seen("klm-0"), Some(Vec::new()));
        assert_eq!(seen("web-group-bcdefghijklm-1"), None);
        assert_eq!(seen("web-group-not a token!-0"), None);
    }
}
