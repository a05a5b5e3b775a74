use std::ops::Range;

use calor_simulation::{
    BlueprintTally, InstalledTally, ObjectStore, Sabotage, Tally, run_blueprint_history,
    run_history, run_history_in, run_installed_history,
};

/// `CALOR_HISTORIES=FROM..TO` chooses other seeds.
pub(crate) fn seeds() -> Range<u64> {
    let chosen = std::env::var("CALOR_HISTORIES").unwrap_or_else(|_| "0..60".into());
    let (from, to) = chosen.split_once("..").expect("a range such as 0..10000");
    from.parse().unwrap()..to.parse().unwrap()
}

fn causes(sabotage: Sabotage) -> impl Iterator<Item = String> {
    let failure = move |seed| run_history(seed, sabotage, &mut Tally::default()).err();
    (0..300).filter_map(failure).map(|failure| failure.root_cause().to_string())
}

#[test]
fn every_history_keeps_to_its_consent_and_ends_with_exactly_the_template() {
    let mut tally = Tally::default();
    let failures: Vec<_> =
        seeds().filter_map(|seed| run_history(seed, Sabotage::None, &mut tally).err()).collect();
    println!("{} histories: {tally:?}", seeds().count());
    for failure in &failures {
        let seed = failure.to_string().lines().next().unwrap().to_owned();
        println!("{seed} {:.300}", failure.root_cause().to_string().replace('\n', " "));
    }
    assert!(failures.is_empty(), "{} failed, the first so: {:?}", failures.len(), failures[0]);
}

/// A twentieth of the seeds for each, as these wait for real threads.
#[test]
fn histories_hold_with_the_state_in_an_object_store() {
    std::thread::scope(|scope| {
        for (url, first) in [(ObjectStore::SWIFT, 0), (ObjectStore::S3, 5)] {
            scope.spawn(move || {
                let mut tally = Tally::default();
                for seed in seeds().filter(|seed| seed % 20 == first) {
                    run_history_in(url, seed, &mut tally).unwrap();
                }
                println!("{url}: {tally:?}");
                assert!(tally.crashes > 0);
            });
        }
    });
}

#[test]
fn every_guest_ends_with_exactly_the_templates_software() {
    let mut tally = InstalledTally::default();
    let failures: Vec<_> =
        seeds().filter_map(|it| run_installed_history(it, &mut tally).err()).collect();
    println!("{} histories: {tally:?}", seeds().count());
    for failure in &failures {
        println!("{} {}", failure.to_string().lines().next().unwrap(), failure.root_cause());
    }
    assert!(failures.is_empty(), "{} failed, the first so: {:?}", failures.len(), failures[0]);
    assert!(tally.uninstalls * tally.rebuilds * tally.crashes * tally.rollbacks > 0, "{tally:?}");
    assert!(tally.targets * tally.refusals > 0, "{tally:?}");
}

#[test]
fn every_blueprint_ends_with_exactly_its_nodes_installed() {
    let mut tally = BlueprintTally::default();
    let failures: Vec<_> =
        seeds().step_by(3).filter_map(|it| run_blueprint_history(it, &mut tally).err()).collect();
    println!("{tally:?}");
    assert!(failures.is_empty(), "{} failed, the first so: {:?}", failures.len(), failures[0]);
    assert!(tally.heals * tally.moves * tally.scalings * tally.crashes > 0, "{tally:?}");
}

#[test]
fn rare_histories_hold() {
    let rare = [
        (7140, "an unfinished floating IP follows its port"),
        (7917, "the rollback of a part keeps the group around what is held"),
        (11872, "a replacement takes the address of a detached port"),
        (12210, "a snapshot completes over a failed update"),
        (12553, "an address lingers on a port"),
    ];
    for (seed, what) in rare {
        run_history(seed, Sabotage::None, &mut Tally::default()).expect(what);
    }
}

#[test]
fn without_adoption_by_marker_histories_leak() {
    let is_leak = |cause: String| cause.starts_with("the cloud holds") || cause.contains("left");
    assert!(causes(Sabotage::NoIntents).any(is_leak));
}

#[test]
fn without_the_gate_histories_destroy_what_nobody_agreed_to() {
    assert!(causes(Sabotage::NoGate).any(|cause| cause.ends_with("without consent")));
}
