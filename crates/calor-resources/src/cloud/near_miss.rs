//! Offers the name that a failed look-up may have meant.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use calor_model::did_you_mean;
use calor_openstack::collections::{FLAVORS, IMAGES, KEY_PAIRS, NETWORKS, VOLUME_TYPES};
use calor_openstack::{Collection, Session};
use serde_json::Value as Json;
use tokio::sync::Mutex;

use super::{Text, marker};

/// What people name from memory, and a project has few enough of to list.
const LISTED: [Collection; 5] = [FLAVORS, IMAGES, KEY_PAIRS, NETWORKS, VOLUME_TYPES];

/// Each collection's names. They are listed once, as every member of a group may miss the same one.
#[derive(Default)]
pub(super) struct Names(Mutex<BTreeMap<Collection, Vec<String>>>);

impl Names {
    pub(super) async fn hint(
        &self,
        session: &Session,
        collection: Collection,
        missing: &str,
    ) -> Option<String> {
        if !LISTED.contains(&collection) || uuid::Uuid::try_parse(missing).is_ok() {
            return None;
        }
        let mut names = self.0.lock().await;
        if let Entry::Vacant(entry) = names.entry(collection) {
            // The missing name is the news, so a list that fails only costs the hint.
            let items = session.list_within_reach(&collection).await.unwrap_or_default();
            entry.insert(items.iter().filter_map(name_of).collect());
        }
        did_you_mean(missing, names[&collection].iter().filter(|name| *name != missing))
    }
}

/// None for what a stack has made, whose name may be a secret there.
fn name_of(item: &Json) -> Option<String> {
    let item = item.get(KEY_PAIRS.singular).unwrap_or(item);
    let is_generated = item["public_key"].str().trim_end().ends_with(marker::KEY_COMMENT);
    item["name"].text().filter(|_| marker::of(item).is_none() && !is_generated).map(str::to_owned)
}
