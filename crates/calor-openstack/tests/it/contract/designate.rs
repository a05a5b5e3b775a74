use calor_openstack::ErrorKind::{BadRequest, Conflict};
use calor_openstack::Service::Dns;
use calor_openstack::collections::ZONES;
use serde_json::json;

use super::harness::{id, on_cloud, refused};

#[tokio::test]
async fn a_record_must_have_its_types_form() {
    on_cloud(async |cloud| {
        let domain = format!("{}.example.org.", cloud.marker);
        let zone = cloud.make(&ZONES, json!({"name": domain, "email": "a@example.org"})).await;
        let create = async |name: &str, kind: &str, records: &[&str]| {
            let set = json!({"name": format!("{name}.{domain}"), "type": kind, "records": records});
            cloud.session.post(Dns, ["zones", id(&zone), "recordsets"]).body(set).json().await
        };
        let (long, print) = ("x".repeat(200), "ab".repeat(20));
        let (split, whole) = (format!(r#""{long}" "{long}""#), format!(r#""{long}{long}""#));
        let (known, unknown) = (format!("1 1 {print}"), format!("9 1 {print}"));
        let cases: &[(&str, &str, &str, &[&str])] = &[
            ("a", "A", "192.0.2.1", &["192.0.2", "2001:db8::1"]),
            ("*.any", "AAAA", "2001:db8::1", &["192.0.2.1"]),
            ("alias", "CNAME", "a.example.org.", &["a.example.org", "a b.example.org."]),
            ("mail", "MX", "10 a.example.org.", &["a.example.org.", "10 a.example.org"]),
            ("_sip._tcp", "SRV", "1 2 5060 a.example.org.", &["1 2 a.example.org."]),
            ("word", "TXT", "word", &["v=spf1 mx -all", r#""open"#, r#""a" "b""#]),
            ("words", "TXT", r#""say \"hi\" twice""#, &[r#""say "hi" twice""#]),
            ("long", "TXT", &split, &[&whole]),
            ("spf", "SPF", r#""v=spf1 -all""#, &["v=spf1 -all"]),
            ("ssh", "SSHFP", &known, &[&unknown, "1 1 xyz"]),
            (
                "caa",
                "CAA",
                "0 issue ca.example.org",
                &["0 sign ca.example.org", r#"0 issue "ca.example.org""#],
            ),
        ];
        for &(name, kind, good, bad) in cases {
            for record in bad {
                let outcome = create(name, kind, &[record]).await;
                assert_eq!(outcome.err().map(|it| it.kind()), Some(BadRequest), "{kind} {record}");
            }
            assert_eq!(create(name, kind, &[good]).await.unwrap()["records"], json!([good]));
        }
        refused(create("two", "CNAME", &["a.example.org.", "b.example.org."]).await, BadRequest);
        refused(create("sip", "SRV", &["1 2 5060 a.example.org."]).await, BadRequest);
        refused(create("a b", "A", &["192.0.2.1"]).await, BadRequest);
        let twice = create("twice", "A", &["192.0.2.1", "192.0.2.1"]).await.unwrap();
        assert_eq!(twice["records"], json!(["192.0.2.1"]));
        for (name, email) in
            [(&*format!("-{domain}"), "a@example.org"), (&format!("b{domain}"), "a+b@example.org")]
        {
            refused(
                cloud.try_make(&ZONES, json!({"name": name, "email": email})).await,
                BadRequest,
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_zone_leaves_its_subzones_their_names_and_goes_after_them() {
    on_cloud(async |cloud| {
        let domain = format!("{}.example.org.", cloud.marker);
        let zone = |name: &str| json!({"name": name, "email": "a@example.org"});
        let parent = cloud.make(&ZONES, zone(&domain)).await;
        refused(cloud.try_make(&ZONES, zone(&domain.to_uppercase())).await, Conflict);
        let mut primary = zone(&format!("a{domain}"));
        primary["masters"] = json!(["192.0.2.1"]);
        assert_eq!(cloud.try_make(&ZONES, primary).await.unwrap_err().kind(), BadRequest);

        cloud.make(&ZONES, zone(&format!("sub.{domain}"))).await;
        for (name, kind, record) in
            [("a.sub", "A", "192.0.2.1"), ("b", "SOA", "a.example.org. b.example.org. 1 1 1 1 1")]
        {
            let set =
                json!({"name": format!("{name}.{domain}"), "type": kind, "records": [record]});
            let request = cloud.session.post(Dns, ["zones", id(&parent), "recordsets"]).body(set);
            refused(request.send().await, BadRequest);
        }
        refused(cloud.session.remove(&ZONES, id(&parent)).await, BadRequest);
    })
    .await;
}
