//! The requests that get a token from Keystone.

use futures_util::future::BoxFuture;
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::Attempt;
use crate::catalog::Endpoint;
use crate::config::quoted;
use crate::verdict::RECEIPT;
use crate::wire::Call;
use crate::{
    Config, Credentials, Domain, Error, ErrorKind, Factor, Factors, Federation, Named, Response,
    Scope, Service, Session,
};

const TOKENS: [&str; 2] = ["auth", "tokens"];

/// By method.
type Proofs = Map<String, Value>;

/// Trust and application credential tokens cannot be traded, so a bare token is only looked up.
pub(crate) fn given_token(config: &Config) -> Option<&SecretString> {
    match (&config.credentials, &config.scope) {
        (Credentials::Token(token), Scope::Implied) => Some(token),
        _ => None,
    }
}

impl Attempt<'_> {
    pub(super) async fn get_token(&mut self) -> Result<Response, Error> {
        let credentials = &self.config().credentials;
        if let Some(token) = given_token(self.config()) {
            return self.look_up(token).await;
        }
        let (proofs, factors) = match credentials {
            Credentials::Federated(federation) => return self.federate(federation).await,
            Credentials::Factors(factors) => {
                (self.prove(&factors.first, &factors.user, Some(factors)).await?, Some(&**factors))
            }
            _ => (fixed_proofs(credentials), None),
        };
        let reply = self.present(proofs, None).await?;
        let Some(receipt) = reply.header(RECEIPT) else { return Ok(reply) };

        // The proofs were right, but the user's rules want more.
        self.keep_password();
        let body = reply.json()?;
        let missing = missing_factors(&body).ok_or_else(|| self.unmet(&body))?;
        let user = &body["receipt"]["user"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let domain = Domain::Id(text(&user["domain"]["id"]));
        let user = Named::Name { name: text(&user["name"]), domain };
        let mut proofs = self.prove(&missing, &user, factors).await?;
        // Keystone takes the project from the application credential in this very request.
        if credentials.is_application() {
            proofs.extend(fixed_proofs(credentials));
        }
        self.secrets.push(receipt.into());
        let reply = self.present(proofs, Some(receipt.into())).await?;
        match reply.header(RECEIPT) {
            Some(_) => Err(self.unmet(&reply.json()?)),
            None => Ok(reply),
        }
    }

    pub(super) async fn look_up(&mut self, token: &SecretString) -> Result<Response, Error> {
        if let Some(validator) = &self.connection.validator {
            self.asked_at = Instant::now();
            match validate(validator, token).await {
                // The validator may lack the role, or be unable to sign in.
                Err(error) if error.kind() != ErrorKind::NotFound => {}
                outcome => return outcome,
            }
        }
        let mut call = self.call(Method::GET);
        call.put_token("x-auth-token", token)?;
        call.put_token("x-subject-token", token)?;
        self.send(call, &TOKENS).await
    }

    async fn prove(
        &mut self,
        wanted: &[Factor],
        user: &Named,
        factors: Option<&Factors>,
    ) -> Result<Proofs, Error> {
        let beside = factors.and_then(|factors| factors.beside.as_ref());
        let mut proofs = beside.map(fixed_proofs).unwrap_or_default();
        let (Named::Id(name) | Named::Name { name, .. }) = user;
        for &factor in wanted {
            let given = factors.and_then(|factors| match factor {
                Factor::Password => factors.password.as_ref(),
                Factor::Passcode => factors.passcode.as_ref(),
            });
            let secret = self.obtain(factor, given, name).await?;
            proofs.extend(factor_proofs(factor, user, &secret));
        }
        Ok(proofs)
    }

    /// The provider's token buys one of no scope, which is then traded.
    async fn federate(&mut self, federation: &Federation) -> Result<Response, Error> {
        let Federation { identity_provider, protocol, access } = federation;
        let bearer = self.provider_token(access).await?;
        let mut call = self.call(Method::POST);
        call.put_token("authorization", &format!("Bearer {}", bearer.expose_secret()).into())?;
        let path =
            ["OS-FEDERATION", "identity_providers", identity_provider, "protocols", protocol];
        let reply = self.send(call, &[&path[..], &["auth"]].concat()).await.map_err(|error| {
            let context = format!("Keystone did not take the token of `{identity_provider}`");
            let is_refused = error.status() == Some(401);
            let error = self.hide_secrets(error);
            if is_refused { error.with_context(context) } else { error }
        })?;
        if self.config().scope == Scope::Implied {
            return Ok(reply);
        }
        let unscoped = reply.header("x-subject-token");
        let unscoped: SecretString =
            unscoped.ok_or_else(|| reply.unreadable("has no token"))?.into();
        self.secrets.push(unscoped.clone());
        self.present(fixed_proofs(&Credentials::Token(unscoped)), None).await
    }

    async fn present(
        &mut self,
        mut identity: Proofs,
        receipt: Option<SecretString>,
    ) -> Result<Response, Error> {
        let mut call = self.call(Method::POST);
        if let Some(receipt) = receipt {
            call.put_token(RECEIPT, &receipt)?;
        }
        identity.insert("methods".to_owned(), identity.keys().cloned().collect());
        let mut auth = json!({"identity": identity});
        match &self.config().scope {
            // Keystone refuses an application credential that names any scope.
            _ if self.config().credentials.is_application() => {}
            Scope::Implied => {}
            Scope::Project(project) => auth["scope"] = json!({"project": named(project)}),
            Scope::Domain(scope) => auth["scope"] = json!({"domain": domain(scope)}),
            Scope::System => auth["scope"] = json!({"system": {"all": true}}),
            Scope::Trust(id) => auth["scope"] = json!({"OS-TRUST:trust": {"id": id}}),
        }
        call.put_json(&json!({"auth": auth}));
        self.send(call, &TOKENS).await
    }

    fn call(&self, method: Method) -> Call {
        let mut call = self.connection.call(Service::Identity, method);
        // A spare token does no harm.
        call.repeatable = true;
        call.optional = self.is_optional;
        call
    }

    async fn send(&mut self, call: Call, path: &[&str]) -> Result<Response, Error> {
        let mut url = Endpoint::new(Service::Identity, &self.config().auth_url, None).root;
        url.path_segments_mut()
            .map_err(|()| Error::new(ErrorKind::BadRequest, "`auth_url` can have no path"))?
            .extend(path);
        self.asked_at = Instant::now();
        self.connection.wire.send(call, &url, |_| Ok(())).await
    }

    fn unmet(&self, body: &Value) -> Error {
        let rules: Vec<_> = rules(body).map(|rule| quoted(rule).replace(", ", " with ")).collect();
        self.failure(format!("the user must sign in by {}", rules.join(", or by ")))
    }
}

/// It is boxed, as the validator signs in too.
fn validate(
    validator: &Session,
    token: &SecretString,
) -> BoxFuture<'static, Result<Response, Error>> {
    let request = validator.get(Service::Identity, TOKENS);
    let request = request.header("x-subject-token", token.expose_secret());
    Box::pin(async move { request.send().await })
}

/// The sets of methods that Keystone would accept.
fn rules(body: &Value) -> impl Iterator<Item = Vec<&str>> {
    body["required_auth_methods"].as_array().into_iter().flatten().map(texts)
}

/// The fewest factors that would meet one of the rules.
fn missing_factors(body: &Value) -> Option<Vec<Factor>> {
    let proven = texts(&body["receipt"]["methods"]);
    let missing = |rule: Vec<&str>| -> Option<Vec<Factor>> {
        rule.into_iter().filter(|method| !proven.contains(method)).map(Factor::of_method).collect()
    };
    let mut fewest = rules(body).filter_map(missing).min_by_key(Vec::len)?;
    fewest.sort();
    Some(fewest)
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// What the settings alone can prove, each time that it is needed.
fn fixed_proofs(credentials: &Credentials) -> Proofs {
    const APPLICATION: &str = "application_credential";
    let (method, proof) = match credentials.principal() {
        Credentials::Password { user, password } => {
            return factor_proofs(Factor::Password, user, password);
        }
        Credentials::Application { id, secret } => {
            (APPLICATION, json!({"id": id, "secret": secret.expose_secret()}))
        }
        Credentials::NamedApplication { user, name, secret } => {
            let secret = secret.expose_secret();
            (APPLICATION, json!({"name": name, "user": named(user), "secret": secret}))
        }
        Credentials::Token(token) => ("token", json!({"id": token.expose_secret()})),
        Credentials::Factors(_) | Credentials::Federated(_) => return Proofs::new(),
    };
    Proofs::from_iter([(method.to_owned(), proof)])
}

fn factor_proofs(factor: Factor, user: &Named, secret: &SecretString) -> Proofs {
    let mut user = named(user);
    user[factor.setting()] = secret.expose_secret().into();
    Proofs::from_iter([(factor.method().to_owned(), json!({"user": user}))])
}

fn named(named: &Named) -> Value {
    match named {
        Named::Id(id) => json!({"id": id}),
        Named::Name { name, domain: within } => json!({"name": name, "domain": domain(within)}),
    }
}

fn domain(domain: &Domain) -> Value {
    match domain {
        Domain::Id(id) => json!({"id": id}),
        Domain::Name(name) => json!({"name": name}),
    }
}
