use calor_model::{Diagnostic, Value, python};
use calor_source::{File, Report, limits};

fn value(text: &str) -> Value {
    File::new("a.yaml", text).document().unwrap().root.value().clone()
}

fn error(text: &str) -> Diagnostic {
    File::new("a.yaml", text).template().err().unwrap().clone()
}

/// Each YAML text, and what it means in Python's JSON.
fn check(cases: &[(&str, &str)]) {
    for (text, json) in cases {
        assert_eq!(python::dumps(&value(text)), *json, "{text}");
    }
}

#[test]
fn scalars_follow_yaml_1_1() {
    check(&[
        (
            "[yes, Off, y, nO, ~, Null, none, '']",
            r#"[true, false, "y", "nO", null, null, "none", ""]"#,
        ),
        (
            "[0755, 089, 0o7, 0x1F, 0b11, 1_000, +4, -0]",
            r#"[493, "089", "0o7", 31, 3, 1000, 4, 0]"#,
        ),
        ("[2:05, 2:60, 0:10, -1:01, 2:30.5]", r#"[125, "2:60", "0:10", -61, 150.5]"#),
        (
            "[2e2, 2.e+2, 2.0e2, .25, -.25, 3., 1.2.3]",
            r#"["2e2", 200.0, "2.0e2", 0.25, "-.25", 3.0, "1.2.3"]"#,
        ),
        ("[.inf, -.INF, .nan, -.nan]", r#"[Infinity, -Infinity, NaN, "-.nan"]"#),
        ("[0, 10, 1_0, 9223372036854775808]", "[0, 10, 10, 9223372036854775808]"),
        ("[2024-02-29, 18446744073709551616]", r#"["2024-02-29", 18446744073709551616]"#),
        ("[!!str 07, !!int '7', !!float 7, !!binary Y2Fsb3I=]", r#"["07", 7, 7.0, "calor"]"#),
    ]);
}

#[test]
fn maps_merge_and_spell_their_keys_as_json_does() {
    check(&[
        (
            "{on: a, 011: b, ~: c, 1.5: d, =: e}",
            r#"{"true": "a", "9": "b", "null": "c", "1.5": "d", "=": "e"}"#,
        ),
        ("{a: 1, b: 2, a: 3}", r#"{"a": 3, "b": 2}"#),
        ("{x: 0, <<: [{x: 1, y: 1}, {y: 2, z: 2}]}", r#"{"y": 1, "z": 2, "x": 0}"#),
        ("{<<: {a: 1}, <<: {b: 2}}", r#"{"a": 1, "b": 2}"#),
        ("[&one {a: 1}, *one]", r#"[{"a": 1}, {"a": 1}]"#),
        ("{a:[1, {b:{c: 2}}], d:}", r#"{"a": [1, {"b": {"c": 2}}], "d": null}"#),
        ("!!omap [a: 1, b: 2]", r#"[["a", 1], ["b", 2]]"#),
    ]);
}

#[test]
fn ways_of_saving_a_file_do_not_change_it() {
    let clean = "name: café\nscript: |\n  one\n  two\nlast: 1\n";
    let json = "{\n\t\"name\": \"caf\\u00e9\",\n\t\"script\": \"one\\ntwo\\n\",\n\t\"last\": 1\n}";
    for text in [
        &clean.replace('\n', "\r\n"),
        &format!("\u{feff}{clean}"),
        clean.trim_end(),
        json,
        &format!("\u{feff}{json}"),
    ] {
        assert_eq!(value(text), value(clean), "{text:?}");
        assert_eq!(
            File::new("a.yaml", text).template().unwrap().root.value(),
            &value(clean),
            "{text:?}"
        );
    }
}

#[test]
fn a_template_is_trimmed_and_may_be_json() {
    let template =
        |text| File::new("a.yaml", text).template().unwrap().root.value()["a"].to_string();
    assert_eq!(template("a: |\n  end\n"), r#""end""#);
    assert_eq!(value("a: |\n  end\n")["a"], "end\n".into());
    assert_eq!(template(r#"{"a": 2e2}"#), "200.0");
    assert_eq!(value(r#"{"a": "\ud83d\ude00"}"#)["a"], "😀".into());
}

#[test]
fn spans_cover_what_was_written() {
    let file = File::new(
        "a.yaml",
        "\u{feff}\r\né: {k:[é, b]}\r\nlist:\r\n  - one\r\n\r\n# comment\r\nlast: 1",
    );
    let root = &file.template().unwrap().root;
    let text = |node: &calor_source::Node| {
        node.span().file().unwrap().text()[node.span().range()].to_owned()
    };
    assert_eq!(text(&root.get("é").unwrap().get("k").unwrap().items()[1]), "b");
    assert_eq!(text(root.get("list").unwrap()), "- one");
    assert_eq!(root.entry("last").unwrap().key_span.location().unwrap(), "a.yaml:7");
}

#[test]
fn slips_get_warnings() {
    let file = File::new(
        "a.yaml",
        "mode: 0644\nmac: 12:34:56:00:11:22\nmode: 1\nfine: [0, 007, '0644', 10]",
    );
    let warnings = file.document().unwrap().warnings.iter();
    let warnings: Vec<_> = warnings
        .map(|warning| (warning.span.position().unwrap().line, &*warning.message))
        .collect();
    assert_eq!(
        warnings,
        [
            (1, "YAML reads digits that start with 0 as an octal number"),
            (2, "YAML reads digits with colons as one number in base 60"),
            (3, "`mode` is given twice, so the one on line 1 is lost"),
        ]
    );
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, line, cause) in [
        ("a:\n\tb: 1", 2, "indented with a tab"),
        ("a:\n  b: 1\n  \tc: 2", 3, "indented with a tab"),
        ("a: |\n  one\n\ttwo", 3, "indented with a tab"),
        ("a:\u{a0}1\nb: 2", 1, "no-break space"),
        ("```yaml\na: 1\n```", 1, "code fence"),
        ("a: b: c", 1, "starts a map where YAML allows none"),
        ("a: 1\nb\nc: 2", 2, "has no `: `"),
        ("a:\n    b: 1\n  c: 2", 3, "does not fit in the block"),
        ("a: [1, 2\nb: 3", 1, "bracket is not closed"),
        ("a: 'one\nb: 2", 1, "quote is never closed"),
        ("a: %index%", 1, "cannot start with `%`"),
        ("a: {{ name }}", 1, "a map cannot be a key"),
        ("a: !Ref b", 1, "YAML tag"),
        ("a: *b", 1, "no anchor"),
        ("a: &b [*b]", 1, "inside the value"),
        ("a: &b 1\nc: &b 2", 2, "defined twice"),
        ("a: 1\n---\nb: 2", 2, "only one YAML document"),
        ("a: 1\nb: \u{7}", 2, "U+0007"),
        ("a: \"\\ud800\"", 1, "not valid YAML"),
        ("{\"a\": 1,\n}", 2, "not valid JSON"),
    ] {
        let error = error(text);
        assert!(error.message.contains(cause) && error.hint.is_some(), "{text:?}: {error}");
        assert_eq!(error.span.position().unwrap().line, line, "{text:?}: {error}");
    }
}

#[test]
fn limits_refuse() {
    let doubling = |first: &str| {
        let levels =
            (1..40).map(|level| format!("k{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
        format!("k0: &a0 {first}\n{}", levels.collect::<String>())
    };
    let stacked = (1..300).map(|level| format!("k{level}: &a{level} [*a{}]\n", level - 1));
    for (text, cause) in [
        (format!("a: {}", "[".repeat(100_000)), "nested deeper"),
        ("- ".repeat(100_000), "nested deeper"),
        (format!("k0: &a0 1\n{}", stacked.collect::<String>()), "nested deeper"),
        ("{\"a\":".repeat(100_000), "nested too deeply"),
        (doubling("1"), "values, aliases counted in full"),
        (doubling(&"x".repeat(100_000)), "MiB, aliases counted in full"),
        (format!("a: {}", "9".repeat(10_000)), "cannot read it as one"),
        ("#".repeat(limits::FILE_BYTES + 1), "larger than the limit"),
    ] {
        let error = error(&text);
        assert!(error.message.contains(cause), "{}: {error}", &text[..20]);
    }
}

#[test]
fn a_key_may_take_the_place_of_a_merged_one_but_not_of_its_own() {
    let count = |text| File::new("a.yaml", text).template().unwrap().warnings.len();
    assert_eq!(count("<<: {a: 1}\na: 2"), 0);
    assert_eq!(count("<<: {a: 1}\na: 2\na: 3"), 1);
    assert_eq!(count(r#"{"a": 1, "b": 2, "a": 3}"#), 1);
}

#[test]
fn a_secret_inside_another_leaves_all_of_the_outer_one_hidden() {
    let file = File::new("a.yaml", "hidden:\n- one\n- two\n- three\nshown: 1");
    let root = &file.document().unwrap().root;
    let (hidden, mut report) = (root.get("hidden").unwrap(), Report::default());
    hidden.span().hide();
    hidden.items()[1].span().hide();
    report.warn(hidden.items()[2].span(), "wrong", "mend it");
    report.warn(root.get("shown").unwrap().span(), "wrong", "mend it");
    let hides: Vec<_> = report.finish().iter().map(|it| it.hide_excerpt).collect();
    assert_eq!(hides, [true, false]);
}
