use std::fs;
use std::os::unix::fs::PermissionsExt;

use calor_core::{Batch, Store, StoreError};
use calor_model::Value;
use calor_store::{Keyring, decode, encode};
use tempfile::tempdir;

use crate::{
    PASSWORD, SOURCE, commit, create, first_batch, key, open, open_with_key, secret_properties,
};

#[tokio::test]
async fn no_file_holds_a_secret_in_the_clear() {
    let folder = tempdir().unwrap();
    let store = open(folder.path()).await;
    create(&store, "web").await;
    let files = fs::read_dir(folder.path().join("state")).unwrap();
    let bytes: Vec<u8> =
        files.flat_map(|file| fs::read(file.unwrap().path()).unwrap_or_default()).collect();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains(r#""user":"admin","password":{"$sealed":"#));
    assert!(!text.contains(PASSWORD));
    let mode = |name| fs::metadata(folder.path().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("key"), mode("state")), (0o600, 0o700));
}

#[tokio::test]
async fn without_the_key_secrets_pass_through_and_no_new_key_is_made() {
    let folder = tempdir().unwrap();
    let store = open(folder.path()).await;
    let id = create(&store, "web").await;

    let keyless = open_with_key(folder.path(), "lost").await;
    let record = keyless.resources(id).await.unwrap().remove(0);
    assert!(
        record.properties["password"].is_unknown() && record.properties["password"].is_secret()
    );
    assert!(matches!(keyless.source(id, 1).await, Err(StoreError::Key(_))));
    let mut touched = record;
    touched.reason = "touched".into();
    let records = vec![touched.into()];
    let stack = keyless.stack(&key("web")).await.unwrap();
    commit(&keyless, "web", Batch { stack, records, ..Batch::new(id) }).await;
    let another = keyless.lock(&key("db"), "a test").await.unwrap().commit(first_batch("db")).await;
    assert!(matches!(another, Err(StoreError::Key(_))));
    assert!(!folder.path().join("lost").exists());

    let record = store.resources(id).await.unwrap().remove(0);
    assert_eq!((&*record.reason, record.properties), ("touched", secret_properties()));
    assert_eq!(store.stacks().await.unwrap()[0].parameters["password"], PASSWORD.into());
}

#[tokio::test]
async fn a_new_first_key_seals_and_the_old_one_still_opens() {
    let (folder, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let old = create(&open(folder.path()).await, "old").await;
    create(&open(elsewhere.path()).await, "any").await;
    let keys = [&elsewhere, &folder].map(|at| fs::read_to_string(at.path().join("key")).unwrap());
    fs::write(folder.path().join("both"), keys.concat()).unwrap();

    let both = open_with_key(folder.path(), "both").await;
    let new = create(&both, "new").await;
    assert_eq!(both.source(old, 1).await.unwrap().as_deref(), Some(SOURCE));
    let refusal = open(folder.path()).await.source(new, 1).await.unwrap_err();
    assert!(refusal.to_string().contains("does not hold their key"), "{refusal}");
}

#[tokio::test]
async fn a_secret_moved_to_another_row_does_not_open() {
    let folder = tempdir().unwrap();
    let store = open(folder.path()).await;
    let (keyring, sealer) = (store.keyring(), store.sealer().await.unwrap());
    let json = encode(&sealer, "row 1", &secret_properties()).unwrap();
    assert_eq!(decode::<Value>(keyring, "row 1", &json).unwrap(), secret_properties());
    assert!(decode::<Value>(keyring, "row 2", &json).unwrap()["password"].is_unknown());
}

#[test]
fn damaged_text_is_an_error() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("key"), "not a key").unwrap();
    let keyring = Keyring::at(folder.path().join("key"));
    assert!(keyring.check().unwrap_err().to_string().contains("32 bytes in base64"));
    for json in ["", r#"{"$sealed":"#, r#"{"$sealed":1}"#, "1 2", &"[".repeat(1_000_000)] {
        assert!(decode::<Value>(&keyring, "row", json).is_err(), "{json:.20}");
    }
}
