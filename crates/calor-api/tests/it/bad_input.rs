use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, template};

#[tokio::test]
async fn mistakes_get_the_types_that_heat_gives_them() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    member.create("taken", template("")).await;
    let with = |key: &str, value: Value| {
        let mut body = template("");
        body[key] = value;
        body
    };
    let cases = [
        (with("stack_name", json!("taken")), 409, "StackExists"),
        (with("stack_name", json!("1 bad")), 400, "StackValidationFailed"),
        (with("template", Value::Null), 400, "HTTPBadRequest"),
        (
            with("template", json!({"heat_template_version": "2000-01-01"})),
            400,
            "InvalidTemplateVersion",
        ),
        (with("parameters", json!({"odd": 1})), 400, "UnknownUserParameter"),
        (template("parameters: {p: {type: string}}"), 400, "UserParameterMissing"),
        (template("resources: {a: {type: OS::Absent}}"), 400, "StackValidationFailed"),
        (
            template("resources: {a: {type: OS::Heat::None, depends_on: b}}"),
            400,
            "InvalidTemplateReference",
        ),
        (
            template("resources: {a: {type: OS::Heat::None, depends_on: a}}"),
            400,
            "StackValidationFailed",
        ),
    ];
    for (mut body, status, kind) in cases {
        body.as_object_mut().unwrap().entry("stack_name").or_insert("new".into());
        let refusal = member.expect(status, "POST", "/stacks", &body).await;
        assert_eq!(refusal["error"]["type"], kind, "{body}: {refusal}");
    }
    assert_eq!(member.get("/stacks?with_count=true").await["count"], 1);
    member.expect(400, "GET", "/stacks?limit=many", "").await;
    member.expect(405, "DELETE", "/stacks", "").await;
    member.expect(404, "GET", "/absent", "").await;
}

#[tokio::test]
async fn heats_words_follow_the_kind_of_a_mistake_and_not_its_text() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let undeclared = "resources: {a: {type: OS::Heat::Value, properties: {value: {get_param: p}}}}";
    for (sections, words) in [
        (
            undeclared,
            "Property error: : resources.a.properties.value: : The Parameter (p) was not provided.",
        ),
        ("parameters: {p: {type: string}}", "The Parameter (p) was not provided."),
        ("resources: {a: {type: 'parameter `p` has no value'}}", "<template>:"),
    ] {
        let mut body = template(sections);
        body["stack_name"] = "new".into();
        let refusal = member.expect(400, "POST", "/stacks", &body).await;
        assert!(refusal["error"]["message"].as_str().unwrap().starts_with(words), "{refusal}");
    }

    let mut body = template(
        "resources: {inner: {type: n.yaml}}\noutputs: {o: {value: {get_attr: [inner, deep]}}}",
    );
    body["files"] =
        json!({"n.yaml": template("outputs: {deep: {value: {get_param: p}}}")["template"]});
    let stack = member.get(&member.create("nested", body).await).await;
    let error = "Error in inner output deep: The Parameter (p) was not provided.";
    assert_eq!(stack["stack"]["outputs"][0]["output_error"], error);

    let mut body = template("parameters: {p: {type: string, immutable: true, default: a}}");
    let path = member.create("fixed", body.clone()).await;
    body["parameters"] = json!({"p": "b"});
    let refusal = member.expect(400, "PUT", &path, body).await;
    assert_eq!(refusal["error"]["type"], "ImmutableParameterModified");
}

#[tokio::test]
async fn no_body_is_the_servers_fault() {
    let harness = Harness::with(json!({"limits": {"body_bytes": 300_000}})).await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("target", template("resources: {a: {type: OS::Heat::None}}")).await;
    let targets = [
        ("POST", "/stacks/preview".to_owned()),
        ("POST", "/stacks".to_owned()),
        ("POST", "/validate".to_owned()),
        ("PATCH", format!("{stack}/preview")),
        ("PATCH", format!("{stack}/resources/a")),
        ("POST", format!("{stack}/resources/a/signal")),
        ("POST", format!("{stack}/actions")),
        ("POST", "/software_configs".to_owned()),
        ("POST", "/software_deployments".to_owned()),
    ];
    let fields = "stack_name template template_url files files_container environment environment_files \
                  parameters clear_parameters tags timeout_mins disable_rollback converge \
                  adopt_stack_data name inputs outputs options config_id mark_unhealthy unset_hook";
    let odd = [
        json!(-1.5),
        json!("\0["),
        json!([[]]),
        json!([{"name": 1}]),
        json!({"resources": {"a": 1}}),
    ];
    for (method, path) in &targets {
        for body in ["{", "[]", "7", &"[".repeat(100_000), &" ".repeat(300_001)] {
            member.expect(400, method, path, body).await;
        }
        for (field, value) in
            fields.split(' ').flat_map(|field| odd.iter().map(move |value| (field, value)))
        {
            let mut body = template("");
            (body["stack_name"], body["server_id"]) = ("new".into(), "web".into());
            body[field] = value.clone();
            let reply = member.send(method, path, &body).await;
            assert!(reply.status < 500, "{method} {path} {body}: {}", reply.text);
        }
    }
}

#[tokio::test]
async fn a_template_reaches_no_file_and_no_url_that_is_not_allowed() {
    let (listener, folder) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), tempfile::tempdir().unwrap());
    let site = format!("http://{}", listener.local_addr().unwrap());
    let text = "heat_template_version: wallaby\ndescription: fetched";
    let file = folder.path().join("local.yaml");
    std::fs::write(&file, text).unwrap();
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let log = asked.clone();
    let answer = move |uri: axum::http::Uri| async move {
        log.lock().unwrap().push(uri.path().to_owned());
        let status = if uri.path().contains("moved") { 302 } else { 200 };
        (axum::http::StatusCode::from_u16(status).unwrap(), [("location", "/private/t.yaml")], text)
    };
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });

    let harness = Harness::with(json!({"allowed_urls": [format!("{site}/public")]})).await;
    let member = harness.client(Account::Member).await;
    let (local, private) = (format!("file://{}", file.display()), format!("{site}/private/t.yaml"));
    for name in [&file.display().to_string(), &local, &private, &format!("{site}/public/t.yaml")] {
        for sections in [
            format!("resources: {{a: {{type: '{name}'}}}}"),
            format!(
                "resources: {{a: {{type: OS::Heat::Value, properties: {{value: {{get_file: '{name}'}}}}}}}}"
            ),
        ] {
            let mut body = template(&sections);
            body["stack_name"] = "new".into();
            member.expect(400, "POST", "/stacks", body).await;
        }
    }
    let outside = [
        "public/../private/t.yaml",
        "publicity/t.yaml",
        "public/..%2fprivate/t.yaml",
        "public/moved",
    ];
    for url in outside.map(|path| format!("{site}/{path}")).into_iter().chain([local, private]) {
        member.expect(400, "POST", "/validate", json!({"template_url": url})).await;
    }
    let allowed = json!({"template_url": format!("{site}/public/t.yaml")});
    assert_eq!(member.expect(200, "POST", "/validate", allowed).await["Description"], "fetched");
    assert_eq!(*asked.lock().unwrap(), ["/public/moved", "/public/t.yaml"]);
}

#[tokio::test]
async fn errors_begin_with_the_formats_that_clients_match_on() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let undeclared = "resources:\n  a:\n    type: OS::Heat::Value\n    properties:\n      \
                      value: [{get_param: p}]";
    for (mut body, start) in [
        (
            template(undeclared),
            "Property error: : resources.a.properties.value: : The Parameter (p) was not \
             provided. <template>:6:",
        ),
        (template("parameters: {p: {type: string}}"), "The Parameter (p) was not provided. <"),
        (json!({"template": "heat_template_version: odd"}), "The template version is invalid: <"),
    ] {
        body["stack_name"] = "new".into();
        let refusal = member.expect(400, "POST", "/stacks", body).await;
        assert!(refusal["error"]["message"].as_str().unwrap().starts_with(start), "{refusal}");
    }
    let mut body =
        template("resources: {in: {type: in.yaml}}\noutputs: {x: {value: {get_attr: [in, y]}}}");
    body["files"] =
        json!({"in.yaml": template("outputs: {y: {value: {get_param: p}}}")["template"]});
    let stack = member.create("demo", body).await;
    assert_eq!(
        member.get(&stack).await["stack"]["outputs"][0]["output_error"],
        "Error in in output y: The Parameter (p) was not provided."
    );
}
