use serde_json::{Value as Json, json};

use super::{Constraint, Format, Pattern, TypeSchema, ValueType};
use crate::{Step, Value};

fn schema() -> TypeSchema {
    let network = json!([{"custom_constraint": "neutron.network"}]);
    serde_json::from_value(json!({"name": "Test::Box", "properties": {
        "network": {"type": "string", "required": true, "formerly": ["network_id"], "resolve": "neutron.network"},
        "network_id": {"type": "string", "dropped": true, "support": "hidden"},
        "size": {"type": "integer", "default": 2, "constraints": [{"range": {"min": 1}}]},
        "password": {"type": "string", "secret": true, "constraints": [{"length": {"min": 8}}]},
        "agents": {"type": "list", "append": {"from": "agent"}},
        "agent": {"type": "string", "dropped": true, "support": "hidden"},
        "owner": {"type": "string", "refused": true},
        "peers": {"type": "list", "items": {"type": "map", "schema": {
            "via": {"type": "string", "required": true, "constraints": network},
            "mode": {"type": "string", "default": "fast", "constraints": [{"allowed_values": ["fast", "safe"]}]},
        }}},
    }}))
    .unwrap()
}

fn problems(given: impl Into<Value>) -> Vec<String> {
    let problems = schema().check(&given.into()).problems.into_iter();
    problems
        .map(|problem| format!("{} | {}", problem.message, problem.hint.unwrap_or_default()))
        .collect()
}

fn constraint(json: Json) -> Constraint {
    serde_json::from_value(json).unwrap()
}

#[test]
fn values_are_converted_as_in_heat() {
    use ValueType::{Boolean, Integer, List, Map, Number, String};
    let cases = [
        (String, json!(true), Some(json!("True"))),
        (String, json!(7), Some(json!("7"))),
        (String, json!(1.5), None),
        (String, json!(null), Some(json!(""))),
        (Integer, json!(2.9), Some(json!(2))),
        (Integer, json!(" 1_0 "), Some(json!(10))),
        (Integer, json!("2.0"), None),
        (Integer, json!(true), Some(json!(1))),
        (Number, json!("1e2"), Some(json!(100.0))),
        (Number, json!([]), None),
        (Boolean, json!("TRUE"), Some(json!(true))),
        (Boolean, json!("yes"), None),
        (Boolean, json!(1), None),
        (List, json!("a,b"), None),
        (Map, json!([]), None),
    ];
    for (value_type, given, expected) in cases {
        assert_eq!(
            value_type.convert(&(&given).into()).ok(),
            expected.map(Value::from),
            "{given} as {value_type:?}"
        );
    }
}

#[test]
fn defaults_fill_what_is_absent_or_null_and_old_names_move() {
    let given = json!({"network_id": 5, "size": null, "agents": ["a"], "agent": "b", "peers": [{"via": "x"}]});
    let checked = schema().check(&given.into());
    let expected = json!({"network": "5", "size": 2, "agents": ["a", "b"], "peers": [{"via": "x", "mode": "fast"}]});
    assert_eq!(checked.value, expected.into());
    let lookups: Vec<_> =
        checked.lookups.into_iter().map(|lookup| (lookup.path, lookup.resolve)).collect();
    assert_eq!(
        lookups,
        [
            (vec!["network".into()], true),
            (vec!["peers".into(), Step::Index(0), "via".into()], false)
        ]
    );
}

#[test]
fn every_problem_is_reported_once() {
    let given = json!({"netwrok": "n", "size": 0, "owner": "me", "agents": "a", "peers": [{"mode": "fsat", "colour": 1}]});
    assert_eq!(
        problems(given),
        [
            "`Test::Box` has no property `netwrok` | did you mean `network`?",
            "property `size` must be at least 1, but it is 0 | ",
            "property `agents` must be a list, but it is a string: \"a\" | for a list of one item, put it in square brackets",
            "property `owner` is reserved and cannot be used | remove it",
            "`peers[0]` has no key `colour` | it takes `via`, `mode`",
            "`peers[0]` needs the key `via` | ",
            "property `peers[0].mode` must be one of [\"fast\", \"safe\"], but it is \"fsat\" | did you mean `fast`?",
        ]
    );
    assert_eq!(
        problems(json!({"network": "a", "network_id": "b"})),
        [
            "property `network` is the newer name of `network_id`, and both are set | keep only `network`"
        ]
    );
}

#[test]
fn a_problem_points_at_the_name_that_was_written() {
    assert_eq!(schema().check(&json!({"network_id": []}).into()).problems.len(), 1);
    assert_eq!(
        schema().check(&json!({"network_id": 1.5}).into()).problems[0].path,
        ["network_id".into()]
    );
}

#[test]
fn what_is_unknown_passes() {
    let given = Value::map([
        ("network_id", Value::unknown()),
        ("size", Value::unknown()),
        ("peers", Value::list([Value::unknown()])),
    ]);
    let checked = schema().check(&given);
    assert!(checked.problems.is_empty() && checked.lookups.is_empty());
    assert!(checked.value["network"].is_unknown() && checked.value["size"].is_unknown());
    assert!(schema().check(&Value::unknown()).value.is_unknown());
}

#[test]
fn secrets_stay_marked_and_unspoken() {
    let given =
        Value::map([("network", Value::from(7).into_secret()), ("password", "long enough".into())]);
    let checked = schema().check(&given).value;
    assert!(
        checked["network"].is_secret()
            && checked["password"].is_secret()
            && !checked["size"].is_secret()
    );

    let refused = schema().check(&json!({"network": [], "password": "short"}).into()).problems;
    assert_eq!(
        refused.iter().map(|problem| problem.hide_excerpt).collect::<Vec<_>>(),
        [false, true]
    );

    let peers =
        Value::from(json!([{"hunter2": 1, "via": ["hunter2"], "mode": "fsat"}])).into_secret();
    let said = problems(Value::map([
        ("network", "n".into()),
        ("password", "hunter2".into()),
        ("peers", peers),
    ]));
    assert_eq!(said.len(), 4);
    assert!(
        said.iter().all(|text| !text.contains("hunter2")
            && !text.contains("fsat")
            && !text.contains("mean")),
        "{said:?}"
    );
}

#[test]
fn constraints_hold_as_in_heat() {
    use ValueType::{Boolean, List, Number, String};
    let cases = [
        (
            json!({"range": {"max": 9007199254740992_i64}}),
            Number,
            json!(9007199254740993_i64),
            false,
        ),
        (json!({"range": {"min": 0.5, "max": 1}}), Number, json!(1.0), true),
        (json!({"length": {"max": 2}}), String, json!("éé"), true),
        (json!({"length": {"min": 1}}), List, json!([]), false),
        (json!({"modulo": {"step": 3, "offset": 1}}), Number, json!(-2), true),
        (json!({"modulo": {"step": -3, "offset": -1}}), Number, json!(2), true),
        (json!({"modulo": {"step": 1, "offset": 0}}), Number, json!(1.5), false),
        (json!({"allowed_values": [1, true]}), String, json!("True"), true),
        (json!({"allowed_values": ["1.0"]}), Number, json!(1), true),
        (json!({"allowed_values": [1, "many"]}), Number, json!(1), false),
        (json!({"allowed_values": ["yes"]}), Boolean, json!(true), true),
        (json!({"allowed_values": [1, 2]}), List, json!(["1"]), false),
        (json!({"custom_constraint": "nova.flavour"}), String, json!("small"), false),
    ];
    for (rule, value_type, value, holds) in cases {
        assert_eq!(
            constraint(rule.clone()).check(value_type, &(&value).into()).is_none(),
            holds,
            "{value} under {rule}"
        );
    }
}

#[test]
fn unsound_constraints_are_named() {
    let cases = [
        (json!({"range": {}}), ValueType::Number),
        (json!({"range": {"min": "1"}}), ValueType::Number),
        (json!({"range": {"min": 1}}), ValueType::String),
        (json!({"length": {"min": 1.5}}), ValueType::String),
        (json!({"modulo": {"step": 0, "offset": 0}}), ValueType::Number),
        (json!({"modulo": {"step": 3, "offset": -1}}), ValueType::Number),
        (json!({"allowed_values": []}), ValueType::Map),
    ];
    for (rule, value_type) in cases {
        assert!(constraint(rule.clone()).rule.flaw(value_type).is_some(), "{rule}");
    }
}

#[test]
fn patterns_are_pythons() {
    let cases = [
        ("a|ab", "ab", false),
        ("[a-z]+$", "abc\n", false),
        ("a$\n", "a\n", true),
        (r"a\Z", "a", true),
        ("[[&~]+", "[&~", true),
        ("[]a-]+", "]-a", true),
        (r"[\w.-]{1,255}", "é.x-1", true),
        (r"(?a)\w", "é", false),
        ("a{,2}{x}", "aa{x}", true),
        (r"\<\/\>\101", "</>A", true),
        ("(?i)abc", "ABC", true),
        ("(?x) a [ ] b # comment", "a b", true),
        (r"(?=.*\d)(?P<first>.)(?#note).*(?P=first)", "x1x", true),
    ];
    for (pattern, text, matches) in cases {
        assert_eq!(
            Pattern::new(pattern).unwrap().matches(text),
            Some(matches),
            "{pattern} on {text:?}"
        );
    }
    for pattern in ["(", "a)(b", "[a", r"\p{L}", "*a", "a\\", "[z-a]"] {
        assert!(Pattern::new(pattern).is_err(), "{pattern}");
    }
    assert_eq!(Pattern::new(r"(a+)+\1b").unwrap().matches(&"a".repeat(100)), None);
}

#[test]
fn formats_accept_what_openstack_does() {
    let cases: [(Format, &[&str], &[&str]); 11] = [
        (Format::IpAddress, &["192.0.2.1", "2001:db8::1"], &["", "192.0.2", "192.0.2.01"]),
        (Format::Cidr, &["192.0.2.7/24", "::/0"], &["192.0.2.0", "192.0.2.0/33", "10/8"]),
        (Format::IpOrCidr, &["192.0.2.1", "192.0.2.0/24"], &["host"]),
        (
            Format::MacAddress,
            &["fa:16:3e:0:0:1", "fa16.3e00.0001", "FA163E000001"],
            &["fa:16:3e:00:00", "fa:16-3e:00:00:01"],
        ),
        (Format::DnsName, &["", "a-1.example."], &["Upper", "a..b", "-a", "a.1."]),
        (Format::RelativeDnsName, &["web"], &["web."]),
        (Format::DnsDomain, &["example.org."], &["example.org"]),
        (
            Format::Iso8601,
            &["2030", "2030-1-2", "20300102T0304", "2030-01-02 03:04:05.6-07:30"],
            &["203001", "2030-02-30", "soon"],
        ),
        (Format::Expiration, &["9999-12-31T23:59:59Z"], &["2001-01-01"]),
        (
            Format::Cron,
            &["*/5 0-6,23 L jan-mar mon#2", "@daily", "0 0 * * * 30"],
            &["* * * *", "60 * * * *", "*/0 * * * *"],
        ),
        (Format::Timezone, &["UTC"], &["utc", "Mars/Olympus"]),
    ];
    for (format, good, bad) in cases {
        good.iter().for_each(|text| assert!(format.accepts(&(*text).into()), "{format:?} {text}"));
        bad.iter().for_each(|text| assert!(!format.accepts(&(*text).into()), "{format:?} {text}"));
    }
}
