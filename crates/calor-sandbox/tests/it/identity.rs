//! Tokens, delegation, and who may see what.

use std::time::Duration;

use calor_sandbox::Account;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::client::{Answer, Client, cloud};

async fn log_in(client: &Client, method: &str, proof: Value, scope: Value) -> (Answer, Client) {
    let auth = json!({"auth": {"identity": {"methods": [method], method: proof}, "scope": scope}});
    let answer = client.post("identity/v3/auth/tokens", auth).await;
    let token = answer
        .headers
        .get("x-subject-token")
        .map(|token| token.to_str().unwrap().into())
        .unwrap_or_default();
    let client = Client { link: client.link.clone(), token, session: answer.body["token"].clone() };
    (answer, client)
}

fn trust(trustor: &Client, trustee: &Client) -> Value {
    json!({"trust": {
        "trustor_user_id": trustor.session["user"]["id"],
        "trustee_user_id": trustee.session["user"]["id"],
        "project_id": Account::Member.project_id(),
        "impersonation": true,
        "roles": [{"name": "member"}],
    }})
}

#[tokio::test(start_paused = true)]
async fn a_token_from_a_token_expires_with_the_first() {
    let (_, first) = cloud("token=60s").await;
    tokio::time::sleep(Duration::from_secs(50)).await;
    let scope = json!({"project": {"id": Account::Member.project_id()}});
    let (_, second) = log_in(&first, "token", json!({"id": first.token}), scope).await;
    assert_eq!(second.get("compute/flavors").await.status, 200);
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(second.get("compute/flavors").await.body["error"]["code"], 401);
}

#[tokio::test]
async fn an_application_credential_takes_no_scope_and_makes_no_trust() {
    let (_, client) = cloud("").await;
    let target = format!(
        "identity/v3/users/{}/application_credentials",
        client.session["user"]["id"].as_str().unwrap()
    );
    let made = client
        .post(&target, json!({"application_credential": {"name": "ci", "unrestricted": true}}))
        .await;
    let proof = json!({"id": made.id("application_credential"), "secret": made.body["application_credential"]["secret"]});
    let scope = json!({"project": {"id": Account::Member.project_id()}});
    assert_eq!(log_in(&client, "application_credential", proof.clone(), scope).await.0.status, 401);
    let (_, delegate) = log_in(&client, "application_credential", proof, Value::Null).await;
    assert_eq!(delegate.create_network().await.status, 201);
    assert_eq!(
        delegate.post("identity/v3/OS-TRUST/trusts", trust(&client, &client)).await.status,
        403
    );
    client
        .send(
            "DELETE",
            &format!("{target}/{}", made.id("application_credential")),
            &[],
            &Value::Null,
        )
        .await;
    assert_eq!(delegate.create_network().await.status, 401);
}

#[tokio::test]
async fn a_trust_acts_for_its_user_and_dies_with_them() {
    let (sandbox, trustor) = cloud("").await;
    let (trustee, admin) =
        (Client::of(&sandbox, Account::Other).await, Client::of(&sandbox, Account::Admin).await);
    let made = trustor.post("identity/v3/OS-TRUST/trusts", trust(&trustor, &trustee)).await;
    let scope = json!({"OS-TRUST:trust": {"id": made.id("trust")}});
    let (_, acting) = log_in(&trustee, "token", json!({"id": trustee.token}), scope.clone()).await;
    assert_eq!(
        acting.create_network().await.body["network"]["project_id"],
        Account::Member.project_id()
    );
    assert_eq!(log_in(&acting, "token", json!({"id": acting.token}), scope).await.0.status, 403);
    let user = format!("identity/v3/users/{}", trustor.session["user"]["id"].as_str().unwrap());
    assert_eq!(admin.send("DELETE", &user, &[], &Value::Null).await.status, 204);
    assert_eq!(acting.create_network().await.status, 401);
}

#[tokio::test]
async fn a_project_is_hidden_from_all_but_its_users_and_the_administrator() {
    let (sandbox, member) = cloud("").await;
    let target = format!("network/v2.0/networks/{}", member.create_network().await.id("network"));
    let subject = [("x-subject-token", member.token.as_str())];
    for (account, shown, validated) in
        [(Account::Reader, 200, 403), (Account::Other, 404, 403), (Account::Admin, 200, 200)]
    {
        let client = Client::of(&sandbox, account).await;
        assert_eq!(client.get(&target).await.status, shown, "{account:?}");
        assert_eq!(
            client.send("GET", "identity/v3/auth/tokens", &subject, &Value::Null).await.status,
            validated
        );
    }
}

#[tokio::test]
async fn an_added_endpoint_joins_the_catalog() {
    let (sandbox, _) = cloud("").await;
    sandbox.add_endpoint("orchestration", "heat", "http://heat.invalid/v1/%(project_id)s");
    let url = Client::of(&sandbox, Account::Other).await.url("orchestration");
    assert_eq!(url, format!("http://heat.invalid/v1/{}", Account::Other.project_id()));
}

#[tokio::test]
async fn a_temporary_url_is_good_for_its_method_until_it_expires() {
    let (_, client) = cloud("").await;
    client
        .send("POST", "object-store", &[("x-account-meta-temp-url-key", "key")], &Value::Null)
        .await;
    client.send("PUT", "object-store/box", &[], &Value::Null).await;
    let far = 4_000_000_000_i64;
    for (method, expires, key, status) in [
        ("PUT", far, "key", 201),
        ("GET", far, "key", 401),
        ("PUT", 1, "key", 401),
        ("PUT", far, "other", 401),
    ] {
        let message = format!("PUT\n{expires}\n/v1/AUTH_{}/box/a b", Account::Member.project_id());
        let signature = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes())
            .unwrap()
            .chain_update(message)
            .finalize();
        let query = format!(
            "temp_url_sig={}&temp_url_expires={expires}",
            hex::encode(signature.into_bytes())
        );
        let url = client.url(&format!("object-store/box/a%20b?{query}"));
        assert_eq!(client.link.send(method, &url, &[], &json!({})).await.status, status);
    }
}
