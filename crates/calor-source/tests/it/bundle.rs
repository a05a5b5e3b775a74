use std::fs;
use std::path::Path;
use std::sync::Arc;

use calor_model::{Span, Value};
use calor_source::{Disk, Fetch, Given, ReadError, Request, Source};
use tempfile::TempDir;

const NO_ENVIRONMENTS: &[&str] = &[];

fn tree() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, bytes) in [
        ("my stacks/main.yaml", &b"a: 1"[..]),
        ("my stacks/parts/boot.sh", b"echo"),
        ("my stacks/logo.bin", b"\xff\x00"),
        ("prod.yaml", b"pin: 0123"),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn open(here: &Path, template: &str, environment: &str, names: &[&str]) -> Source {
    let disk = Disk::new(here, None);
    let (mut source, folder) = disk.open(template, &[environment]).unwrap();
    for name in names {
        source.load(&folder, &source.resolve(&source.template, name), &Span::default());
    }
    source
}

#[test]
fn a_source_is_the_same_from_any_folder_and_after_storing() {
    let (first, second) = (tree(), tree());
    let above = open(first.path(), "my stacks/main.yaml", "prod.yaml", &["./parts/boot.sh"]);
    let inside = open(
        &second.path().join("my stacks/parts"),
        "../main.yaml",
        "../../prod.yaml",
        &["parts/boot.sh"],
    );
    assert_eq!(above, inside);
    assert_eq!(above.environments, ["../prod.yaml"]);
    assert_eq!(above.file("parts/boot.sh").unwrap().name(), "my stacks/parts/boot.sh");
    assert_eq!(inside.file("parts/boot.sh").unwrap().name(), "boot.sh");

    let mut given = above.clone();
    given.parameters.insert("size".into(), Given::typed("hunter2"));
    given.secrets.insert("keys".into(), Value::list([1, 2]).into());
    assert_ne!(given, above);
    assert_eq!(
        serde_json::from_str::<Source>(&serde_json::to_string(&given).unwrap()).unwrap(),
        given
    );
    assert!(!format!("{given:?}").contains("hunter2"));
}

#[test]
fn names_start_from_the_file_that_holds_them() {
    let source = Source::default();
    for (base, name, key) in [
        ("a/b.yaml", "../c/./d.sh", "c/d.sh"),
        ("b.yaml", "../../d.sh", "../../d.sh"),
        ("a/b.yaml", "my%20file.sh", "a/my file.sh"),
        ("a/b.yaml", "file:///etc/motd", "/etc/motd"),
        ("https://example.test/a/b.yaml", "../d.sh", "https://example.test/d.sh"),
        ("https://example.test/a/b.yaml", "/etc/motd", "https://example.test/etc/motd"),
    ] {
        assert_eq!(source.resolve(base, name), key);
    }
    assert_eq!(Source::from_request(Request::default()).resolve("a/b.yaml", "./d.sh"), "./d.sh");
}

#[test]
fn what_cannot_be_read_is_kept_with_its_reason() {
    let folder = tree();
    let names = ["parts/bot.sh", "parts", "https://example.test/a.sh", "logo.bin"];
    let source = open(folder.path(), "my stacks/main.yaml", "prod.yaml", &names);
    let reasons: Vec<_> = source
        .unread()
        .values()
        .map(|unread| (unread.error.to_string(), unread.error.hint()))
        .collect();
    assert_eq!(
        reasons,
        [
            (
                "there is no file `my stacks/parts/bot.sh`".to_owned(),
                Some("did you mean `boot.sh`?".to_owned())
            ),
            ("it is not an ordinary file".to_owned(), None),
            (ReadError::NotFetched.to_string(), None),
        ]
    );
    let binary = source.file("logo.bin").unwrap();
    assert_eq!(&**binary.text(), "/wA=\n");
    assert!(binary.template().err().unwrap().message.contains("not UTF-8"));
}

#[test]
fn a_fetched_file_cannot_name_a_local_one() {
    let folder = tree();
    let fetch: Fetch = Arc::new(|url| Ok(url.path().into()));
    let disk = Disk::new(folder.path(), Some(fetch));
    let (mut source, reader) =
        disk.open("https://example.test/main.yaml", NO_ENVIRONMENTS).unwrap();
    let mut load = |name: &str| {
        source.load(&reader, &source.resolve(&source.template, name), &Span::default())
    };
    assert_eq!(&**load("boot.sh").unwrap().text(), "/boot.sh");
    assert!(load(&format!("file://{}/prod.yaml", folder.path().display())).is_none());
}

#[test]
fn an_inputs_file_is_never_quoted() {
    let folder = tree();
    let (values, warnings) = Disk::new(folder.path(), None).read_values("prod.yaml").unwrap();
    assert_eq!(values["pin"].value, 83.into());
    assert!(warnings[0].hide_excerpt && warnings[0].notes.is_empty());
}
