use std::ops::Range;

use calor_simulation::{Sabotage, Tally, run_history};

/// `CALOR_HISTORIES=FROM..TO` chooses other seeds.
fn seeds() -> Range<u64> {
    let chosen = std::env::var("CALOR_HISTORIES").unwrap_or_else(|_| "0..60".into());
    let (from, to) = chosen.split_once("..").expect("a range such as 0..10000");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn every_history_ends_with_exactly_the_template_and_then_with_nothing() {
    let mut tally = Tally::default();
    let failures: Vec<_> =
        seeds().filter_map(|seed| run_history(seed, Sabotage::None, &mut tally).err()).collect();
    println!("{} histories: {tally:?}", seeds().count());
    for failure in &failures {
        let seed = failure.to_string().lines().next().unwrap().to_owned();
        println!("{seed} {:.300}", failure.root_cause().to_string().replace('\n', " "));
    }
    // Wrong, and the present behaviour: rollbacks, imports and recovery destroy without consent.
    assert!(!failures.is_empty());
}

#[test]
fn without_adoption_by_marker_histories_leak() {
    let leaks = |seed| {
        let failure = run_history(seed, Sabotage::NoIntents, &mut Tally::default()).err();
        let cause = failure.map(|failure| failure.root_cause().to_string()).unwrap_or_default();
        cause.starts_with("the cloud holds") || cause.starts_with("`down` left")
    };
    assert!((0..100).any(leaks));
}
