//! Durations here are on the paused clock, so they are exact.

use std::time::Duration;

use calor_openstack::ErrorKind::{OutcomeUnknown, Rate, Unreachable};
use calor_openstack::Service::{Compute, Network};
use calor_openstack::{Session, TransportError};
use calor_sandbox::Fault;
use futures_util::future::{join_all, try_join_all};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::harness::{Answer, Harness, connect, reply};

const OUTCOME_HIDERS: [(Fault, usize); 5] = [
    (Fault::InternalError, 0),
    (Fault::Unavailable, 0),
    (Fault::Dropped, 0),
    (Fault::GatewayTimeout, 1),
    (Fault::LostReply, 1),
];

fn not_sent() -> Answer {
    Err(TransportError::NotSent("connection refused".into()))
}

async fn read_many(session: &Session, count: usize) {
    let read = session.get(Network, ["networks"]).query("name", "none");
    try_join_all((0..count).map(|_| read.send())).await.unwrap();
}

/// How many of the requests were sent at the busiest instant.
fn widest_wave(harness: &Harness) -> usize {
    harness.take().chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_read_is_repeated_but_a_create_is_not() {
    for (fault, made) in OUTCOME_HIDERS {
        let (harness, session) = connect("").await;
        let before = harness.count("networks");
        harness.sandbox.aim(fault, "GET", "/networks", 3);
        session.get(Network, ["networks"]).send().await.unwrap();
        assert_eq!(harness.take().len(), 4, "{fault:?}");

        harness.sandbox.aim(fault, "*", "/networks", 2);
        let create = session.post(Network, ["networks"]).body(json!({"network": {}}));
        for request in [create, session.put(Network, ["networks", "x"]).once()] {
            assert_eq!(request.send().await.unwrap_err().kind(), OutcomeUnknown, "{fault:?}");
        }
        assert_eq!(
            (harness.take().len(), harness.count("networks") - before),
            (2, made),
            "{fault:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_surely_had_no_effect_is_repeated() {
    let (harness, session) = connect("").await;
    let before = harness.count("networks");
    harness.script([not_sent(), reply(429, &[], ""), reply(413, &[], "Over the rate limit")]);
    session.post(Network, ["networks"]).body(json!({"network": {}})).send().await.unwrap();
    assert_eq!((harness.take().len(), harness.count("networks") - before), (4, 1));
}

#[tokio::test(start_paused = true)]
async fn retries_end_and_say_whether_anything_may_have_landed() {
    let harness = Harness::new("");
    harness.intercept(|_| Some(not_sent()));
    let error = harness.session(|_| {}).identity().await.unwrap_err();
    assert!(
        error.to_string().starts_with("cannot reach cloud `test`: connection refused (POST "),
        "{error}"
    );
    assert_eq!((error.kind(), harness.take().len()), (Unreachable, 3));

    let (harness, session) = connect("").await;
    let delete = session.delete(Network, ["ports", "p"]);
    for (first, kind) in [(not_sent(), Unreachable), (reply(500, &[], ""), OutcomeUnknown)] {
        harness.script([first].into_iter().chain(std::iter::repeat_with(not_sent).take(20)));
        assert_eq!((delete.send().await.unwrap_err().kind(), harness.take().len()), (kind, 9));
    }
    for wait in ["30", "86400", "1e18", "soon"] {
        harness.intercept(move |_| Some(reply(429, &[("retry-after", wait)], "")));
        assert_eq!(delete.send().await.unwrap_err().kind(), Rate);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_create_times_out_with_an_unknown_outcome() {
    let (_harness, session) = connect("latency=10s").await;
    let create = session.post(Network, ["networks"]).timeout(Duration::from_secs(7));
    let error = create.send().await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (OutcomeUnknown, "timed out after 7s"));
}

#[tokio::test(start_paused = true)]
async fn retry_after_holds_back_the_whole_service_and_no_other() {
    let date = ("date", "Tue, 01 Jan 2030 00:00:00 GMT");
    for wait in ["20", "Tue, 01 Jan 2030 00:00:20 GMT"] {
        let (harness, session) = connect("").await;
        harness.script([reply(429, &[date, ("retry-after", wait)], "")]);
        let started = Instant::now();
        let calls = [(0, Network, "ports"), (1, Network, "routers"), (1, Compute, "flavors")];
        let ended = calls.map(async |(delay, service, path)| {
            sleep(Duration::from_secs(delay)).await;
            session.get(service, [path]).send().await.unwrap();
            started.elapsed().as_secs()
        });
        assert_eq!(join_all(ended).await, [20, 20, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn concurrency_grows_while_replies_are_quick_and_halves_once_per_rejection() {
    let (harness, session) = connect("latency=4s").await;
    read_many(&session, 64).await;
    assert_eq!(widest_wave(&harness), 16);
    harness.sandbox.aim(Fault::Unavailable, "GET", "/networks", 16);
    read_many(&session, 16).await;
    harness.take();
    read_many(&session, 64).await;
    assert_eq!(widest_wave(&harness), 8);

    let (harness, session) = connect("latency=50ms").await;
    read_many(&session, 600).await;
    assert_eq!(widest_wave(&harness), 128);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_used_well() {
    for rate in [10, 50, 200] {
        let (harness, session) = connect(&format!("latency=50ms,rate={rate}")).await;
        let started = Instant::now();
        read_many(&session, rate * 10).await;
        let (took, sent) = (started.elapsed(), harness.take().len());
        assert!(
            took < Duration::from_millis(11_500) && sent < rate * 15,
            "{rate}/s: {sent} in {took:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_seeded_run_repeats_exactly() {
    let run = async || {
        let (harness, session) = connect("latency=10ms,faults=0.03,fault.token=0").await;
        let started = Instant::now();
        read_many(&session, 100).await;
        harness
            .take()
            .iter()
            .map(|(at, request)| (*at - started, request.uri().clone()))
            .collect::<Vec<_>>()
    };
    let first = run().await;
    assert!(first.len() > 100);
    assert_eq!(run().await, first);
}
