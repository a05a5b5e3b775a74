use calor_model::{Value, python};
use calor_source::{File, Node};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PIECES: &[&str] = &[
    "a",
    "é",
    "1",
    "0x",
    "1:2",
    ".5",
    ": ",
    ":",
    "- ",
    "? ",
    "\n",
    "\r\n",
    "\r",
    "  ",
    "\t",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a ",
    "*a",
    "<<",
    "!!int ",
    "!!set ",
    "!!omap ",
    "!!binary ",
    "! ",
    "|",
    ">-",
    "'",
    "\"",
    "\\",
    "#",
    "---",
    "...",
    "%YAML 1.1",
    "\u{feff}",
    "\u{85}",
    "\u{2028}",
    "\0",
];

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::NULL),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-8000..8000).prop_map(|eighths: i32| Value::from(f64::from(eighths) / 8.0)),
        any::<String>().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..4).prop_map(Value::map),
        ]
    })
}

/// Whether the parts are the value's own, and each has a place in the file.
fn is_consistent(node: &Node) -> bool {
    let parts: Vec<_> =
        node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)).collect();
    node.span().position().is_some()
        && parts.iter().map(|part| part.value()).eq(node.value().children())
        && parts.into_iter().all(is_consistent)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_a_placed_error(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..14)) {
        let file = File::new("a.yaml", pieces.concat());
        for parsed in [file.template(), file.document()] {
            match parsed {
                Ok(document) => prop_assert!(is_consistent(&document.root)),
                Err(error) => prop_assert!(error.span.position().is_some() && error.hint.is_some()),
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn json_reads_back_as_it_was_written(value in values()) {
        let value = Value::map([("key", value)]);
        let file = File::new("a.json", python::dumps(&value));
        prop_assert_eq!(file.template().unwrap().root.value(), &value);
        prop_assert_eq!(file.document().unwrap().root.value(), &value);
    }
}
