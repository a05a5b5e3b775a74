//! The second region: every service once more, with records of its own. Keystone is the first's.

use serde_json::{Value, json};

use super::{Cloud, Context, IMPLICIT};
use crate::collection::RecordKind;
use crate::json::Json;
use crate::keystone::{self, KEYSTONE, REGIONS};
use crate::wire::Request;
use crate::{Error, Options, SECOND_REGION};

impl Cloud {
    /// Its paths begin with its name, and it lasts in a folder of that name.
    pub(crate) fn open_second_region(&self) -> Result<Self, Error> {
        let folder = self.options.folder.as_ref().map(|folder| folder.join(SECOND_REGION));
        let options = Options { folder, ..self.options.clone() };
        let url = format!("{}/{SECOND_REGION}", self.site.url);
        let mut second = Self::open(options, url, &mut fastrand::Rng::with_seed(self.site.salt))?;
        second.transact(|context| {
            if context.store.position(&REGIONS, SECOND_REGION).is_none() {
                context.store.put(&REGIONS, json!({"id": SECOND_REGION, IMPLICIT: true}));
                renumber(context);
            }
        })?;
        Ok(second)
    }

    /// Turns a request for the second region into one that its services take, with the word of
    /// this region's Keystone on its token. Says whether it was one.
    pub(crate) fn hand_over(&mut self, request: &mut Request) -> Result<bool, Error> {
        let path = request.path.strip_prefix('/').and_then(|it| it.strip_prefix(SECOND_REGION));
        let Some(path) = path.filter(|path| path.starts_with('/')) else { return Ok(false) };
        request.path = path.to_owned();
        if request.path.split('/').nth(1) == Some(KEYSTONE.prefix) {
            return Ok(false);
        }
        request.caller = self.transact(|context| keystone::authenticate(context, request).ok())?;
        Ok(true)
    }
}

/// Gives the first resources other ids than their namesakes in the first region have.
fn renumber(context: &mut Context) {
    let kinds = RecordKind::all().filter(|kind| kind.service.name != KEYSTONE.name);
    let records: Vec<_> = kinds
        .flat_map(|kind| context.store.scan(kind, ..).map(move |it| (kind, it.clone())))
        .collect();
    let ids = records.iter().map(|(_, record)| record.id()).filter(|id| id.contains('-'));
    let ids: Vec<uuid::Uuid> = ids.filter_map(|id| id.parse().ok()).collect();
    for (kind, record) in &records {
        let renumbered = ids.iter().fold(record.to_string(), |text, id| {
            let other = uuid::Uuid::from_u128(id.as_u128() ^ (u128::from(u32::MAX) << 96));
            text.replace(&id.to_string(), &other.to_string())
        });
        if let Ok(renumbered) = serde_json::from_str::<Value>(&renumbered) {
            context.store.remove(kind, record.id());
            context.store.put(kind, renumbered);
        }
    }
}
