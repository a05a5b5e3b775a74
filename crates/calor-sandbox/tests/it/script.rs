//! Runs the conversations in `tests/scripts`, on the sandbox or on a real cloud.
//!
//! A step is `METHOD target [name:value ...] [body] => status [pattern]`, and goes on over indented lines.
//! `AWAIT` repeats a GET until it matches. A pattern matches a body that has at least its fields; under
//! `"@"` it looks at the headers. `"$name"` in a pattern binds a value, which later steps then use.

use std::collections::BTreeMap;
use std::time::Duration;

use calor_sandbox::{Account, Credentials};
use serde_json::{Value, json};

use crate::client::{Client, Link, cloud};

const SCRIPTS: [(&str, &str); 5] = [
    ("addresses", include_str!("../scripts/addresses.txt")),
    ("routing", include_str!("../scripts/routing.txt")),
    ("servers", include_str!("../scripts/servers.txt")),
    ("volumes", include_str!("../scripts/volumes.txt")),
    ("objects", include_str!("../scripts/objects.txt")),
];

type Bindings = BTreeMap<String, String>;

#[tokio::test(start_paused = true)]
async fn the_scripts_hold_and_leave_nothing() {
    let mut failures = Vec::new();
    for (name, script) in SCRIPTS {
        let (sandbox, client) = cloud("seed=1").await;
        let counts = || {
            sandbox
                .inventory(Account::Member)
                .unwrap()
                .into_iter()
                .map(|(kind, all)| (kind, all.len()))
        };
        let before: Vec<_> = counts().collect();
        failures.extend(run(&client, name, script).await);
        failures.extend((!counts().eq(before)).then(|| format!("{name} left something behind")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
#[ignore = "needs a real cloud, named by OS_AUTH_URL, OS_USERNAME, OS_PASSWORD and OS_PROJECT_NAME"]
async fn the_scripts_hold_on_a_real_cloud() {
    let variable = |name| std::env::var(name).unwrap();
    let who = Credentials {
        auth_url: variable("OS_AUTH_URL"),
        username: variable("OS_USERNAME"),
        password: variable("OS_PASSWORD"),
        project_name: variable("OS_PROJECT_NAME"),
        project_id: String::new(),
        domain_name: "Default".into(),
        region: String::new(),
    };
    let client = Client::log_in(Link::http(), &who).await;
    let failures =
        futures_util::future::join_all(SCRIPTS.map(|(name, script)| run(&client, name, script)))
            .await
            .concat();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Returns the steps that did not hold. It goes on after one, so that the script still cleans up.
async fn run(client: &Client, name: &str, script: &str) -> Vec<String> {
    let (mut bindings, mut failures) = (Bindings::new(), Vec::new());
    for step in script
        .replace("\n  ", " ")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        // In reverse order, a name is replaced before any that it starts with.
        let filled = bindings
            .iter()
            .rev()
            .fold(step.to_owned(), |step, (name, value)| step.replace(name, value));
        if let Err(answer) = take(client, &filled, &mut bindings).await {
            failures.push(format!("{name}: {step}\n    got {answer}"));
        }
    }
    failures
}

async fn take(client: &Client, step: &str, bindings: &mut Bindings) -> Result<(), String> {
    let (request, expected) = step.split_once(" => ").unwrap();
    let ((head, body), (status, pattern)) = (split_json(request), split_json(expected));
    let words: Vec<_> = head.split_whitespace().collect();
    let headers: Vec<_> = words[2..].iter().map(|header| header.split_once(':').unwrap()).collect();
    let headers: Vec<_> =
        headers
            .into_iter()
            .map(|(name, value)| {
                if name == "nova" { ("x-openstack-nova-api-version", value) } else { (name, value) }
            })
            .collect();
    let (method, mut tries) = if words[0] == "AWAIT" { ("GET", 120) } else { (words[0], 1) };
    loop {
        let answer = client.send(method, words[1], &headers, &body).await;
        let seen = match pattern.get("@") {
            Some(_) => {
                json!({"@": answer.headers.iter().map(|(k, v)| (k.as_str(), v.to_str().unwrap())).collect::<Value>()})
            }
            None => answer.body,
        };
        if answer.status.to_string() == status.trim()
            && (pattern.is_null() || fits(&pattern, &seen, bindings))
        {
            return Ok(());
        }
        tries -= 1;
        if tries == 0 {
            return Err(format!("{} {seen}", answer.status));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn split_json(text: &str) -> (&str, Value) {
    let start = [" {", " ["].iter().filter_map(|opening| text.find(opening)).min();
    start.map_or((text, Value::Null), |start| {
        (&text[..start], serde_json::from_str(&text[start..]).expect(text))
    })
}

fn fits(pattern: &Value, value: &Value, bindings: &mut Bindings) -> bool {
    match (pattern, value) {
        (Value::String(name), Value::String(value)) if name.starts_with('$') => {
            bindings.insert(name.clone(), value.clone());
            true
        }
        (Value::Object(fields), Value::Object(held)) => {
            // Every field is tried, so that an id is bound even when another field differs.
            let misses = fields.iter().filter(|(key, field)| {
                !held.get(*key).is_some_and(|held| fits(field, held, bindings))
            });
            misses.count() == 0
        }
        (Value::Array(items), Value::Array(held)) => {
            items.len() == held.len()
                && items.iter().all(|item| held.iter().any(|held| fits(item, held, bindings)))
        }
        _ => pattern == value,
    }
}
