//! Where resources are: the stack's own region, another one, or another cloud.

use calor_core::{Account, Failure, FailureKind, Place, Placement, Verification};
use calor_model::Value;
use calor_openstack::{Config, Credentials, Error, ErrorKind, Scope, Service, Session, Tls};

use super::{Cloud, Items, StepError, Text};
use crate::barbican;

impl Cloud {
    pub(crate) async fn availability_zones(&self) -> Result<Value, Failure> {
        let Some(session) = &self.session else { return Ok(Value::unknown()) };
        let request = session.get(Service::Compute, ["os-availability-zone"]);
        let zones = request.field("availabilityZoneInfo").await.map_err(StepError::from)?;
        Ok(Value::list(zones.items().iter().map(|zone| &zone["zoneName"])))
    }

    pub(crate) async fn region(&self) -> Result<Option<String>, Failure> {
        let Some(session) = &self.session else { return Ok(None) };
        Ok(session.region().await.map_err(StepError::from)?)
    }

    /// Signs in with the credential that `asked` names, to learn where it leads.
    pub(crate) async fn account(
        &self,
        secret_place: &Place,
        asked: &Placement,
    ) -> Result<Account, Failure> {
        let own = self.session()?;
        let keeper = session_at(own, secret_place);
        let session = sign_in(&keeper, &asked.secret_id, &asked.verification).await?;
        let read = async {
            // Heat looks for the outer stack's region in the other cloud.
            let (outer, listed) = (keeper.region().await?, session.regions().await?);
            let default_region = match outer.filter(|outer| listed.contains(outer)) {
                Some(outer) => Some(outer),
                None => session.region().await?,
            };
            let (cloud, project_id) = (session.config().cloud_id(), session.project_id().await?);
            let is_own = cloud == own.config().cloud_id() && project_id == own.project_id().await?;
            Ok::<_, StepError>(Account {
                cloud,
                project_id,
                is_own,
                default_region,
                secret_id: asked.secret_id.clone(),
                secret_place: secret_place.clone(),
            })
        };
        Ok(read.await?)
    }
}

/// It sends nothing yet. Where `place` turns out to be out of reach, each request fails as it does
/// when a sign-in is refused, and so never passes for the cloud's word on a resource.
pub(crate) fn session_at(own: &Session, place: &Place) -> Session {
    if !place.is_known() {
        let why = "the region or cloud is not known, or the key that opens it is missing";
        return own.deferred(own.config().clone(), move || async move { Err(out_of_reach(why)) });
    }
    let (region, verification) = (place.region.as_str(), place.verification.clone());
    let Some(account) = place.account.clone() else {
        let tls = verifying(own.config().tls.clone(), &verification);
        return region
            .map_or_else(|| own.with_tls(tls.clone()), |it| own.in_region(it, tls.clone()));
    };
    let keeper = session_at(own, &account.secret_place);
    let url = account.cloud.parse().unwrap_or_else(|_| own.config().auth_url.clone());
    let config = Config::new(&account.cloud, url, Credentials::Token("".into()), Scope::Implied);
    let own_region = own.config().region.clone().filter(|_| account.is_own);
    let config = Config { region: region.map(str::to_owned).or(own_region), ..config };
    own.deferred(reaching(&keeper, config, &verification), move || {
        let (keeper, account, verification) =
            (keeper.clone(), account.clone(), verification.clone());
        async move {
            let session = sign_in(&keeper, &account.secret_id, &verification).await;
            let session = session.map_err(|failure| out_of_reach(&failure.message))?;
            let found = (session.config().cloud_id(), session.project_id().await?);
            if (&found.0, &found.1) == (&account.cloud, &account.project_id) {
                return Ok(session);
            }
            let Account { cloud, project_id, .. } = &*account;
            Err(out_of_reach(&format!(
                "the credential no longer opens project `{project_id}` of cloud {cloud}"
            )))
        }
    })
}

/// The session of the credential that `keeper`'s Barbican holds.
async fn sign_in(
    keeper: &Session,
    secret_id: &Value,
    verification: &Verification,
) -> Result<Session, Failure> {
    let shown = secret_id.masked();
    let text = barbican::contents(keeper, secret_id.str()).await.map_err(|error| {
        let failure = Failure::from(error);
        let cause = calor_core::Secrets::of([secret_id]).scrub(&failure.message);
        let kind = match failure.kind {
            FailureKind::Uncertain => FailureKind::Uncertain,
            _ => FailureKind::Final,
        };
        Failure::of_kind(kind, format!("cannot read the secret `{}`: {cause}", shown.str()))
    })?;
    let config = Config::of_credential(text.str().as_bytes()).map_err(|problem| {
        let form = r#"store JSON such as {"auth_type": "v3applicationcredential", "auth": {"auth_url": …}}"#;
        Failure::new(format!("the secret `{}` holds no credential: {problem}", shown.str()))
            .with_hint(form.to_owned())
    })?;
    Ok(keeper.beside(reaching(keeper, config, verification)))
}

/// Another project of the same cloud is reached as this one is. Another cloud is shown no
/// certificate of ours, and is checked against the system's roots.
fn reaching(keeper: &Session, mut config: Config, verification: &Verification) -> Config {
    let own = keeper.config();
    if own.cloud_id() == config.cloud_id() {
        (config.tls, config.interface) = (own.tls.clone(), own.interface.clone());
    }
    Config { tls: verifying(config.tls.clone(), verification), ..config }
}

fn verifying(usual: Tls, verification: &Verification) -> Tls {
    match verification.ca_cert.text() {
        _ if verification.insecure => Tls { insecure: true, ..usual },
        Some(text) => Tls { insecure: false, ca_text: Some(text.to_owned()), ..usual },
        None => usual,
    }
}

fn out_of_reach(why: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, why)
}
