//! What a service may rely on, whatever the store.

use std::sync::Arc;

use calor_core::{Action, Batch, Document, StackQuery, StackRecord, Store};

use crate::contract::on_every_store;
use crate::{commit, create, first_batch, key, record, secret_properties};

on_every_store!(stacks_are_selected, a_deleted_stack_gives_up_its_name, documents_are_kept);

async fn names(store: &dyn Store, query: StackQuery<'_>) -> Vec<String> {
    let stacks = store.select(query).await.unwrap();
    let mut names: Vec<_> = stacks.into_iter().map(|stack| stack.key.name).collect();
    names.sort();
    names
}

async fn stacks_are_selected(store: &dyn Store) {
    let web = create(store, "web").await;
    let (mut batch, nested) = (first_batch("db"), record(2, secret_properties()));
    let mut nested = Arc::unwrap_or_clone(nested);
    nested.physical_id = Some(nested.uuid.to_string());
    let status = Action::Update.in_progress();
    batch.stack = batch.stack.map(|stack| StackRecord { status, project_id: "q".into(), ..stack });
    batch.records.push(nested.clone().into());
    let db = batch.stack_id;
    commit(store, "db", batch).await;

    assert_eq!(names(store, StackQuery::Id(web.0)).await, ["web"]);
    assert_eq!(names(store, StackQuery::Id(nested.uuid)).await, ["db"]);
    assert_eq!(names(store, StackQuery::Project("p")).await, ["web"]);
    assert_eq!(names(store, StackQuery::Unfinished).await, ["db"]);
    assert_eq!(names(store, StackQuery::Named { project_id: "q", name: "db" }).await, ["db"]);
    assert!(names(store, StackQuery::Named { project_id: "p", name: "db" }).await.is_empty());
    commit(store, "db", Batch { removed: vec![nested.id], ..Batch::new(db) }).await;
    assert!(names(store, StackQuery::Id(nested.uuid)).await.is_empty());
}

async fn a_deleted_stack_gives_up_its_name(store: &dyn Store) {
    let id = create(store, "web").await;
    let stack = store.stack(&key("web")).await.unwrap();
    let stack = stack.map(|stack| StackRecord { status: Action::Delete.complete(), ..stack });
    commit(store, "web", Batch { stack, ..Batch::new(id) }).await;
    assert!(store.stack(&key("web")).await.unwrap().is_none());
    assert!(store.stacks().await.unwrap().is_empty());

    create(store, "web").await;
    for query in [StackQuery::Id(id.0), StackQuery::Project("p"), StackQuery::Deleted(Some("p"))] {
        assert_eq!(names(store, query).await, ["web"]);
    }
    assert_eq!(store.events(id, 0, 10).await.unwrap().len(), 1);
}

async fn documents_are_kept(store: &dyn Store) {
    let document_store = store.documents();
    let document = |id: &str, owner: &str| Document {
        id: id.into(),
        owner: owner.into(),
        body: secret_properties(),
    };
    for (kind, id, owner) in [("a", "2", "p"), ("a", "1", "q"), ("a", "1", "p"), ("b", "1", "p")] {
        document_store.put(kind, document(id, owner)).await.unwrap();
    }
    assert_eq!(
        document_store.list("a", "p").await.unwrap(),
        [document("1", "p"), document("2", "p")]
    );
    document_store.remove("a", "1").await.unwrap();
    assert_eq!(document_store.get("a", "1").await.unwrap(), None);
    assert!(document_store.get("b", "1").await.unwrap().unwrap().body.holds_secret());
}
