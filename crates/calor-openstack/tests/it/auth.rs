use std::time::Duration;

use calor_openstack::{Credentials, ErrorKind, Named, Origin, Service, Session};
use calor_sandbox::Fault;
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::harness::{Harness, connect, reply};

async fn many_reads(session: &Session) -> Vec<Result<(), ErrorKind>> {
    let read = async || {
        session.get(Service::Network, ["networks"]).send().await.map(drop).map_err(|e| e.kind())
    };
    join_all((0..40).map(|_| read())).await
}

fn logins(harness: &Harness) -> usize {
    harness.take_calls().iter().filter(|call| *call == "POST tokens").count()
}

#[tokio::test(start_paused = true)]
async fn a_token_is_fetched_on_first_use_and_renewed_two_minutes_early_once_for_all() {
    let harness = Harness::new("latency=10ms");
    let session = harness.session(|_| {});
    assert!(session.config().project().is_some() && harness.take().is_empty());
    for (minutes, expected) in [(0, 1), (57, 0), (1, 1), (57, 0)] {
        sleep(Duration::from_secs(minutes * 60)).await;
        assert!(many_reads(&session).await.iter().all(Result::is_ok));
        assert_eq!(logins(&harness), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_token_is_renewed_once_for_all_and_never_in_a_loop() {
    let (harness, session) = connect("latency=10ms").await;
    harness.sandbox.aim(Fault::ExpiredToken, "GET", "/networks", 1);
    assert!(many_reads(&session).await.iter().all(Result::is_ok));
    assert_eq!(logins(&harness), 1);

    harness.sandbox.aim(Fault::ExpiredToken, "POST", "/networks", 9);
    let create = session.post(Service::Network, ["networks"]).body(json!({"network": {}}));
    assert_eq!(create.send().await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(harness.take_calls(), ["POST networks", "POST tokens", "POST networks"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_waited_takes_the_newest_token() {
    let (harness, session) = connect("").await;
    harness.introduce(&session).await;
    harness.script([reply(429, &[("retry-after", "60")], "")]);
    harness.sandbox.aim(Fault::ExpiredToken, "GET", "/flavors", 1);
    let reads =
        [session.get(Service::Network, ["ports"]), session.get(Service::Compute, ["flavors"])];
    assert!(join_all(reads.iter().map(|read| read.send())).await.iter().all(Result::is_ok));
    assert_eq!(
        harness.take_calls(),
        ["GET ports", "GET flavors", "POST tokens", "GET flavors", "GET ports"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_token_that_cannot_be_renewed_is_used_while_it_lasts() {
    let (harness, session) = connect("").await;
    harness.sandbox.aim(Fault::InternalError, "POST", "/tokens", 999);
    sleep(Duration::from_secs(59 * 60)).await;
    assert!(many_reads(&session).await.iter().all(Result::is_ok));
    sleep(Duration::from_secs(60)).await;
    assert_eq!(many_reads(&session).await, [Err(ErrorKind::Unreachable); 40]);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_password_is_tried_once_and_the_error_names_the_file() {
    let harness = Harness::new("latency=10ms");
    let session = harness.session(|config| {
        config.origin = Origin::Files(vec!["clouds.yaml".into()]);
        config.credentials =
            Credentials::Password { user: Named::Id("u".into()), password: "hush".into() };
    });
    assert_eq!(many_reads(&session).await, [Err(ErrorKind::Unauthorized); 40]);
    assert_eq!(logins(&harness), 1);
    let error = session.identity().await.unwrap_err().to_string();
    assert!(
        error.starts_with("cloud `test` (from `clouds.yaml`) refused the credentials: "),
        "{error}"
    );

    harness.script([reply(400, &[], r#"{"error": {"message": "'hush' is too short"}}"#)]);
    assert_eq!(session.identity().await.unwrap_err().message(), "'***' is too short");
}

#[tokio::test(start_paused = true)]
async fn keystones_failure_never_passes_for_the_callers_own() {
    for (status, kind) in [
        (403, ErrorKind::Unauthorized),
        (404, ErrorKind::Unreachable),
        (502, ErrorKind::Unreachable),
        (200, ErrorKind::Unreachable),
    ] {
        let harness = Harness::new("");
        harness.intercept(move |_| Some(reply(status, &[], "<html>something else</html>")));
        let outcome =
            harness.session(|_| {}).delete(Service::Network, ["ports", "p"]).optional().await;
        assert_eq!(outcome.unwrap_err().kind(), kind, "{status}");
    }
}
