use calor_core::guest::{
    Delivery, Endpoint, EndpointKey, EndpointKind, EndpointQuery, Owner, Sender, Signal,
    SignalStore, Token,
};
use calor_core::{Batch, RecordId, StackId, Store};
use calor_model::Value;

use crate::contract::on_every_store;
use crate::{PASSWORD, commit, create, open, record, secret_properties};

on_every_store![
    a_servers_deployments_span_stacks_and_an_endpoint_goes_with_its_owner,
    a_task_takes_one_signal_for_each_key,
    a_status_is_overwritten_and_is_no_signal,
    signals_that_come_together_are_all_kept,
    callers_that_share_a_read_get_their_own_answers,
    listeners_are_notified_of_endpoints_and_of_signals,
];

fn key(token: &str) -> EndpointKey {
    Token::presented(token).key()
}

pub(crate) fn endpoint(token: &str, kind: EndpointKind) -> Endpoint {
    let (content, notes) = (secret_properties(), token.into());
    Endpoint { key: key(token), kind, server_key: Some("board".into()), content, notes }
}

pub(crate) fn signal(body: impl Into<Value>) -> Signal {
    Signal::new(Sender::Guest, Value::map([("data", body)]))
}

pub(crate) async fn put_endpoint(
    store: &dyn Store,
    stack: StackId,
    number: u64,
    endpoint: Endpoint,
) {
    let (records, endpoints) =
        (vec![record(number, Value::NULL)], vec![(RecordId(number), endpoint)]);
    commit(store, "any", Batch { records, endpoints, ..Batch::new(stack) }).await;
}

async fn found(signal_store: &dyn SignalStore, query: EndpointQuery<'_>) -> Value {
    Value::list(signal_store.find(query).await.unwrap().into_iter().map(|endpoint| endpoint.notes))
}

async fn a_servers_deployments_span_stacks_and_an_endpoint_goes_with_its_owner(store: &dyn Store) {
    let (signal_store, tasks) =
        (&*store.signal_store(), EndpointQuery::Server("board", EndpointKind::Task));
    let (web, app) = (create(store, "web").await, create(store, "app").await);
    put_endpoint(store, web, 2, endpoint("server", EndpointKind::Reader)).await;
    put_endpoint(store, web, 3, endpoint("one", EndpointKind::Task)).await;
    put_endpoint(store, app, 3, endpoint("two", EndpointKind::Task)).await;
    assert_eq!(found(signal_store, tasks).await.items().len(), 2);
    let owner = Owner { stack: web, record: RecordId(2) };
    assert_eq!(found(signal_store, EndpointQuery::Owner(owner)).await, Value::list(["server"]));
    let one = signal_store.find_one(EndpointQuery::Key(&key("one"))).await.unwrap().unwrap();
    assert!(one.content == secret_properties() && one.content.holds_secret());

    signal_store.deliver(&key("one"), signal(1)).await.unwrap();
    commit(store, "web", Batch { removed: vec![RecordId(3)], ..Batch::new(web) }).await;
    assert_eq!(found(signal_store, tasks).await, Value::list(["two"]));
    assert!(signal_store.signals(&key("one"), 0).await.unwrap().is_empty());
    commit(store, "app", Batch { remove_stack: true, ..Batch::new(app) }).await;
    assert!(signal_store.find(tasks).await.unwrap().is_empty());
    signal_store.put(owner, None).await.unwrap();
    assert!(signal_store.find(EndpointQuery::Owner(owner)).await.unwrap().is_empty());
}

async fn a_task_takes_one_signal_for_each_key(store: &dyn Store) {
    let (signal_store, stack) = (store.signal_store(), create(store, "web").await);
    put_endpoint(store, stack, 2, endpoint("first", EndpointKind::Task)).await;
    assert_eq!(signal_store.deliver(&key("first"), signal(1)).await.unwrap(), Delivery::Stored);
    put_endpoint(store, stack, 2, endpoint("first", EndpointKind::Task)).await;
    assert_eq!(signal_store.deliver(&key("first"), signal(2)).await.unwrap(), Delivery::Full);
    assert_eq!(signal_store.signals(&key("first"), 0).await.unwrap()[0].body["data"], 1.into());

    put_endpoint(store, stack, 2, endpoint("second", EndpointKind::Task)).await;
    assert_eq!(signal_store.deliver(&key("first"), signal(3)).await.unwrap(), Delivery::Unknown);
    assert!(signal_store.signals(&key("first"), 0).await.unwrap().is_empty());
    assert_eq!(signal_store.deliver(&key("second"), signal(4)).await.unwrap(), Delivery::Stored);
}

async fn a_status_is_overwritten_and_is_no_signal(store: &dyn Store) {
    let (signal_store, stack) = (store.signal_store(), create(store, "web").await);
    let status =
        async || Some(signal_store.status(&key("run")).await.unwrap()?.body["data"].clone());
    signal_store.set_status(&key("run"), signal("too early")).await.unwrap();
    put_endpoint(store, stack, 2, endpoint("run", EndpointKind::Task)).await;
    assert_eq!(status().await, None);
    let (run, listener) = (key("run"), signal_store.notifier().listen(&key("run").status_topic()));
    let set = |number: i64| signal_store.set_status(&run, signal(number));
    tokio::try_join!(set(1), set(1), set(1)).unwrap();
    listener.notified().await;
    assert_eq!(signal_store.deliver(&run, signal("result")).await.unwrap(), Delivery::Stored);
    set(2).await.unwrap();
    assert_eq!(signal_store.deliver(&run, signal("again")).await.unwrap(), Delivery::Full);
    assert_eq!(signal_store.signals(&run, 0).await.unwrap().len(), 1);
    assert_eq!(status().await, Some(2.into()));
}

async fn signals_that_come_together_are_all_kept(store: &dyn Store) {
    let (signal_store, stack) = (store.signal_store(), create(store, "web").await);
    put_endpoint(store, stack, 2, endpoint("handle", EndpointKind::Collector)).await;
    let send = |number: i64| {
        let signal_store = signal_store.clone();
        async move { signal_store.deliver(&key("handle"), signal(number)).await.unwrap() }
    };
    let sent: tokio::task::JoinSet<_> = (0..50).map(send).collect();
    assert_eq!(sent.join_all().await, [Delivery::Stored; 50]);
    signal_store.discard(&key("handle"), &[48, 50]).await.unwrap();
    send(50).await;
    let signals = signal_store.signals(&key("handle"), 46).await.unwrap();
    assert_eq!(signals.iter().map(|signal| signal.number).collect::<Vec<_>>(), [47, 49, 51]);
}

async fn callers_that_share_a_read_get_their_own_answers(store: &dyn Store) {
    let (signal_store, stack) = (store.signal_store(), create(store, "web").await);
    for (number, token) in (2..).zip(["even", "odd"]) {
        let endpoint =
            Endpoint { server_key: Some(token.into()), ..endpoint(token, EndpointKind::Collector) };
        put_endpoint(store, stack, number, endpoint).await;
        signal_store.deliver(&key(token), signal(token)).await.unwrap();
    }
    let read = |caller: usize| {
        let (signal_store, token, after) =
            (signal_store.clone(), ["even", "odd", "none"][caller % 3], caller % 2);
        async move {
            let own = Value::list(Some(token).filter(|token| *token != "none"));
            assert_eq!(found(&*signal_store, EndpointQuery::Key(&key(token))).await, own);
            assert_eq!(
                found(&*signal_store, EndpointQuery::Server(token, EndpointKind::Collector)).await,
                own
            );
            let signals = signal_store.signals(&key(token), after as u64).await.unwrap();
            let bodies: Vec<_> = signals.iter().map(|signal| signal.body["data"].clone()).collect();
            assert_eq!(bodies, own.items().get(after..).unwrap_or_default());
        }
    };
    (0..200).map(read).collect::<tokio::task::JoinSet<_>>().join_all().await;
}

async fn listeners_are_notified_of_endpoints_and_of_signals(store: &dyn Store) {
    hears(store, store).await;
}

#[tokio::test]
async fn another_process_is_notified_and_the_disk_holds_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let (writer, listener) = (open(folder.path()).await, open(folder.path()).await);
    hears(&writer, &listener).await;
    writer.close().await;
    listener.close().await;
    let database = std::fs::read(folder.path().join("state/state.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains(PASSWORD));
}

pub(crate) async fn hears(writer: &dyn Store, listener: &dyn Store) {
    let (signal_store, stack) = (listener.signal_store(), create(writer, "web").await);
    let server_key = signal_store.notifier().listen("board");
    put_endpoint(writer, stack, 2, endpoint("run", EndpointKind::Task)).await;
    server_key.notified().await;
    let run = signal_store.notifier().listen(key("run").as_str());
    writer.signal_store().deliver(&key("run"), signal(PASSWORD)).await.unwrap();
    run.notified().await;
    assert_eq!(signal_store.signals(&key("run"), 0).await.unwrap().len(), 1);
}
