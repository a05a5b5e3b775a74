//! What a service has at hand while it answers one request or meets one deadline.

use std::time::Duration;

use serde_json::Value;

use super::Site;
use super::store::{DUE, OWNER, Record, Store};
use crate::collection::{RecordKind, Scope};
use crate::json::Json;
use crate::service::Service;
use crate::wire::{Outcome, Refusal, require};
use crate::{Fault, Options};

pub(crate) struct Context<'a> {
    pub(crate) store: &'a mut Store,
    pub(crate) options: &'a Options,
    pub(crate) site: &'a Site,
    pub(crate) service: &'static Service,
    /// Milliseconds since the epoch.
    pub(crate) now: i64,
    pub(crate) caller: Caller,
    /// The minor number of the microversion in force.
    pub(crate) minor: u16,
    /// The fault that struck this request, for those that a service acts out.
    pub(crate) fault: Option<Fault>,
}

#[derive(Clone, Default)]
pub(crate) struct Caller {
    pub(crate) user: String,
    /// Empty for an unscoped token.
    pub(crate) project: String,
    pub(crate) is_admin: bool,
    pub(crate) token: Record,
}

impl<'a> Context<'a> {
    /// A context for the cloud's own doings, which may touch any record.
    pub(crate) fn new(
        store: &'a mut Store,
        options: &'a Options,
        site: &'a Site,
        now: i64,
    ) -> Self {
        let caller = Caller { is_admin: true, ..Caller::default() };
        Self {
            store,
            options,
            site,
            service: &crate::keystone::KEYSTONE,
            now,
            caller,
            minor: 0,
            fault: None,
        }
    }

    /// A generator that follows from the seed and the cloud's history, whichever process asks.
    pub(crate) fn random(&mut self) -> fastrand::Rng {
        fastrand::Rng::with_seed(
            self.site.salt ^ self.store.next_serial().wrapping_mul(0x9e37_79b9_7f4a_7c15),
        )
    }

    pub(crate) fn uuid(&mut self) -> uuid::Uuid {
        uuid::Builder::from_random_bytes(self.random().u128(..).to_le_bytes()).into_uuid()
    }

    pub(crate) fn secret(&mut self, length: usize) -> String {
        let mut random = self.random();
        (0..length).map(|_| random.alphanumeric()).collect()
    }

    /// The time to the second, with a zone.
    pub(crate) fn time(&self) -> String {
        format!("{:.0}", timestamp(self.now))
    }

    /// The time to the microsecond, without a zone.
    pub(crate) fn zoneless_time(&self) -> String {
        format!("{:.6}", timestamp(self.now)).trim_end_matches('Z').to_owned()
    }

    pub(crate) fn after(&self, delay: Duration) -> i64 {
        self.now.saturating_add(i64::try_from(delay.as_millis()).unwrap_or(i64::MAX))
    }

    /// Has the record's kind advance it once `delay` has passed.
    pub(crate) fn schedule(&self, record: &mut Value, delay: Duration) {
        record.set(DUE, self.after(delay));
    }

    /// The cloud's address as the services believe it to be.
    pub(crate) fn advertised_url(&self) -> &str {
        if self.options.proxied { "https://backend.invalid" } else { &self.site.url }
    }

    pub(crate) fn link(&self, kind: &RecordKind, id: &str) -> String {
        format!(
            "{}/{}/{}/{}/{id}",
            self.advertised_url(),
            kind.service.prefix,
            kind.service.version,
            kind.path
        )
    }

    pub(crate) fn require_admin(&self) -> Outcome<()> {
        require(self.caller.is_admin, || {
            Refusal::forbidden("Policy reserves this for administrators.")
        })
    }

    /// Refuses a request that uses `feature` below the microversion that introduced it.
    pub(crate) fn require_minor(&self, minor: u16, feature: &str) -> Outcome<()> {
        require(self.minor >= minor, || {
            Refusal::bad(format!("'{feature}' is not allowed in this microversion."))
        })
    }

    /// Whose the caller's records of this kind are.
    pub(crate) fn owner(&self, kind: &RecordKind) -> &str {
        match kind.scope {
            Scope::Project | Scope::Shared(_) => &self.caller.project,
            Scope::User => &self.caller.user,
            Scope::Cloud | Scope::Internal => "",
        }
    }

    pub(crate) fn owns(&self, kind: &RecordKind, record: &Value) -> bool {
        self.caller.is_admin || record.given(OWNER) == Some(self.owner(kind))
    }

    pub(crate) fn sees(&self, kind: &RecordKind, record: &Value) -> bool {
        match kind.scope {
            Scope::Cloud => true,
            Scope::Shared(is_shared) => self.owns(kind, record) || is_shared(self, record),
            _ => self.owns(kind, record),
        }
    }

    /// A record that the caller may see, or a 404.
    pub(crate) fn read(&self, kind: &RecordKind, id: &str) -> Outcome<Record> {
        self.store
            .get(kind, id)
            .filter(|record| self.sees(kind, record))
            .ok_or_else(|| kind.missing(id))
    }

    /// A copy of a record that the caller may change, to [`save`](Self::save) afterwards.
    pub(crate) fn draft(&self, kind: &RecordKind, id: &str) -> Outcome<Value> {
        let record = self.read(kind, id)?;
        require(self.owns(kind, &record), || {
            Refusal::forbidden(format!("{} {id} is not yours.", kind.title))
        })?;
        Ok(Value::clone(&record))
    }

    pub(crate) fn save(&mut self, kind: &'static RecordKind, mut record: Value) -> Record {
        (kind.service.touch)(self, &mut record);
        self.store.put(kind, record)
    }

    /// Sets some fields of a record, whoever owns it, if it exists.
    pub(crate) fn amend(&mut self, kind: &'static RecordKind, id: &str, fields: Value) {
        if let Some(record) = self.store.get(kind, id) {
            let mut record = Value::clone(&record);
            record.merge(fields);
            self.save(kind, record);
        }
    }

    /// Runs `work` as an administrator of `project`. What it creates for the empty project belongs to the cloud.
    pub(crate) fn acting_for<T>(&mut self, project: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.caller.project, project.into());
        let result = self.elevated(work);
        self.caller.project = own;
        result
    }

    /// Runs `work` with an administrator's rights, as one service does when it calls another.
    pub(crate) fn elevated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_admin = std::mem::replace(&mut self.caller.is_admin, true);
        let result = work(self);
        self.caller.is_admin = was_admin;
        result
    }
}

pub(crate) fn timestamp(milliseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or(jiff::Timestamp::MAX)
}
