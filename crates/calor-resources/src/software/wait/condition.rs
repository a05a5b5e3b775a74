use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_core::guest::Sender;
use calor_core::{Caution, Foreseen};
use calor_core::{Diff, Failure, FormerOwner, Job, Peers, Permit, ResourceRecord, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Value, python};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::tally::Tally;
use super::{Dialect, INBOX, holders};
use crate::cloud::Text;
use crate::software::Guests;
use crate::software::inbox::{Inbox, Watch};
use crate::software::reach::ADDRESS;
use crate::software::swift::Keeping;
use crate::software::text::printable;

/// When the wait ends, in seconds of Unix time, while there is one.
const DEADLINE: &str = "deadline";

/// The data of the signals that the former owner's handle got, by id, and the id of that handle.
const EARLIER: &str = "earlier_signals";

/// Guests cannot call while calor is away, so a wait that is taken up again has this long at least.
const LEAST_AFTER_A_BREAK: Duration = Duration::from_secs(60);

/// How many signals calor sends at once in the stead of guests.
const STAND_INS: usize = 1000;

pub(in crate::software) struct Condition {
    pub schema: &'static TypeSchema,
    pub guests: Arc<Guests>,
}

/// A condition's handle.
struct Source {
    record: Arc<ResourceRecord>,
    dialect: Dialect,
    inbox: Inbox,
}

struct Wait<'a> {
    job: &'a Job,
    source: &'a Source,
    watch: Watch<'a>,
    tally: Tally,
    count: usize,
    /// The numbers of the signals that report a failure.
    failures: Vec<u64>,
}

#[async_trait]
impl ResourceType for Condition {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn consult(&self, properties: &mut Value, peers: &dyn Peers) -> Vec<Problem> {
        let property = self.spelled("handle");
        let handle = peers.named_by(&properties[property]);
        let wrong = handle.filter(|handle| Dialect::of(&handle.implementation).is_none());
        let message =
            wrong.map(|it| format!("`{}` is not a wait handle, so this will fail", it.address));
        message.into_iter().map(|message| Problem::warning([property], message)).collect()
    }

    fn predict_update(&self, _diff: &Diff, _attributes: &Value) -> Map {
        Map::new()
    }

    async fn cautions(&self, job: &Job, _: Foreseen<'_>) -> Result<Vec<Caution>, Failure> {
        let hint =
            "keep that address leading here, or make the handle anew with `--replace ADDRESS`";
        let handle = job.peer_referred_to(&job.properties()[self.spelled("handle")]);
        let caution = |handle: Arc<ResourceRecord>| {
            self.guests.callbacks.caution_of(handle.data[ADDRESS].text()?, hint)
        };
        Ok(Vec::from_iter(handle.and_then(caution)))
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let source = self.source(job)?;
        let (properties, mut watch) = (job.properties(), source.inbox.watch(&self.guests, job)?);
        let count = properties[self.spelled("count")].as_f64().unwrap_or(1.0) as usize;
        watch.awaits_several = count > 1;
        let timeout = properties[self.spelled("timeout")].as_f64().unwrap_or_default();
        let time_left = time_left(job, Duration::try_from_secs_f64(timeout).unwrap_or_default());
        let tally = source.earlier_tally(job);
        let mut wait = Wait { job, source: &source, watch, tally, count, failures: Vec::new() };
        let ended =
            tokio::time::timeout(time_left, wait.run(self.guests.callbacks.simulated)).await;
        job.set_attributes([(self.spelled("data"), job.mark_echoes(&wait.tally.data()))]);
        ended.unwrap_or_else(|_| Err(wait.timed_out(timeout)))?;
        job.set_data(DEADLINE, Value::NULL);
        Ok(())
    }

    async fn update(&self, job: &Job, _diff: &Diff) -> Result<(), Failure> {
        self.finish(job).await
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        let (source, name) = (self.source(job)?, self.spelled("data"));
        let data = job.mark_echoes(&former_owner.output(name).await?);
        // Swift still holds the signals that it got.
        if source.inbox.object.is_none() {
            let handle = source.record.physical_id.as_deref().into();
            job.set_data(EARLIER, Value::map([("handle", handle), ("data", data.clone())]));
        }
        job.set_attributes([(name, data)]);
        Ok(())
    }

    /// Empties the handle, unless a replacement has taken it over.
    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        let source =
            self.source(job).ok().filter(|_| job.record().is_ready() && !job.record().superseded);
        let Some(source) = source.filter(|source| source.dialect != Dialect::Swift) else {
            return Ok(());
        };
        let (signal_store, key) = (job.signal_store()?, source.inbox.key());
        let numbers: Vec<_> =
            signal_store.signals(&key, 0).await?.iter().map(|signal| signal.number).collect();
        Ok(signal_store.discard(&key, &numbers).await?)
    }

    async fn read_attributes(&self, job: &Job, _names: &[Name]) -> Result<(), Failure> {
        let source = self.source(job)?;
        let mut tally = source.earlier_tally(job);
        for signal in source.inbox.watch(&self.guests, job)?.arrivals().await?.iter().flatten() {
            tally.add(signal).ok();
        }
        job.set_attributes([(self.spelled("data"), job.mark_echoes(&tally.data()))]);
        Ok(())
    }
}

impl Condition {
    /// A property or attribute as this type spells it: CloudFormation's has capitals.
    fn spelled(&self, name: &'static str) -> &'static str {
        let mut names = self.schema.properties.keys().chain(self.schema.attributes.keys());
        names.find(|known| known.eq_ignore_ascii_case(name)).map_or(name, |known| known)
    }

    fn source(&self, job: &Job) -> Result<Source, Failure> {
        let property = self.spelled("handle");
        let source = job.peer_referred_to(&job.properties()[property]).and_then(|record| {
            let inbox = Inbox::from_value(&record.data[INBOX], Keeping::EveryVersion)?;
            Some(Source { dialect: Dialect::of(&record.implementation)?, inbox, record })
        });
        source.ok_or_else(|| {
            Failure::new(format!("`{property}` names no wait handle of this stack"))
                .with_hint("give it `get_resource` of a handle".to_owned())
        })
    }
}

impl Source {
    /// What the handle had got when the condition was adopted. That still counts.
    fn earlier_tally(&self, job: &Job) -> Tally {
        let (mut tally, earlier) = (Tally::new(self.dialect), job.data(EARLIER));
        if earlier["handle"].text().is_some_and(|id| Some(id) == self.record.physical_id.as_deref())
        {
            tally.add_successes(&python::loads(earlier["data"].str()).unwrap_or_default());
        }
        tally
    }
}

impl Wait<'_> {
    async fn run(&mut self, is_simulated: bool) -> Result<(), Failure> {
        let stand_in = match self.source.record.properties["signal_transport"].str() {
            "NO_SIGNAL" => Some((Sender::User, "its handle takes no signal")),
            _ => is_simulated.then_some((Sender::Simulation, "sent by a simulated guest")),
        };
        if stand_in.is_none() {
            self.job.note(&format!("waiting for {}", self.awaited()));
        }
        loop {
            self.take_arrivals().await?;
            if self.tally.has_failure() {
                return Err(self.failed().await);
            }
            let missing = self.count.saturating_sub(self.tally.successes());
            if missing == 0 {
                return Ok(());
            }
            self.job.waiting_for(format!("{}: {}", self.awaited(), self.progress()));
            if let Some((sender, reason)) = stand_in {
                let bodies =
                    (0..missing.min(STAND_INS)).map(|place| self.tally.stand_in(place, reason));
                try_join_all(bodies.map(|body| self.watch.answer(sender, body))).await?;
            }
            self.watch.wait().await;
        }
    }

    async fn take_arrivals(&mut self) -> Result<(), Failure> {
        for arrival in self.watch.arrivals().await? {
            match arrival.and_then(|signal| Ok((self.tally.add(&signal)?, signal))) {
                Ok((Some(report), _)) if report.is_success => {
                    let (received, count, reason) =
                        (self.tally.successes(), self.count, self.shown(&report.reason));
                    self.job.note(&format!("{received} of {count} received: {reason}"));
                }
                Ok((_, signal)) if is_failure(&signal.body) => self.failures.push(signal.number),
                Ok(_) => {}
                Err(flaw) if self.source.dialect == Dialect::Swift => {
                    return Err(Failure::new(format!(
                        "`{}` got a bad signal: {flaw}",
                        self.source.record.address
                    )));
                }
                Err(flaw) => self.job.note(&format!("ignored a signal: {flaw}")),
            }
        }
        Ok(())
    }

    /// A failure fails one wait. The next may then succeed, once its cause is mended.
    async fn failed(&self) -> Failure {
        if let Ok(signal_store) = self.job.signal_store() {
            signal_store.discard(&self.source.inbox.key(), &self.failures).await.ok();
        }
        let (handle, reasons) =
            (&self.source.record.address, self.shown(&self.tally.reasons(false)));
        Failure::new(format!("`{handle}` was told of a failure: {reasons}"))
    }

    fn timed_out(&self, seconds: f64) -> Failure {
        let message = format!(
            "timed out after {seconds} s of waiting for {}: {}",
            self.awaited(),
            self.progress()
        );
        let given = holders(&self.source.record, |it| self.job.dependants_of(it));
        let given: BTreeSet<_> = given.iter().map(|it| &it.address).collect();
        let names: Vec<_> = given.iter().take(5).map(|address| format!("`{address}`")).collect();
        let more = if given.len() > names.len() { ", …" } else { "" };
        let hint = match (names.join(", "), self.tally.successes()) {
            (names, _) if names.is_empty() => {
                "no other resource of the stack was given the handle".to_owned()
            }
            (names, 1..) if self.watch.may_miss_some() => format!(
                "the handle was given to {names}{more}. This object store keeps no versions, so of \
                 signals that come together only the last counts: give each sender its own handle"
            ),
            (names, 0) => format!(
                "the handle was given to {names}{more}, and nothing called; see the server's console log"
            ),
            (names, _) => {
                format!("the handle was given to {names}{more}; see each server's console log")
            }
        };
        Failure::new(message).with_hint(hint)
    }

    fn awaited(&self) -> String {
        let handle = &self.source.record;
        let place = handle.data[ADDRESS]
            .text()
            .map_or("in Swift".to_owned(), |address| format!("at {address}"));
        let signals =
            if self.count == 1 { "a signal".to_owned() } else { format!("{} signals", self.count) };
        format!("{signals} to `{}` {place}", handle.address)
    }

    fn progress(&self) -> String {
        let received = format!("{} of {} received", self.tally.successes(), self.count);
        match self.tally.successes() {
            0 => received,
            _ => format!("{received} - {}", self.shown(&self.tally.reasons(true))),
        }
    }

    fn shown(&self, words: &str) -> String {
        let token = self.source.inbox.token.value();
        printable(&self.job.scrub(&words.replace(token.str(), calor_model::MASK)))
    }
}

fn is_failure(body: &Value) -> bool {
    ["status", "Status"].into_iter().any(|key| body[key].str() == "FAILURE")
}

/// Starts the clock, or reads the one that an earlier operation started.
fn time_left(job: &Job, timeout: Duration) -> Duration {
    let now = Timestamp::now().as_second();
    let Some(deadline) = job.data(DEADLINE).as_i64() else {
        job.set_data(DEADLINE, now.saturating_add_unsigned(timeout.as_secs()));
        return timeout;
    };
    let left = Duration::from_secs(deadline.saturating_sub(now).try_into().unwrap_or_default());
    left.max(LEAST_AFTER_A_BREAK).min(timeout)
}
