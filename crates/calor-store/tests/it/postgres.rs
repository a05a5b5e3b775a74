//! What is particular to a server: processes that stall, answers that are lost, and its URL.

use std::time::Duration;

use calor_core::guest::{Delivery, EndpointKind};
use calor_core::{Action, Batch, Message, StackRecord, Store, StoreError};
use calor_store::{Keyring, SqlStore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::guest::{endpoint, hears, put_endpoint, signal};
use crate::server::Database;
use crate::{SOURCE, chain, connect, create, event, first_batch, key};

const SOCKET: &str = ".s.PGSQL.5432";

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Open,
    Stalled,
    /// The next request with this text in its values takes effect, and then its connection breaks.
    LosesAnswerTo(&'static str),
}

/// A store whose line to the server can be disturbed.
async fn relayed(database: &Database) -> (SqlStore, watch::Sender<Line>) {
    let (line, server) = (watch::Sender::new(Line::Open), database.socket_folder().join(SOCKET));
    let (listener, shared) =
        (UnixListener::bind(database.folder.path().join(SOCKET)).unwrap(), line.clone());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = UnixStream::connect(&server).await.unwrap();
            tokio::spawn(relay(client, server, shared.clone()));
        }
    });
    (connect(database, &database.url_through(database.folder.path())).await, line)
}

async fn relay(mut client: UnixStream, mut server: UnixStream, line: watch::Sender<Line>) {
    let (mut request, mut answer, mut will_break) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let Ok(length @ 1..) = read else { return };
                let now = *line.subscribe().wait_for(|now| *now != Line::Stalled).await.unwrap();
                if let Line::LosesAnswerTo(text) = now
                    && String::from_utf8_lossy(&request[..length]).contains(text)
                {
                    line.send_replace(Line::Open);
                    will_break = true;
                }
                server.write_all(&request[..length]).await.ok();
            }
            read = server.read(&mut answer) => {
                let Ok(length @ 1..) = read else { return };
                if will_break || client.write_all(&answer[..length]).await.is_err() {
                    return;
                }
            }
        }
    }
}

#[tokio::test]
async fn a_stalled_holder_loses_its_stack_and_can_write_no_more() {
    let database = Database::new();
    let ((stalling, line), other) =
        (relayed(&database).await, connect(&database, &database.url()).await);
    let (web, mut batch) = (key("web"), first_batch("web"));
    let (id, status) = (batch.stack_id, Action::Create.in_progress());
    batch.stack = batch.stack.map(|stack| StackRecord { status, ..stack });
    let old = stalling.lock(&web, "old").await.unwrap();
    old.commit(batch).await.unwrap();
    let fence = old.fence().unwrap();
    fence().await;
    assert!(matches!(other.lock(&web, "new").await, Err(StoreError::Busy { .. })));
    assert!(other.maybe_orphans().await.unwrap().is_empty());

    line.send_replace(Line::Stalled);
    while other.maybe_orphans().await.unwrap().is_empty() {
        sleep(Duration::from_millis(100)).await;
    }
    let new = other.lock(&web, "new").await.unwrap();
    let is_fenced_off = async || timeout(Duration::from_millis(50), fence()).await.is_err();
    assert!(is_fenced_off().await);

    line.send_replace(Line::Open);
    let late = old.commit(Batch { events: vec![event("late")], ..Batch::new(id) }).await;
    assert!(chain(&late.unwrap_err()).contains("the lease ran out"));
    assert!(old.receive().await.is_err());
    stalling.lock(&key("db"), "in a new session").await.unwrap();
    assert!(is_fenced_off().await);
    drop(old);
    new.commit(Batch { events: vec![event("resumed")], ..Batch::new(id) }).await.unwrap();
    let events = other.events(id, 0, 9).await.unwrap();
    assert_eq!(events.iter().map(|it| &*it.reason).collect::<Vec<_>>(), ["made", "resumed"]);
}

#[tokio::test]
async fn what_is_written_when_the_answer_is_lost_is_written_once() {
    let database = Database::new();
    let (store, line) = relayed(&database).await;
    let (id, handle) = (create(&store, "web").await, endpoint("handle", EndpointKind::Collector));
    put_endpoint(&store, id, 2, handle.clone()).await;

    line.send_replace(Line::LosesAnswerTo("the holder"));
    let lease = store.lock(&key("web"), "the holder").await.unwrap();
    assert!(*line.borrow() == Line::Open);
    line.send_replace(Line::LosesAnswerTo("only once"));
    lease.commit(Batch { events: vec![event("only once")], ..Batch::new(id) }).await.unwrap();
    assert!(*line.borrow() == Line::Open);
    assert_eq!(store.events(id, 0, 9).await.unwrap().len(), 2);

    let key_id = database.run("SELECT split_part(body, ':', 1) FROM sources");
    line.send_replace(Line::LosesAnswerTo(format!("{}:", key_id.trim()).leak()));
    let signal_store = store.signal_store();
    assert_eq!(signal_store.deliver(&handle.key, signal(1)).await.unwrap(), Delivery::Stored);
    assert!(*line.borrow() == Line::Open);
    assert_eq!(signal_store.signals(&handle.key, 0).await.unwrap().len(), 1);
}

#[tokio::test]
async fn processes_hear_each_other_even_across_broken_connections() {
    let database = Database::new();
    let url = database.url();
    let (one, other) = tokio::join!(connect(&database, &url), connect(&database, &url));
    let lease = one.lock(&key("db"), "a test").await.unwrap();
    database.run(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'calor'",
    );
    hears(&other, &one).await;
    other.send(&key("db"), Message::GiveWay).await.unwrap();
    assert_eq!(lease.receive().await.unwrap(), Message::GiveWay);
    one.close().await;
    assert_eq!(other.holder(&key("db")).await.unwrap(), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_first_users_share_one_schema_and_number_their_signals_apart() {
    let database = std::sync::Arc::new(Database::new());
    let race = |number: i64| {
        let database = database.clone();
        async move {
            let store = connect(&database, &database.url()).await;
            (create(&store, &format!("s{number}")).await, store)
        }
    };
    let racers = (0..4).map(race).collect::<tokio::task::JoinSet<_>>().join_all().await;
    let ((id, first), handle) = (&racers[0], endpoint("handle", EndpointKind::Collector));
    put_endpoint(first, *id, 2, handle.clone()).await;
    let mut sent = tokio::task::JoinSet::new();
    for (id, store) in &racers {
        assert_eq!(first.source(*id, 1).await.unwrap().as_deref(), Some(SOURCE));
        for number in 0..10 {
            let (signal_store, key) = (store.signal_store(), handle.key.clone());
            sent.spawn(async move { signal_store.deliver(&key, signal(number)).await.unwrap() });
        }
    }
    assert_eq!(sent.join_all().await, [Delivery::Stored; 40]);
    assert_eq!(first.signal_store().signals(&handle.key, 0).await.unwrap().len(), 40);
}

#[tokio::test]
async fn refusals_say_why_and_show_no_password() {
    let database = Database::new();
    connect(&database, &database.url()).await;
    database.run("UPDATE calor_format SET version = 9000");
    let (url, nowhere) = (database.url(), database.url_through(database.folder.path()));
    let with = |url: &str, password: &str| url.replace("calor@", &format!("calor:{password}@"));
    for (url, words) in [
        (with(&url, "swordfish"), "a newer calor wrote it in format 9000"),
        (with(&nowhere, "swordfish"), "could not open the state in database `test"),
        (with(&nowhere, "1/swordfish"), "must be percent-encoded"),
        (with(&nowhere, "swordfish").replace("5432", "port"), "it is not like"),
        (with(&nowhere, "swordfish").replace("postgres:", "mysql:"), "must begin with"),
        (with(&url, "swordfish") + "&ssl_mode=verify-full", "`ssl_mode` is none of `sslmode`"),
        (with(&url, "swordfish") + "&sslmode=verify_full", "`sslmode` must be"),
        (with(&url, "swordfish") + "&sslrootcert=no.pem", "no file `no.pem` for `sslrootcert`"),
    ] {
        let keyring = Keyring::at(database.folder.path().join("key"));
        let refusal = chain(&SqlStore::connect(&url, keyring).await.err().unwrap());
        assert!(refusal.contains(words) && !refusal.contains("swordfish"), "{refusal}");
    }
}
