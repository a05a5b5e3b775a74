//! A secret to send through a stack, and a search for it that owes nothing to calor's own.
//!
//! `CALOR_TEST_SEED` chooses another secret.

use std::fmt::Write;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use calor_engine::{Control, Engine, EngineError, Export, Goal, Request, StackKey};
use calor_model::Diagnostic;
use serde_json::Value as Json;

/// This much of the secret in one piece is a leak.
const PIECE: usize = 9;

pub(crate) struct Probe {
    seed: u64,
    /// Letters and digits, which pass for most names.
    pub(crate) plain: String,
    /// The same between signs that every language escapes.
    pub(crate) awkward: String,
    traces: Vec<String>,
}

impl Probe {
    pub(crate) fn new() -> Self {
        let seed = std::env::var("CALOR_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        let mut random = fastrand::Rng::with_seed(seed);
        let rest: String = (0..random.usize(13..17)).map(|_| random.digit(36)).collect();
        let plain = format!("{}{rest}", random.lowercase());
        let mut signs: Vec<char> = "ä'\"\\ &%<$+🔑".chars().collect();
        random.shuffle(&mut signs);
        let (before, after) = signs.split_at(random.usize(1..signs.len()));
        let awkward = format!("x{}{plain}{}x", String::from_iter(before), String::from_iter(after));
        let pieces = plain.as_bytes().windows(PIECE);
        let traces = pieces.flat_map(|piece| {
            [String::from_utf8_lossy(piece).into_owned(), BASE64_STANDARD_NO_PAD.encode(piece)]
        });
        let traces = traces.map(|trace| trace.to_lowercase()).collect();
        Self { seed, plain, awkward, traces }
    }

    /// The surroundings of the secret's first trace in `text`, if it has one.
    pub(crate) fn leak(&self, text: &str) -> Option<String> {
        let lower = text.to_ascii_lowercase();
        let at = self.traces.iter().find_map(|trace| lower.find(trace))?;
        Some(format!("seed {}: {}", self.seed, around(text, at)))
    }
}

pub(crate) fn around(text: &str, at: usize) -> &str {
    &text[text.floor_char_boundary(at.saturating_sub(120))..text.floor_char_boundary(at + 60)]
}

/// Plans and applies a goal. Gives all that the engine shows or stores in the clear on the way, and
/// whether the goal was reached.
pub(crate) async fn exposed(engine: &Engine, key: &StackKey, goal: Goal) -> (String, bool) {
    let lease = engine.store.lock(key, "a test").await.unwrap();
    let plan = match engine.plan(key, Request::from(goal)).await {
        Ok(plan) => plan,
        Err(EngineError::Invalid(diagnostics)) => return (told(&diagnostics), false),
        Err(error) => return (format!("{error:?}"), false),
    };
    let mut text = format!("{:?}\n{}", plan.changes, told(&plan.warnings));
    let outcome = engine.apply(&*lease, plan, &Control::default()).await.unwrap();
    text += &(told(&outcome.failures) + &told(&outcome.warnings));
    if let Ok(export) = Export::read(&*engine.store, key).await {
        let mut stored = serde_json::to_value(export).unwrap();
        seal(&mut stored);
        writeln!(text, "{stored}\n{:?}", engine.drift(key).await).unwrap();
    }
    (text, outcome.succeeded())
}

pub(crate) fn told(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.in_one_line() + "\n").collect()
}

/// Takes out what a store would encrypt.
fn seal(json: &mut Json) {
    match json {
        Json::Object(map) if map.contains_key("$secret") => map.clear(),
        Json::Object(map) => map.values_mut().for_each(seal),
        Json::Array(items) => items.iter_mut().for_each(seal),
        _ => {}
    }
}
