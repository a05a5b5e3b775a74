use calor_openstack::ErrorKind::{
    BadRequest, Conflict, Forbidden, NotFound, OutcomeUnknown, Quota,
};
use calor_openstack::Service;

use crate::harness::{connect, reply};

#[tokio::test(start_paused = true)]
async fn each_services_error_is_classified_and_its_words_are_kept() {
    let (harness, session) = connect("").await;
    for (status, body, kind, words) in [
        (
            409,
            r#"{"NeutronError": {"type": "OverQuota", "message": "WORDS", "detail": ""}}"#,
            Quota,
            "Too many",
        ),
        (
            409,
            r#"{"NeutronError": {"type": "InUse", "message": "WORDS"}}"#,
            Conflict,
            "`quota` is in use",
        ),
        (400, r#"{"NeutronError": "WORDS"}"#, BadRequest, "No such action"),
        (
            404,
            r#"{"error": {"code": 404, "title": "Not Found", "message": "WORDS"}}"#,
            NotFound,
            "No user",
        ),
        (
            403,
            r#"{"forbidden": {"code": 403, "message": "WORDS"}}"#,
            Quota,
            "Quota exceeded for cores",
        ),
        (
            403,
            r#"{"forbidden": {"code": 403, "message": "WORDS"}}"#,
            Forbidden,
            "Policy forbids os-quota-sets",
        ),
        (
            413,
            r#"{"overLimit": {"message": "WORDS", "retryAfter": "0"}}"#,
            Quota,
            "Too many gigabytes",
        ),
        (
            413,
            r#"{"code": 413, "type": "over_quota", "message": "WORDS"}"#,
            Quota,
            "Too many zones",
        ),
        (
            403,
            r#"{"faultcode": "Client", "faultstring": "WORDS"}"#,
            Quota,
            "Quota has been met for pools",
        ),
        (400, r#"{"error_message": {"faultstring": "WORDS"}}"#, BadRequest, "Use a <name>"),
        (
            400,
            r#"{"explanation": "General", "error": {"message": "WORDS"}}"#,
            BadRequest,
            "Bad template",
        ),
        (400, r#"{"error_code": 400, "error_message": "WORDS"}"#, BadRequest, "No hosts are free"),
        (
            400,
            r#"{"error_message": "{\"faultstring\": \"WORDS\", \"debuginfo\": null}"}"#,
            BadRequest,
            "Bad cluster",
        ),
        (409, r#"{"code": 409, "type": "duplicate_zone"}"#, Conflict, "duplicate zone"),
        (
            400,
            r#"{"type": "invalid_object", "message": "Not valid.", "errors": {"errors": [{"message": "bad name"}, {"message": "bad ttl"}]}}"#,
            BadRequest,
            "Not valid: bad name; bad ttl",
        ),
        (400, r#"{"title": "Bad", "description": "WORDS"}"#, BadRequest, "Bad secret"),
        (412, r#"{"errors": [{"detail": "WORDS"}]}"#, Conflict, "Stale revision"),
        (
            409,
            r#"{"message": "WORDS<br /><br />\n\n", "code": "409 Conflict"}"#,
            Conflict,
            "The image is in use",
        ),
        (413, "WORDS\n", BadRequest, "The body is too large"),
        (
            502,
            "<html><title>x</title><style>p {}</style><p>a &amp;\n\u{1b}b</p>",
            OutcomeUnknown,
            "a & b",
        ),
        (500, "", OutcomeUnknown, "Internal Server Error"),
        (200, "Half a reply", OutcomeUnknown, "the reply is not JSON"),
    ] {
        let headers = [("x-openstack-request-id", "req-1"), ("retry-after", "0")];
        harness.script([reply(status, &headers, &body.replace("WORDS", words))]);
        let error = session
            .post(Service::Identity, ["things"])
            .query("k", "hush")
            .json()
            .await
            .unwrap_err();
        let call = "POST http://sandbox.invalid/identity/v3/things";
        assert_eq!(error.to_string(), format!("{words} ({call}, HTTP {status}, req-1)"));
        assert_eq!((error.kind(), harness.take().len()), (kind, 1), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_500_that_wraps_a_refusal_gets_one_more_attempt_and_any_other_gets_eight() {
    let (harness, session) = connect("").await;
    for (words, attempts) in [
        ("You are not authorized. (HTTP 403) (Request-ID: req-2)", 2),
        ("Unexpected API Error. <class 'neutronclient.common.exceptions.Forbidden'>", 2),
        ("The service is unavailable. (HTTP 503)", 9),
    ] {
        let body = format!(r#"{{"error_message": {{"faultstring": "{words}"}}}}"#);
        harness.intercept(move |_| Some(reply(500, &[("x-openstack-request-id", "req-1")], &body)));
        let error = session.delete(Service::Alarming, ["alarms", "a"]).send().await.unwrap_err();
        assert_eq!((error.message(), harness.take().len()), (words, attempts));
    }
}
