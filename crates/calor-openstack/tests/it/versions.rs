use calor_openstack::Service::{Compute, SharedFileSystem, Volume};
use calor_openstack::collections::VOLUMES;
use calor_openstack::{Microversion, Request};
use serde_json::json;

use crate::harness::{Harness, connect, ok, reply};

const ID: (&str, &str) = ("x-openstack-request-id", "req-1");

/// The microversions of the requests since the last call.
fn asked(harness: &Harness) -> Vec<String> {
    let version = |request: &http::Request<_>| {
        let names = ["openstack-api-version", "x-openstack-manila-api-version"];
        let header = names.iter().find_map(|name| request.headers().get(*name))?;
        header.to_str().unwrap().rsplit(' ').next().map(str::to_owned)
    };
    harness.take().iter().filter_map(|(_, request)| version(request)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_request_goes_at_the_newest_version_that_it_and_both_sides_have() {
    for (cloud, expected) in [
        ("api.compute=2.38,api.volume=3.15,api.share=2.32", ["2.38", "2.38", "3.15", "2.32"]),
        ("", ["2.100", "2.56", "3.71", "2.89"]),
        ("api.compute=2.200,api.volume=3.200,api.share=2.200", ["2.104", "2.56", "3.71", "2.99"]),
    ] {
        let (harness, session) = connect(cloud).await;
        let requests: [Request; 4] = [
            session.get(Compute, ["flavors"]),
            session.get(Compute, ["flavors"]).microversion(Microversion(2, 56)),
            session.get(Volume, ["volumes"]),
            session.get(SharedFileSystem, ["shares"]),
        ];
        for request in requests {
            request.send().await.unwrap();
        }
        // Each service was asked once what it has.
        assert_eq!(harness.sandbox.request_count(), 1 + 3 + 4);
        assert_eq!(asked(&harness), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_with_no_version_document_gets_the_oldest() {
    let (harness, session) = connect("").await;
    let is_document = |request: &http::Request<_>| request.uri().path().ends_with('/');
    harness.intercept(move |request| is_document(request).then(|| reply(403, &[ID], "No")));
    session.get(Compute, ["flavors"]).send().await.unwrap();
    session.get(SharedFileSystem, ["shares"]).send().await.unwrap();
    assert_eq!(asked(&harness), ["2.1", "2.28"]);
}

#[tokio::test(start_paused = true)]
async fn an_api_server_that_is_older_than_its_fellows_is_spoken_to_in_its_own_version() {
    let (harness, session) = connect("api.compute=2.96").await;
    let newer = json!({"version": {"id": "v2.1", "min_version": "2.1", "version": "2.100"}});
    harness.script([ok(newer)]);
    session.get(Compute, ["flavors"]).send().await.unwrap();
    assert_eq!(asked(&harness), ["2.100", "2.96"]);
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_cinder_does_not_allow_is_left_to_the_caller() {
    let (harness, session) = connect("").await;
    session.create(&VOLUMES, json!({"size": 1})).await.unwrap();
    harness.take();
    assert_eq!(session.list(&VOLUMES, &[("description", "any")]).await.unwrap().len(), 1);
    assert_eq!(asked(&harness), ["3.71", "3.30"]);
}
