use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use calor_model::python;

use super::*;

fn secret(text: &str) -> Value {
    Value::from(text).into_secret()
}

fn scrubbed(hidden: &str, text: &str) -> String {
    Secrets::of([&secret(hidden)]).scrub(text)
}

fn wrapped(text: &str, width: usize, line_end: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    letters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join(line_end)
}

#[test]
fn an_escaped_secret_is_masked() {
    for (hidden, spelled) in [
        ("pä55", r"p\u00e455"),
        ("pä55", r"p\xe455"),
        ("pä55", r"p\xc3\xa455"),
        ("pä55", r"p\303\24455"),
        ("pä55", r"p\u{e4}55"),
        ("pä55", r"p\\\\u00e455"),
        ("pä55", "p%C3%A455"),
        ("pä55", "p%25c3%25a455"),
        ("pä55", "p%5Cu00e455"),
        ("pä55", "p&#228;55"),
        ("a🔑b", r"a\ud83d\udd11b"),
        ("a🔑b", r"a\U0001F511b"),
        ("it's", r"it'\''s"),
        ("it's", r#"it'"'"'s"#),
        ("it's", "it''s"),
        ("it's", "it&#x27;s"),
        ("!$ *?", r"\!\$\ \*\?"),
        ("a b&c", "a+b%26c"),
        ("a<b&c", "a&lt;b&amp;c"),
        ("a\tb\"c", r#"a\tb\"c"#),
        (r"ä%41\n", r"\u00e4%41\\n"),
        ("Top_Secret 9", "top-secret-9"),
        ("Tr0äub4döor", "Tr0??ub4döor"),
        ("мой пароль", "мой_пароль"),
        ("from a file\n", "from a file"),
    ] {
        assert_eq!(scrubbed(hidden, &format!("is <{spelled}>.")), "is <******>.", "{spelled}");
    }
}

#[test]
fn base64_is_masked_at_each_alignment() {
    for hidden in ["pass", "Tr0ub4dor&3", "pä?>>?~"] {
        for (before, after) in [("", ""), ("u", "\n"), ("u:", "@h"), ("us:", "")] {
            let plain = format!("{before}{hidden}{after}");
            for plain in [python::dumps(&plain.as_str().into()), plain] {
                for label in ["", "a ", "an ", "the "] {
                    let text = format!("{label}({})", BASE64_STANDARD.encode(&plain));
                    assert_eq!(scrubbed(hidden, &text), format!("{label}(******)"), "{plain}");
                }
            }
        }
    }
}

#[test]
fn base64_for_urls_is_masked() {
    let encoded = BASE64_URL_SAFE_NO_PAD.encode("ab>ab?a");
    assert!(encoded.contains('-') && encoded.contains('_'));
    assert_eq!(scrubbed("ab>ab?a", &encoded), MASK);
}

#[test]
fn a_secret_is_masked_across_lines_and_the_lines_stay() {
    let hidden = "correct-horse-battery";
    assert_eq!(scrubbed(hidden, &wrapped(hidden, 9, "\n")), "******\n******\n******");
    assert_eq!(scrubbed(hidden, &wrapped(hidden, 9, "\\\n  ")), "******\n******\n******");
    let encoded = BASE64_STANDARD.encode(hidden);
    assert_eq!(scrubbed(hidden, &wrapped(&encoded, 15, "\n")), "******\n******");
    assert_eq!(scrubbed(hidden, &wrapped(&encoded, 15, r"\n")), MASK);
}

#[test]
fn one_line_of_a_secret_is_masked_but_marks_nothing() {
    let secrets = Secrets::of([&secret("#!/bin/bash\nfi\n  login hunter2\n")]);
    assert_eq!(secrets.scrub("fi: login hunter2: not found"), "fi: ******: not found");
    assert!(!secrets.mark(&"#!/bin/bash".into()).holds_secret());
}

#[test]
fn secrets_that_overlap_leave_nothing_of_each_other() {
    let sets = ["abcdef", "defghi"].map(|text| Secrets::of([&secret(text)]));
    assert_eq!(Secrets::scrub_all(&sets.each_ref(), "(abcdefghi)"), "(******)");
}

#[test]
fn unrelated_text_stays() {
    let text = "the state stays at 100% of a\\b & 'c', ünder 7f3a9c1e-0b52-4d11-9a77-52c1d1e0aa10";
    for hidden in ["test", "at", "", "the state goes"] {
        assert_eq!(scrubbed(hidden, text), text);
    }
    let long = "A".repeat(SHORTEST_ENCODED);
    assert_eq!(Secrets::default().scrub(&long), long);
    assert_eq!(scrubbed("test", &long), MASK);
}

#[test]
fn strings_numbers_and_keys_that_repeat_a_secret_are_marked() {
    let secrets = Secrets::of([&secret("admin"), &secret("ab"), &Value::from(73914).into_secret()]);
    let value = python::loads(
        r#"{"in": "x-admin", "same": "ab", "other": "abc", "number": 73914, "base64": "YWRtaW4=",
            "keyed": {"admin": 1}, "port": {"admin_state_up": true}}"#,
    )
    .unwrap();
    let marked = |value: Value| {
        let keys =
            value.entries().iter().filter(|(_, it)| it.holds_secret()).map(|(key, _)| &**key);
        keys.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(marked(secrets.mark(&value)), "in same number base64 keyed");
    assert_eq!(marked(secrets.mark_unrelated(&value)), "number keyed");
}

#[test]
fn the_keys_of_a_secret_map_are_secrets_unless_they_are_plain_words() {
    let secrets = Secrets::of([&Value::map([("password", 1), ("k3y-0f-mine", 2)]).into_secret()]);
    assert_eq!(secrets.scrub("no password for k3y-0f-mine"), "no password for ******");
}

#[test]
fn what_is_made_from_a_secret_is_no_original() {
    let mut secrets = Secrets::default();
    secrets.add_originals(&Value::list([
        secret("Tr0ub4dor"),
        secret("login Tr0ub4dor"),
        Value::list(["ACTIVE"]).into_secret(),
    ]));
    assert_eq!(secrets.scrub("ACTIVE: login Tr0ub4dor"), "ACTIVE: login ******");
}

#[test]
fn the_number_of_readings_is_bounded() {
    let text = r"\\\\\\\\ %25252525 &amp;amp;amp;amp; XFxcXFxcXFxcXFxc ".repeat(50);
    let (mut count, mut longest) = (0, 0);
    reading::any(&text, &mut |reading| {
        (count, longest) = (count + 1, reading.bytes.len().max(longest));
        false
    });
    assert!((40..=72).contains(&count) && longest == text.len(), "{count}");
}

/// Were each place compared with the whole secret, or each secret with the whole text, this would
/// not end in hours.
#[test]
fn a_long_text_and_many_secrets_cost_their_sum() {
    let many = Value::list((0..20_000).map(|number| format!("secret-{number:05}"))).into_secret();
    let secrets = Secrets::of([&many, &secret(&"- ".repeat(50_000))]);
    assert_eq!(secrets.scrub(&("- ".repeat(100_000) + "(secret-19999)")), "****** (******)");
}
