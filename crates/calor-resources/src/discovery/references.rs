//! Keeps what is chosen, and finds what each property stands for.

use std::collections::HashMap;

use calor_model::{Step, Value};
use calor_openstack::{Search, Session};
use indexmap::IndexMap;

use super::survey::{Entry, Survey};
use super::{Choice, Discovery, Outside, Reference};
use crate::cloud::{Outcome, Text, lookup};

/// The keys that hold an id though no schema says what of.
const PLAIN_IDS: [&str; 4] = ["instance_uuid", "floating_ip", "group", "records"];

pub(super) async fn resolve(survey: Survey<'_>, choice: &dyn Choice) -> Outcome<Discovery> {
    let Survey { session, mut found, seen, attributes, in_stacks, mut notes, .. } = survey;
    let mut verdicts = HashMap::new();
    for id in found.keys() {
        judge(&found, choice, id, &mut verdicts);
    }
    found.retain(|id, _| verdicts[id] == Some(true));
    let places: HashMap<_, _> = found.keys().cloned().zip(0..).collect();
    let (mut outside, mut resources) = (IndexMap::new(), Vec::new());
    for Entry { mut found, after, notes: own, .. } in found.into_values() {
        let checked = crate::schema(found.type_name).map(|it| it.check(&found.properties));
        let lookups = checked.into_iter().flat_map(|it| it.lookups);
        let mut named: IndexMap<_, _> = lookups.map(|it| (it.path, Some(it.kind))).collect();
        for path in plain_ids(&found.properties, &mut Vec::new(), false) {
            named.entry(path).or_default();
        }
        for (path, kind) in named {
            let Some(text) = found.properties.at(&path).and_then(Text::text) else { continue };
            let attribute =
                attributes.get(text).and_then(|(id, name)| Some((*places.get(id)?, *name)));
            let reference = match (places.get(text), attribute) {
                // Only a container goes by its name, and nothing names one.
                (Some(place), _) if calor_core::Place::is_unique(text) => {
                    Reference::Resource(*place, None)
                }
                (_, Some((place, name))) => Reference::Resource(place, Some(name)),
                _ if kind.is_none() && !seen.contains_key(text) => continue,
                _ => {
                    let key = (kind.clone(), text.to_owned());
                    if !outside.contains_key(&key) {
                        let thing = match &kind {
                            Some(kind) => describe(session, kind, text, &mut notes).await?,
                            None => {
                                let (noun, name) = seen[text].clone();
                                Outside { noun: noun.to_owned(), name, value: text.to_owned() }
                            }
                        };
                        outside.insert(key.clone(), thing);
                    }
                    Reference::Outside(outside.get_index_of(&key).unwrap_or_default())
                }
            };
            found.references.push((path, reference));
        }
        found.depends_on = after.iter().filter_map(|id| places.get(id).copied()).collect();
        found.depends_on.sort_unstable();
        found.depends_on.dedup();
        notes.extend(own);
        resources.push(found);
    }
    Ok(Discovery { resources, outside: outside.into_values().collect(), in_stacks, notes })
}

/// True if it or one of its wholes is asked for, and false if one of them is to be left out.
fn judge(
    found: &IndexMap<String, Entry>,
    choice: &dyn Choice,
    id: &str,
    verdicts: &mut HashMap<String, Option<bool>>,
) -> Option<bool> {
    if let Some(verdict) = verdicts.get(id) {
        return *verdict;
    }
    let entry = found.get(id)?;
    let of_wholes: Vec<_> =
        entry.wholes.iter().map(|it| judge(found, choice, it, verdicts)).collect();
    let verdict = match choice.excludes(&entry.found) || of_wholes.contains(&Some(false)) {
        true => Some(false),
        false => (choice.includes(&entry.found) || of_wholes.contains(&Some(true))).then_some(true),
    };
    verdicts.insert(id.to_owned(), verdict);
    verdict
}

fn plain_ids(value: &Value, path: &mut Vec<Step>, is_id: bool) -> Vec<Vec<Step>> {
    let mut found = Vec::from_iter((is_id && value.text().is_some()).then(|| path.clone()));
    let entries = value.entries().iter().filter(|(key, _)| !key.to_lowercase().contains("meta"));
    let entries =
        entries.map(|(key, it)| (Step::Key(key.clone()), it, PLAIN_IDS.contains(&&**key)));
    let items = value.items().iter().enumerate().map(|(index, it)| (Step::Index(index), it, is_id));
    for (step, child, is_id) in entries.chain(items) {
        path.push(step);
        found.extend(plain_ids(child, path, is_id));
        path.pop();
    }
    found
}

/// A name makes the template fit another project, if it leads back to the same thing here.
async fn describe(
    session: &Session,
    kind: &str,
    text: &str,
    notes: &mut Vec<String>,
) -> Outcome<Outside> {
    let noun = match kind {
        "cinder.vtype" => "volume type".to_owned(),
        "nova.keypair" => "key".to_owned(),
        _ => kind.rsplit('.').next().unwrap_or(kind).replace('_', " "),
    };
    let is_name = matches!(kind, "cinder.vtype" | "nova.keypair" | "octavia.availabilityzone");
    let Some(collection) = lookup::collection_of(kind).filter(|_| !is_name) else {
        return Ok(Outside { noun, name: text.to_owned(), value: text.to_owned() });
    };
    let item = match session.show(&collection, text).await {
        Err(error) if error.is_refusal() => None,
        item => item?,
    };
    notes.extend(item.is_none().then(|| {
        format!("the {noun} {text} is gone or hidden: name another before anything is made anew")
    }));
    let name = item.map(|it| it["name"].str().to_owned()).unwrap_or_default();
    let is_enough = !name.is_empty()
        && collection.search != Search::Id
        && session.find_id(&collection, &name).await.is_ok_and(|id| id == text);
    Ok(Outside { noun, value: if is_enough { name.clone() } else { text.to_owned() }, name })
}
