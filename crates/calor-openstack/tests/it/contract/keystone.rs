use calor_openstack::ErrorKind::Unauthorized;
use calor_openstack::collections::NETWORKS;
use calor_openstack::{Credentials, Factor, Factors, Microversion, Named, Scope, Service};
use serde_json::json;

use super::harness::{NO_SUCH_ID, id, on_cloud, refused};

#[tokio::test]
async fn the_catalog_leads_to_each_core_service_and_its_versions() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        for service in [Service::Identity, Service::Network, Service::ObjectStore] {
            assert!(session.has_service(service).await.unwrap(), "{service}");
        }
        for (service, offered) in [
            (Service::Compute, Microversion(2, 67)),
            (Service::Volume, Microversion(3, 44)),
            (Service::Image, Microversion(2, 5)),
        ] {
            assert!(session.supports(service, offered).await.unwrap(), "{service}");
            assert!(!session.supports(service, Microversion(offered.0, 999)).await.unwrap());
        }
    })
    .await;
}

#[tokio::test]
async fn a_token_can_be_used_as_it_is_or_traded() {
    on_cloud(async |cloud| {
        let identity = cloud.session.identity().await.unwrap();
        let project = Scope::Project(Named::Id(identity.project_id.clone().unwrap()));
        for scope in [Scope::Implied, project] {
            let session =
                cloud.session_as(Credentials::Token(cloud.session.token().await.unwrap()), scope);
            assert_eq!(session.project_id().await.ok(), identity.project_id);
            assert_eq!(session.identity().await.unwrap().user_id, identity.user_id);
            assert_eq!(session.show(&NETWORKS, NO_SUCH_ID).await.unwrap(), None);
        }
    })
    .await;
}

#[tokio::test]
async fn wrong_credentials_are_unauthorized() {
    on_cloud(async |cloud| {
        // A user that does not exist cannot be locked out.
        let user = Named::in_default_domain(&cloud.marker);
        let password = Credentials::Password { user, password: "wrong".into() };
        for credentials in [password, Credentials::Token("wrong".into())] {
            refused(cloud.session_as(credentials, Scope::Implied).identity().await, Unauthorized);
        }
    })
    .await;
}

#[tokio::test]
async fn an_application_credential_brings_its_own_project() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let identity = session.identity().await.unwrap();
        let path = ["users", &identity.user_id, "application_credentials"];
        let request = session
            .post(Service::Identity, path)
            .body(json!({"application_credential": {"name": cloud.marker}}));
        let made = request.field("application_credential").await.unwrap();
        cloud.undo_with(session.delete(Service::Identity, path.into_iter().chain([id(&made)])));

        let secret = || made["secret"].as_str().unwrap().into();
        let user = Named::Id(identity.user_id.clone());
        for credentials in [
            Credentials::Application { id: id(&made).to_owned(), secret: secret() },
            Credentials::NamedApplication { user, name: cloud.marker.clone(), secret: secret() },
        ] {
            let wrong_scope = Scope::Project(Named::in_default_domain("elsewhere"));
            assert_eq!(
                cloud.session_as(credentials, wrong_scope).project_id().await.ok(),
                identity.project_id
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_trust_gives_the_trustors_project_until_it_is_deleted() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let identity = session.identity().await.unwrap();
        let trust = json!({"trust": {
            "trustor_user_id": identity.user_id,
            "trustee_user_id": identity.user_id,
            "project_id": identity.project_id,
            "impersonation": true,
            "expires_at": "6543-02-01T01:02:03Z",
            "roles": identity.roles.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
        }});
        let request = session.post(Service::Identity, ["OS-TRUST", "trusts"]).body(trust);
        let trust = request.field("trust").await.unwrap();
        let delete = session.delete(Service::Identity, ["OS-TRUST", "trusts", id(&trust)]);
        cloud.undo_with(delete.clone());
        // The service knows its trusts by this.
        let list = session.get(Service::Identity, ["OS-TRUST", "trusts"]);
        let listed = list.query("trustee_user_id", &identity.user_id).list("trusts").await.unwrap();
        let listed = listed.iter().find(|listed| listed["id"] == trust["id"]).unwrap();
        let expiry: jiff::Timestamp = listed["expires_at"].as_str().unwrap().parse().unwrap();
        assert_eq!(expiry.to_string(), "6543-02-01T01:02:03Z");

        let trustee = || {
            cloud.session_as(
                session.config().credentials.clone(),
                Scope::Trust(id(&trust).to_owned()),
            )
        };
        assert_eq!(trustee().project_id().await.ok(), identity.project_id);
        delete.send().await.unwrap();
        refused(trustee().identity().await, Unauthorized);
    })
    .await;
}

#[tokio::test]
async fn a_passcode_signs_in_alone_or_with_a_token_where_keystone_has_the_method() {
    const SECRET: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let identity = session.identity().await.unwrap();
        let credential = json!({"type": "totp", "user_id": identity.user_id, "blob": SECRET});
        let add = session.post(Service::Identity, ["credentials"]);
        let made = add.body(json!({"credential": credential})).field("credential").await.unwrap();
        cloud.undo_with(session.delete(Service::Identity, ["credentials", id(&made)]));

        let sign_in = async |passcode: &str, beside| {
            let (user, first) = (Named::Id(identity.user_id.clone()), vec![Factor::Passcode]);
            let factors =
                Factors { user, first, password: None, passcode: Some(passcode.into()), beside };
            let scope = Scope::Project(Named::Id(identity.project_id.clone().unwrap()));
            cloud.session_as(Credentials::Factors(factors.into()), scope).project_id().await
        };
        let has_method =
            !refused(sign_in("wrong", None).await, Unauthorized).message().contains("unsupported");
        for beside in [None, Some(Credentials::Token(session.token().await.unwrap()))] {
            let passcode = calor_sandbox::passcode(SECRET, jiff::Timestamp::now()).unwrap();
            let expected = identity.project_id.clone().filter(|_| has_method);
            assert_eq!(sign_in(&passcode, beside).await.ok(), expected);
        }
    })
    .await;
}
