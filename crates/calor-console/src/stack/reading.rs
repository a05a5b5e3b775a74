//! All that pages show of a stack, read once for as long as the stack stays as it is.

use std::sync::Arc;
use std::time::Duration;

use calor_api::{Contents, blocking};
use calor_engine::{Engine, Event, Phase, StackId, StackRecord};
use calor_report::timeline::Run;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::tree::Tree;
use super::work::Work;
use crate::Result;
use crate::launch::language::{is_blueprint, source_at};

/// How many stacks' readings are kept, and for how long.
const MOST_KEPT: usize = 8;
const LIFE: Duration = Duration::from_secs(300);

pub(crate) struct Reading {
    pub contents: Contents,
    pub tree: Tree,
    pub events: Vec<Event>,
    pub is_blueprint: bool,
    version: String,
    /// That of the operation that was last looked at, with its number.
    work: Mutex<Option<(usize, Arc<Work>)>>,
}

/// Oldest first.
#[derive(Clone, Default)]
pub(crate) struct Readings(Arc<Mutex<IndexMap<StackId, Arc<Reading>>>>);

/// Every change to a stack at rest moves its serial. It is empty for one that is being worked on.
pub(crate) fn version(stack: &StackRecord, is_held: bool) -> String {
    match is_held || stack.status.phase == Phase::InProgress {
        true => String::new(),
        false => format!("{}-{}", stack.serial, stack.status),
    }
}

impl Readings {
    /// With an empty `version`, the stack changes by the moment and is read afresh.
    pub(crate) async fn of(
        &self,
        engine: &Engine,
        stack: &StackRecord,
        version: &str,
        is_interrupted: bool,
    ) -> Result<Arc<Reading>> {
        let kept = self.0.lock().get(&stack.id).filter(|it| it.version == version).cloned();
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let read = Box::pin(Reading::new(engine, stack, version, is_interrupted));
        let reading = Arc::new(blocking(read).await?);
        if !version.is_empty() {
            self.keep(stack.id, &reading);
        }
        Ok(reading)
    }

    fn keep(&self, id: StackId, reading: &Arc<Reading>) {
        let mut kept = self.0.lock();
        kept.shift_remove(&id);
        if kept.len() >= MOST_KEPT {
            kept.shift_remove_index(0);
        }
        kept.insert(id, reading.clone());
        let (all, own) = (self.0.clone(), Arc::downgrade(reading));
        tokio::spawn(async move {
            tokio::time::sleep(LIFE).await;
            all.lock().retain(|_, reading| Arc::as_ptr(reading) != own.as_ptr());
        });
    }
}

impl Reading {
    /// `number` is the run's among the stack's.
    pub(crate) fn work(&self, number: usize, run: &Run) -> Arc<Work> {
        let mut kept = self.work.lock();
        kept.take_if(|(other, _)| *other != number);
        kept.get_or_insert_with(|| (number, Work::new(run, &self.tree).into())).1.clone()
    }

    async fn new(
        engine: &Engine,
        stack: &StackRecord,
        version: &str,
        is_interrupted: bool,
    ) -> Result<Self> {
        let contents = Contents::read(engine, stack).await?;
        // The records can be shown though the source is damaged or sealed.
        let source = source_at(engine, stack, stack.revision).await;
        Ok(Self {
            tree: Tree::new(&contents, is_interrupted),
            events: engine.store.events(stack.id, 0, usize::MAX).await?,
            is_blueprint: source.is_ok_and(|source| is_blueprint(&source)),
            version: version.to_owned(),
            work: Mutex::default(),
            contents,
        })
    }
}
