//! Watches many resources with one list call.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Keyed;
use super::batch::LINGER;
use super::gather::{Gathering, Round};
use crate::{Collection, Error, Session};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
/// The interval is this part of the time waited so far, which bounds how late a change is seen.
const INTERVAL_DIVISOR: u32 = 5;
/// More would make a URL that some proxies refuse.
const IDS_PER_LIST: usize = 100;
/// A list is worth its cost if at least one in this many of its items is being watched.
const LISTED_PER_WATCHED: usize = 50;

/// The filter that lists a watched resource together with others like it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peers {
    /// Repeated `id=`, for Neutron.
    Ids,
    /// A tag that they all carry, for Nova and Octavia.
    Tag(String),
    /// A metadata key and value that they all carry, for Cinder and Manila.
    Metadata(String, String),
    /// All that the parent with this id has, such as a pool's members.
    Children(String),
    /// A text in their descriptions, for Designate. A zone has an empty parent.
    Described { parent: String, text: String },
    /// There is no such filter, so each is read alone.
    None,
}

pub(crate) type Pollers = Keyed<(Collection, Peers), Poller>;

/// What a list showed, by id.
type Sighting = Result<Arc<BTreeMap<String, Value>>, Error>;

#[derive(Default)]
pub(crate) struct Poller {
    gathering: Gathering<String, Sighting>,
    /// Held during a list, so that lists never overlap.
    last: Mutex<Option<LastList>>,
}

struct LastList {
    length: usize,
    /// A slow service gets as long to rest as the list took, unless our changes slowed it.
    rest_until: Instant,
}

/// Successive readings of one resource. It has no deadline: put a time-out around it.
pub struct Watch {
    session: Session,
    collection: Collection,
    peers: Peers,
    id: String,
    poller: Arc<Poller>,
    started: Instant,
}

impl Session {
    /// Starts to watch an item. Watches of the same collection and peers share their requests.
    pub fn watch(&self, collection: &Collection, id: &str, peers: Peers) -> Watch {
        let collection = *collection;
        let poller = self.connection.pollers.transient_entry((collection, peers.clone()));
        let (session, id) = (self.clone(), id.to_owned());
        Watch { session, collection, peers, id, poller, started: Instant::now() }
    }

    /// As [`Session::show`], but concurrent callers share a list call, as watches do.
    pub async fn read(
        &self,
        collection: &Collection,
        id: &str,
        peers: Peers,
    ) -> Result<Option<Value>, Error> {
        self.watch(collection, id, peers).reading(LINGER).await
    }

    async fn list_peers(
        &self,
        collection: &Collection,
        peers: &Peers,
        ids: &[&str],
    ) -> Result<Vec<Value>, Error> {
        match peers {
            Peers::Ids => {
                let filters: Vec<_> = ids.iter().map(|id| ("id", *id)).collect();
                let lists = filters.chunks(IDS_PER_LIST).map(|chunk| self.list(collection, chunk));
                Ok(try_join_all(lists).await?.into_iter().flatten().collect())
            }
            Peers::Tag(tag) => self.list(collection, &[("tags", tag)]).await,
            Peers::Metadata(key, value) => {
                self.list(collection, &[("metadata", &json!({key: value}).to_string())]).await
            }
            Peers::Children(_) => self.list(collection, &[]).await,
            Peers::Described { text, .. } => {
                self.list(collection, &[("description", &format!("*{text}*"))]).await
            }
            Peers::None => Ok(Vec::new()),
        }
    }
}

impl Watch {
    /// Waits a little, then returns the item as it is now, or nothing if it is gone.
    ///
    /// The request behind a reading always starts after this call does. Readings come quickly at
    /// first and then more slowly. The watch can still be used after an error.
    pub async fn next(&mut self) -> Result<Option<Value>, Error> {
        let interval = self.started.elapsed() / INTERVAL_DIVISOR;
        let interval = interval.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        // A cloud that is slow to answer our changes is busy, and polls would take its time from
        // them. So the reading waits as long as they have, or until they are all answered.
        let backlog = &self.session.connection.wire.backlog;
        let limit = backlog.age().min(LONGEST_INTERVAL);
        if limit <= interval || self.peers == Peers::None {
            return self.reading(interval).await;
        }
        let hurry_when_clear = async {
            tokio::time::sleep(interval).await;
            backlog.cleared().await;
            self.poller.gathering.hurry();
            std::future::pending().await
        };
        let held_since = Instant::now();
        let reading = tokio::select! {
            biased;
            reading = self.reading(limit) => reading,
            never = hurry_when_clear => never,
        };
        // What was held up by them may finish soon after, so that time does not slow the readings.
        self.started += held_since.elapsed();
        reading
    }

    async fn reading(&self, within: Duration) -> Result<Option<Value>, Error> {
        let due = Instant::now() + within;
        if self.peers == Peers::None {
            tokio::time::sleep_until(due).await;
        } else {
            let id = Arc::new(self.id.clone());
            let (_, sighting) =
                self.poller.gathering.join(&id, due, usize::MAX, |round| self.survey(round)).await;
            if let Some(item) = sighting?.get(&self.id) {
                return Ok(Some(item.clone()));
            }
        }
        // Absence from a list proves nothing.
        self.session.show(&self.collection, &self.id).await
    }

    /// Takes readings until `verdict` returns something. It is given nothing if the item is gone.
    pub async fn until<T>(
        mut self,
        mut verdict: impl FnMut(Option<Value>) -> Option<T>,
    ) -> Result<T, Error> {
        loop {
            if let Some(outcome) = verdict(self.next().await?) {
                return Ok(outcome);
            }
        }
    }

    fn survey(&self, round: Arc<Round<String>>) -> impl Future<Output = Sighting> + use<> {
        let (session, poller) = (self.session.clone(), Arc::clone(&self.poller));
        let (collection, peers) = (self.collection, self.peers.clone());
        async move {
            round.due().await;
            let mut last = poller.last.lock().await;
            if let Some(last) = &*last {
                tokio::time::sleep_until(last.rest_until).await;
            }
            let members = round.close();
            let ids: BTreeSet<&str> = members.iter().map(|(_, id)| id.as_str()).collect();
            let expected =
                last.as_ref().filter(|_| peers != Peers::Ids).map_or(0, |last| last.length);
            if ids.len() < 2 || ids.len() * LISTED_PER_WATCHED < expected {
                return Ok(Arc::default());
            }
            let started = Instant::now();
            let items = match session.list_peers(&collection, &peers, &Vec::from_iter(ids)).await {
                // A filter may be forbidden, and a page's marker may be deleted under us.
                Err(error) if error.is_refusal() => Vec::new(),
                outcome => outcome?,
            };
            let is_our_doing = session.connection.wire.backlog.age() >= started.elapsed();
            let rest = if is_our_doing { Duration::ZERO } else { started.elapsed() };
            let rest_until = Instant::now() + rest.min(LONGEST_INTERVAL);
            *last = Some(LastList { length: items.len(), rest_until });
            let by_id =
                items.into_iter().filter_map(|item| Some((item["id"].as_str()?.to_owned(), item)));
            Ok(Arc::new(by_id.collect()))
        }
    }
}
