use calor_engine::mail::{
    Delivery, Mail, MailKey, MailKind, MailQuery, Owner, PostOffice, Sender, Signal, Token,
};
use calor_engine::{Batch, RecordId, StackId, Store};
use calor_model::Value;

use crate::contract::on_every_store;
use crate::{PASSWORD, commit, create, open, record, secret_properties};

on_every_store![
    a_board_spans_stacks_and_mail_goes_with_its_owner,
    a_task_takes_one_signal_for_each_key,
    signals_that_come_together_are_all_kept,
    callers_that_share_a_read_get_their_own_answers,
    bells_ring_for_mail_and_for_signals,
];

fn key(token: &str) -> MailKey {
    Token::presented(token).key()
}

pub(crate) fn mail(token: &str, kind: MailKind) -> Mail {
    let (content, notes) = (secret_properties(), token.into());
    Mail { key: key(token), kind, board: Some("board".into()), content, notes }
}

pub(crate) fn signal(body: impl Into<Value>) -> Signal {
    Signal::new(Sender::Guest, Value::map([("data", body)]))
}

pub(crate) async fn post(store: &dyn Store, stack: StackId, number: u64, mail: Mail) {
    let (records, mail) = (vec![record(number, Value::NULL)], vec![(RecordId(number), mail)]);
    commit(store, "any", Batch { records, mail, ..Batch::new(stack) }).await;
}

async fn found(office: &dyn PostOffice, query: MailQuery<'_>) -> Value {
    Value::list(office.find(query).await.unwrap().into_iter().map(|mail| mail.notes))
}

async fn a_board_spans_stacks_and_mail_goes_with_its_owner(store: &dyn Store) {
    let (office, tasks) = (&*store.post_office(), MailQuery::Board("board", MailKind::Task));
    let (web, app) = (create(store, "web").await, create(store, "app").await);
    post(store, web, 2, mail("server", MailKind::Reader)).await;
    post(store, web, 3, mail("one", MailKind::Task)).await;
    post(store, app, 3, mail("two", MailKind::Task)).await;
    assert_eq!(found(office, tasks).await.items().len(), 2);
    let owner = Owner { stack: web, record: RecordId(2) };
    assert_eq!(found(office, MailQuery::Owner(owner)).await, Value::list(["server"]));
    let one = office.find_one(MailQuery::Key(&key("one"))).await.unwrap().unwrap();
    assert!(one.content == secret_properties() && one.content.holds_secret());

    office.deliver(&key("one"), signal(1)).await.unwrap();
    commit(store, "web", Batch { removed: vec![RecordId(3)], ..Batch::new(web) }).await;
    assert_eq!(found(office, tasks).await, Value::list(["two"]));
    assert!(office.signals(&key("one"), 0).await.unwrap().is_empty());
    commit(store, "app", Batch { remove_stack: true, ..Batch::new(app) }).await;
    assert!(office.find(tasks).await.unwrap().is_empty());
    office.put(owner, None).await.unwrap();
    assert!(office.find(MailQuery::Owner(owner)).await.unwrap().is_empty());
}

async fn a_task_takes_one_signal_for_each_key(store: &dyn Store) {
    let (office, stack) = (store.post_office(), create(store, "web").await);
    post(store, stack, 2, mail("first", MailKind::Task)).await;
    assert_eq!(office.deliver(&key("first"), signal(1)).await.unwrap(), Delivery::Stored);
    post(store, stack, 2, mail("first", MailKind::Task)).await;
    assert_eq!(office.deliver(&key("first"), signal(2)).await.unwrap(), Delivery::Full);
    assert_eq!(office.signals(&key("first"), 0).await.unwrap()[0].body["data"], 1.into());

    post(store, stack, 2, mail("second", MailKind::Task)).await;
    assert_eq!(office.deliver(&key("first"), signal(3)).await.unwrap(), Delivery::Unknown);
    assert!(office.signals(&key("first"), 0).await.unwrap().is_empty());
    assert_eq!(office.deliver(&key("second"), signal(4)).await.unwrap(), Delivery::Stored);
}

async fn signals_that_come_together_are_all_kept(store: &dyn Store) {
    let (office, stack) = (store.post_office(), create(store, "web").await);
    post(store, stack, 2, mail("handle", MailKind::Collector)).await;
    let send = |number: i64| {
        let office = office.clone();
        async move { office.deliver(&key("handle"), signal(number)).await.unwrap() }
    };
    let sent: tokio::task::JoinSet<_> = (0..50).map(send).collect();
    assert_eq!(sent.join_all().await, [Delivery::Stored; 50]);
    office.discard(&key("handle"), &[48, 50]).await.unwrap();
    send(50).await;
    let signals = office.signals(&key("handle"), 46).await.unwrap();
    assert_eq!(signals.iter().map(|signal| signal.number).collect::<Vec<_>>(), [47, 49, 51]);
}

async fn callers_that_share_a_read_get_their_own_answers(store: &dyn Store) {
    let (office, stack) = (store.post_office(), create(store, "web").await);
    for (number, token) in (2..).zip(["even", "odd"]) {
        let mail = Mail { board: Some(token.into()), ..mail(token, MailKind::Collector) };
        post(store, stack, number, mail).await;
        office.deliver(&key(token), signal(token)).await.unwrap();
    }
    let read = |caller: usize| {
        let (office, token, after) =
            (office.clone(), ["even", "odd", "none"][caller % 3], caller % 2);
        async move {
            let own = Value::list(Some(token).filter(|token| *token != "none"));
            assert_eq!(found(&*office, MailQuery::Key(&key(token))).await, own);
            assert_eq!(found(&*office, MailQuery::Board(token, MailKind::Collector)).await, own);
            let signals = office.signals(&key(token), after as u64).await.unwrap();
            let bodies: Vec<_> = signals.iter().map(|signal| signal.body["data"].clone()).collect();
            assert_eq!(bodies, own.items().get(after..).unwrap_or_default());
        }
    };
    (0..200).map(read).collect::<tokio::task::JoinSet<_>>().join_all().await;
}

async fn bells_ring_for_mail_and_for_signals(store: &dyn Store) {
    hears(store, store).await;
}

#[tokio::test]
async fn another_process_hears_the_bells_and_the_disk_holds_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let (writer, listener) = (open(folder.path()).await, open(folder.path()).await);
    hears(&writer, &listener).await;
    writer.close().await;
    listener.close().await;
    let database = std::fs::read(folder.path().join("state/state.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains(PASSWORD));
}

pub(crate) async fn hears(writer: &dyn Store, listener: &dyn Store) {
    let (office, stack) = (listener.post_office(), create(writer, "web").await);
    let board = office.bells().listen("board");
    post(writer, stack, 2, mail("run", MailKind::Task)).await;
    board.rung().await;
    let run = office.bells().listen(key("run").as_str());
    writer.post_office().deliver(&key("run"), signal(PASSWORD)).await.unwrap();
    run.rung().await;
    assert_eq!(office.signals(&key("run"), 0).await.unwrap().len(), 1);
}
