use std::sync::Arc;

use calor_openstack::Service::{self, Compute, Image, LoadBalancer, Network, Volume};
use calor_openstack::{Config, ErrorKind, Microversion, ServiceSettings, Session};
use serde_json::{Value, json};

use crate::harness::{Answer, Harness, ok, reply};

/// Each entry is a type, an interface, a region and a URL.
async fn with_catalog(
    entries: &[[&str; 4]],
    adjust: impl FnOnce(&mut Config),
) -> (Arc<Harness>, Session) {
    let entry = |[kind, interface, region, url]: &[&str; 4]| json!({"type": kind, "endpoints": [{"interface": interface, "region_id": region, "url": url}]});
    let token = json!({"token": {
        "issued_at": "2030-01-01T00:00:00", "expires_at": "2030-01-01T01:00:00.000000Z",
        "user": {"id": "u"}, "project": {"id": "p"}, "catalog": entries.iter().map(entry).collect::<Value>(),
    }});
    let harness = Harness::new("");
    harness.script([reply(201, &[("x-subject-token", "t")], &token.to_string())]);
    let session = harness.session(adjust);
    session.identity().await.unwrap();
    harness.take();
    (harness, session)
}

#[tokio::test]
async fn catalog_urls_are_completed_without_a_request() {
    for (service, kind, listed, expected) in [
        (Network, "network", "", "/v2.0"),
        (Network, "network", "/networking/v2.0/", "/networking/v2.0"),
        (Compute, "compute", "/compute/", "/compute/v2.1"),
        (Compute, "compute", "/v2/p", "/v2.1/p"),
        (Image, "image", "/v1", "/v2"),
        (Image, "image", "/v1/gateway/image", "/v1/gateway/image/v2"),
        (Volume, "block-storage", "/volume/v3", "/volume/v3/p"),
        (Volume, "volumev3", "/v3/%(project_id)s", "/v3/p"),
        (Volume, "volume", "/p", "/v3/p"),
        (LoadBalancer, "load-balancer", "/v2.0", "/v2.0"),
        (Service::ObjectStore, "object-store", "/swift/v1/AUTH_p/", "/swift/v1/AUTH_p"),
        (Service::Identity, "identity", "/v2.0", "/v3"),
        (Service::Dns, "dns", "/", "/v2"),
        (Service::KeyManager, "key-manager", "", "/v1"),
        (Service::SharedFileSystem, "sharev2", "/v2", "/v2/p"),
        (Service::Alarming, "alarming", "", "/v2"),
        (Service::Orchestration, "orchestration", "/heat-api/v1/p", "/heat-api/v1/p"),
    ] {
        let (harness, session) =
            with_catalog(&[[kind, "public", "r", &format!("https://a.invalid{listed}")]], |_| {})
                .await;
        assert_eq!(
            session.endpoint(service).await.unwrap().as_str(),
            format!("https://a.invalid{expected}")
        );
        assert!(harness.take().is_empty());
    }
}

#[tokio::test]
async fn an_endpoint_is_chosen_by_region_interface_version_and_override() {
    let entries = [
        ["volumev3", "public", "one", "http://old.invalid/v2/p"],
        ["volumev3", "public", "one", "http://one.invalid/v3/p"],
        ["volumev3", "public", "two", "http://two.invalid/v3/p"],
        ["volumev3", "internal", "two", "http://inner.invalid/v3/p"],
    ];
    let plain = ServiceSettings::default;
    for (region, settings, expected) in [
        (None, plain(), "one.invalid"),
        (Some("two"), plain(), "two.invalid"),
        (
            Some("two"),
            ServiceSettings { interface: Some("internal".into()), ..plain() },
            "inner.invalid",
        ),
        (Some("two"), ServiceSettings { region: Some("one".into()), ..plain() }, "one.invalid"),
        (
            Some("six"),
            ServiceSettings { endpoint: Some("http://own.invalid".into()), ..plain() },
            "own.invalid",
        ),
    ] {
        let adjust = |config: &mut Config| {
            config.region = region.map(str::to_owned);
            config.services.insert(Volume, settings);
        };
        let (_, session) = with_catalog(&entries, adjust).await;
        assert_eq!(
            session.endpoint(Volume).await.unwrap().as_str(),
            format!("http://{expected}/v3/p")
        );
    }

    let (_, session) = with_catalog(&entries, |config| config.region = Some("six".into())).await;
    assert!(!session.has_service(Volume).await.unwrap());
    let error = session.get(Volume, ["volumes"]).send().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(
        error.to_string(),
        "cloud `test` has no public `block-storage` endpoint in region `six`, only in `one`, `two`"
    );
}

#[tokio::test(start_paused = true)]
async fn versions_are_discovered_once_at_the_catalogs_host() {
    let links = json!([{"rel": "self", "href": "http://wrong.invalid/v2.1/"}]);
    let nova = json!({"id": "v2.1", "min_version": "2.1", "version": "2.90", "links": links});
    let legacy = json!({"id": "v2.0", "min_version": "", "version": ""});
    let minors = json!({"versions": [{"id": "v2.90"}, {"id": "v2.9"}, {"id": "v3.0"}]}).to_string();
    let page = || reply(200, &[], "<html>Welcome</html>");
    let alive = || ok(json!({"limits": {}}));
    let cases: [(Service, Vec<Answer>, &[&str], bool); 5] = [
        (Compute, vec![ok(json!({"version": nova}))], &["/v2.1/"], true),
        (
            Compute,
            vec![reply(404, &[], ""), ok(json!({"versions": [legacy, nova]}))],
            &["/v2.1/", "/"],
            true,
        ),
        (LoadBalancer, vec![reply(300, &[], &minors)], &["/"], true),
        // An outage hides the document for a while.
        (
            Compute,
            vec![reply(404, &[], ""), page(), page(), alive(), ok(json!({"version": nova}))],
            &["/v2.1/", "/", "/v2.1/limits", "/v2.1/limits", "/v2.1/"],
            true,
        ),
        // A gateway hides it for good.
        (
            Image,
            vec![page(), page(), alive(), page(), page(), alive(), page(), page()],
            &["/", "/v2/", "/v2/limits", "/", "/v2/", "/v2/limits", "/", "/v2/"],
            false,
        ),
    ];
    for (service, answers, paths, is_offered) in cases {
        let (harness, session) =
            with_catalog(&[[&service.to_string(), "public", "r", "https://a.invalid"]], |_| {})
                .await;
        harness.script(answers);
        assert_eq!(session.supports(service, Microversion(2, 90)).await.unwrap(), is_offered);
        assert!(!session.supports(service, Microversion(2, 100)).await.unwrap());
        assert_eq!(
            harness.take_urls(),
            paths.iter().map(|path| format!("https://a.invalid{path}")).collect::<Vec<_>>()
        );
    }
}
