//! The cloud as a synchronous state machine: a request in, a reply out, and nothing in between.

mod context;
mod dispatch;
mod journal;
mod policy;
mod second_region;
mod store;

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use tokio::time::Instant;

pub(crate) use self::context::{Caller, Context, timestamp};
use self::journal::Journal;
pub(crate) use self::store::{DUE, IMPLICIT, OWNER, Position, Record, Store};
use crate::collection::{RecordKind, Scope};
use crate::json::Json;
use crate::wire::{Reply, Request};
use crate::{Account, Error, Fault, Names, Options, keystone, names};

/// What a project holds: the records of each kind that has any, oldest first, under the API's plural
/// (`ports`, `servers`), as the API would show them to an administrator.
pub type Inventory = BTreeMap<&'static str, Vec<Value>>;

pub(crate) struct Cloud {
    options: Options,
    pub(crate) site: Site,
    store: Store,
    journal: Option<Journal>,
    /// One moment on both clocks. Time passes on tokio's, so that tests can pause it.
    epoch: (i64, Instant),
    /// Requests that are still on their way, with the time at which each lands.
    late: VecDeque<(i64, Request)>,
    request_ids: fastrand::Rng,
}

/// What belongs to this process's view of the cloud, and so is not in the journal.
#[derive(Default)]
pub(crate) struct Site {
    pub(crate) url: String,
    pub(crate) salt: u64,
    pub(crate) endpoints: Vec<Endpoint>,
}

/// A catalog entry for a service that something else provides.
pub(crate) struct Endpoint {
    pub(crate) service_type: String,
    pub(crate) name: String,
    pub(crate) url: String,
}

impl Site {
    pub(crate) fn auth_url(&self) -> String {
        format!("{}/identity/v3", self.url)
    }
}

impl Cloud {
    pub(crate) fn open(
        options: Options,
        url: String,
        random: &mut fastrand::Rng,
    ) -> Result<Self, Error> {
        let (journal, store) = match &options.folder {
            Some(folder) => Journal::open(folder).map(|(journal, store)| (Some(journal), store))?,
            None => (None, crate::seed::store()?),
        };
        let mut cloud = Self {
            options,
            site: Site { url, salt: random.u64(..), endpoints: Vec::new() },
            store,
            journal,
            epoch: (jiff::Timestamp::now().as_millisecond(), Instant::now()),
            late: VecDeque::new(),
            request_ids: random.fork(),
        };
        let names = std::mem::take(&mut cloud.options.names);
        if names != Names::default() {
            cloud.transact(|context| names::adopt(context, &names))?.map_err(Error::Names)?;
        }
        Ok(cloud)
    }

    pub(crate) fn handle(&mut self, request: &Request, fault: Option<Fault>) -> Reply {
        let reply = self.transact(|context| {
            context.fault = fault;
            dispatch::dispatch(context, request)
        });
        let id =
            uuid::Builder::from_random_bytes(self.request_ids.u128(..).to_le_bytes()).into_uuid();
        let reply = reply.unwrap_or_else(|error| Reply::html(500, &error.with_cause()));
        dispatch::identify(request, reply, id)
    }

    /// Takes a request that lands only once the `late_by` option has passed.
    pub(crate) fn delay(&mut self, request: Request) {
        let late_by = self.options.late_by;
        let lands = self.context(self.now()).after(late_by);
        self.late.push_back((lands, request));
    }

    pub(crate) fn inventory(&mut self, account: Account) -> Result<Inventory, Error> {
        self.transact(|context| {
            context.caller = Caller { is_admin: true, ..keystone::caller_of(context, account) };
            context.minor = u16::MAX;
            let held = |kind: &'static RecordKind| {
                let records = context.store.find(kind, OWNER, context.owner(kind));
                (
                    kind.plural,
                    records.iter().map(|record| kind.show(context, record)).collect::<Vec<_>>(),
                )
            };
            let owned = RecordKind::all()
                .filter(|kind| !matches!(kind.scope, Scope::Cloud | Scope::Internal));
            // Swift and Barbican both have `containers`.
            let mut inventory = Inventory::new();
            for (plural, records) in owned.map(held).filter(|(_, records)| !records.is_empty()) {
                inventory.entry(plural).or_default().extend(records);
            }
            inventory
        })
    }

    pub(crate) fn counts(&mut self) -> Result<BTreeMap<&'static str, usize>, Error> {
        self.transact(|context| {
            let count = |kind: &'static RecordKind| {
                let records = context.store.scan(kind, ..);
                (kind.title, records.filter(|record| record[IMPLICIT].is_null()).count())
            };
            let kinds = RecordKind::all().filter(|kind| !matches!(kind.title, "Token" | "Account"));
            kinds.map(count).filter(|(_, count)| *count > 0).collect()
        })
    }

    /// Whether a server boots, as far as this process has seen.
    pub(crate) fn has_guests(&mut self) -> bool {
        crate::guests::has_any(&self.context(self.now()))
    }

    /// For a cloud that lasts, something that differs after every change that this process has seen.
    pub(crate) fn revision(&self) -> (u64, u64) {
        self.journal.as_ref().map(Journal::revision).unwrap_or_default()
    }

    /// Runs `work` on the up-to-date cloud, and records what it changed before returning.
    pub(crate) fn transact<T>(&mut self, work: impl FnOnce(&mut Context) -> T) -> Result<T, Error> {
        let _locked =
            self.journal.as_mut().map(|journal| journal.begin(&mut self.store)).transpose()?;
        let now = self.now();
        while let Some((lands, request)) = self.late.pop_front_if(|(lands, _)| *lands <= now) {
            self.advance(lands);
            dispatch::dispatch(&mut self.context(lands), &request);
        }
        self.advance(now);
        let result = work(&mut self.context(now));
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| journal.append(&self.store)) {
            self.store.roll_back(0);
            return Err(error);
        }
        self.store.commit();
        Ok(result)
    }

    /// Meets every deadline up to `now`, in order, each at its own time.
    fn advance(&mut self, now: i64) {
        while let Some((due, kind, record)) = self.store.next_due().filter(|(due, ..)| *due <= now)
        {
            let mut record = Value::clone(&record);
            record.unset(DUE);
            self.store.put(kind, record.clone());
            (kind.advance)(&mut self.context(due), record);
        }
    }

    fn context(&mut self, now: i64) -> Context<'_> {
        Context::new(&mut self.store, &self.options, &self.site, now)
    }

    fn now(&self) -> i64 {
        self.epoch
            .0
            .saturating_add(i64::try_from(self.epoch.1.elapsed().as_millis()).unwrap_or(i64::MAX))
    }
}
