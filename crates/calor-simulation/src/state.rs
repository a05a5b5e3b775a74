//! A harness's state: in memory, or in an object store.
//!
//! A real store waits for threads, and a simulated clock would jump meanwhile. So such a store runs
//! on a runtime and a clock of its own, and the simulation stands still for each call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use async_trait::async_trait;
use calor_engine::guest::{
    Delivery, Endpoint, EndpointKey, EndpointQuery, Notifier, Owner, Signal, SignalStore,
};
use calor_engine::{
    Batch, Document, DocumentStore, Event, Fence, Lease, MemoryStore, Message, ResourceRecord,
    Revision, StackId, StackKey, StackQuery, StackRecord, Store, StoreError,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::{Link, ObjectStore};

#[derive(Clone)]
pub struct State {
    store: Arc<Mutex<Arc<dyn Store>>>,
    remote: Option<Arc<Remote>>,
    runtime: Option<Handle>,
    commits: Arc<AtomicUsize>,
}

/// An object store, and the present process's link to it.
type Remote = (Arc<ObjectStore>, Mutex<Arc<Link>>);

/// A lease, or the signals or the documents, of a state.
struct Part<T>(T, State);

impl Default for State {
    fn default() -> Self {
        let store = Arc::new(Mutex::new(Arc::new(MemoryStore::default()) as _));
        Self { store, remote: None, runtime: None, commits: Arc::default() }
    }
}

impl State {
    /// `runtime` needs a thread of its own.
    pub fn in_object_store(place: Arc<ObjectStore>, runtime: Handle) -> Result<Self> {
        let remote = Some(Arc::new((place.clone(), place.link().into())));
        let state = Self { remote, runtime: Some(runtime), ..Self::default() };
        state.restart().map(|()| state)
    }

    /// How many batches it has taken.
    pub fn commits(&self) -> usize {
        self.commits.load(Ordering::Relaxed)
    }

    /// The process dies with whatever it was sending, and a new one reads all from the object store.
    pub(crate) fn restart(&self) -> Result<()> {
        let Some(((place, link), runtime)) = self.remote.as_deref().zip(self.runtime.as_ref())
        else {
            return Ok(());
        };
        link.lock().set_up(false);
        place.let_a_minute_pass();
        let (store, new) = stand_still(runtime, place.open())?;
        (*self.store.lock(), *link.lock()) = (Arc::new(store), new);
        Ok(())
    }

    fn inner(&self) -> Arc<dyn Store> {
        self.store.lock().clone()
    }

    async fn call<T: Send>(&self, call: impl Future<Output = T> + Send) -> T {
        match &self.runtime {
            Some(runtime) => stand_still(runtime, call),
            None => call.await,
        }
    }
}

fn stand_still<T: Send>(runtime: &Handle, work: impl Future<Output = T> + Send) -> T {
    let ended = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Implements the listed methods as calls on `$inner`, and the rest as they are written.
macro_rules! passing_on {
    (impl $trait:ident for $type:ty, |$own:ident| ($state:expr, $inner:expr);
     $($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)* { $($rest:tt)* }) => {
        #[async_trait]
        impl $trait for $type {
            $(async fn $name(&self, $($argument: $kind),*) -> Result<$result, StoreError> {
                let $own = self;
                $state.call($inner.$name($($argument),*)).await
            })*
            $($rest)*
        }
    };
}

passing_on! {
    impl Store for State, |state| (state, state.inner());
    stacks() -> Vec<StackRecord>;
    stack(key: &StackKey) -> Option<StackRecord>;
    select(query: StackQuery<'_>) -> Vec<StackRecord>;
    resources(stack: StackId) -> Vec<ResourceRecord>;
    events(stack: StackId, after: u64, limit: usize) -> Vec<Event>;
    revisions(stack: StackId) -> Vec<Revision>;
    source(stack: StackId, revision: u32) -> Option<Arc<str>>;
    holder(key: &StackKey) -> Option<String>;
    send(key: &StackKey, message: Message) -> ();
    {
        async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
            Ok(Box::new(Part(self.call(self.inner().lock(key, holder)).await?, self.clone())))
        }

        fn signal_store(&self) -> Arc<dyn SignalStore> {
            Arc::new(Part(self.inner().signal_store(), self.clone()))
        }

        fn documents(&self) -> Arc<dyn DocumentStore> {
            Arc::new(Part(self.inner().documents(), self.clone()))
        }
    }
}

passing_on! {
    impl SignalStore for Part<Arc<dyn SignalStore>>, |part| (part.1, part.0);
    find(query: EndpointQuery<'_>) -> Vec<Endpoint>;
    put(owner: Owner, endpoint: Option<Endpoint>) -> ();
    deliver(key: &EndpointKey, signal: Signal) -> Delivery;
    signals(key: &EndpointKey, after: u64) -> Vec<Signal>;
    discard(key: &EndpointKey, numbers: &[u64]) -> ();
    set_status(key: &EndpointKey, status: Signal) -> ();
    status(key: &EndpointKey) -> Option<Signal>;
    {
        fn notifier(&self) -> &Notifier {
            let _within = self.1.runtime.as_ref().map(Handle::enter);
            self.0.notifier()
        }
    }
}

passing_on! {
    impl DocumentStore for Part<Arc<dyn DocumentStore>>, |part| (part.1, part.0);
    put(kind: &str, document: Document) -> ();
    get(kind: &str, id: &str) -> Option<Document>;
    list(kind: &str, owner: &str) -> Vec<Document>;
    kinds(owner: &str) -> Vec<String>;
    remove(kind: &str, id: &str) -> ();
    {}
}

#[async_trait]
impl Lease for Part<Box<dyn Lease>> {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.1.commits.fetch_add(1, Ordering::Relaxed);
        self.1.call(self.0.commit(batch)).await
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.0.receive().await
    }

    fn fence(&self) -> Option<Fence> {
        self.0.fence()
    }
}
