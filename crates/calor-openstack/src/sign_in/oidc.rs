//! Gets a token from an OpenID Connect provider. It is for Keystone's web server to check it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderValue, header};
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, DeviceAuthorizationUrl,
    EndpointNotSet, EndpointSet, ErrorResponseType, ExtraTokenFields, HttpRequest, HttpResponse,
    PkceCodeChallenge, RefreshToken, RequestTokenError, ResourceOwnerPassword,
    ResourceOwnerUsername, Scope, StandardDeviceAuthorizationResponse, StandardErrorResponse,
    StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use url::Url;

use super::{Answers, Attempt};
use crate::catalog::parse_url;
use crate::session::Connection;
use crate::wire::JSON;
use crate::{Access, Challenge, Error, ErrorKind, Factor, Grant, Provider, TransportError};

/// Before each further try at a provider that has surely not acted.
const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];
const REDIRECTS: usize = 5;

type Tokens = StandardTokenResponse<IdToken, BasicTokenType>;
type Client<HasTokenUrl = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasTokenUrl,
>;

#[derive(Clone, Debug, Deserialize, Serialize)]
struct IdToken {
    id_token: Option<oauth2::AccessToken>,
}

impl ExtraTokenFields for IdToken {}

#[derive(Default, Deserialize)]
struct Discovered {
    token_endpoint: Option<String>,
    device_authorization_endpoint: Option<String>,
}

/// Carries requests to the provider, with the cloud's TLS settings.
struct Line<'a> {
    connection: &'a Connection,
    provider: &'a Provider,
}

impl Attempt<'_> {
    pub(super) async fn provider_token(&mut self, access: &Access) -> Result<SecretString, Error> {
        let (provider, grant) = match access {
            Access::Given(token) => return Ok(token.clone()),
            Access::Granted(provider, grant) => (&**provider, grant),
        };
        let line = Line { connection: self.connection, provider };
        let (token_url, device_url) = line.endpoints(grant).await.map_err(|e| self.blame(e))?;
        let mut client = Client::<EndpointNotSet>::new(ClientId::new(provider.client_id.clone()))
            .set_token_uri(TokenUrl::from_url(token_url));
        if let Some(secret) = &provider.client_secret {
            client = client.set_client_secret(ClientSecret::new(secret.expose_secret().to_owned()));
        }
        let tokens = match self.refresh(&line, &client).await? {
            Some(tokens) => tokens,
            None => self.request(&line, &client, grant, device_url).await?,
        };
        self.keep_password();
        self.memory.is_code_spent |= self.uses_code;
        if let Some(token) = tokens.refresh_token() {
            self.memory.refresh_token = Some(token.secret().as_str().into());
        }
        let token = provider
            .token_for_keystone(&tokens)
            .ok_or_else(|| self.failure("the identity provider gave no `id_token`".to_owned()))?;
        self.secrets.push(token.clone());
        Ok(token)
    }

    /// None if there is no refresh token that still works.
    async fn refresh(&mut self, line: &Line<'_>, client: &Client) -> Result<Option<Tokens>, Error> {
        let Some(token) = &self.memory.refresh_token else { return Ok(None) };
        let token = RefreshToken::new(token.expose_secret().to_owned());
        match client.exchange_refresh_token(&token).request_async(line).await.map_err(in_words) {
            Ok(tokens) if line.provider.token_for_keystone(&tokens).is_some() => Ok(Some(tokens)),
            Err(error) if error.kind() == ErrorKind::Unreachable => Err(self.blame(error)),
            _ => {
                self.memory.refresh_token = None;
                Ok(None)
            }
        }
    }

    async fn request(
        &mut self,
        line: &Line<'_>,
        client: &Client,
        grant: &Grant,
        device_url: Option<Url>,
    ) -> Result<Tokens, Error> {
        let scope = Scope::new(line.provider.scope.clone());
        let outcome = match grant {
            Grant::ClientCredentials => {
                client.exchange_client_credentials().add_scope(scope).request_async(line).await
            }
            Grant::Password { username, password, passcode_field, passcode } => {
                let password = self.obtain(Factor::Password, password.as_ref(), username).await?;
                let password = ResourceOwnerPassword::new(password.expose_secret().to_owned());
                let owner = ResourceOwnerUsername::new(username.clone());
                let mut request = client.exchange_password(&owner, &password).add_scope(scope);
                if let Some(field) = passcode_field {
                    let code = self.obtain(Factor::Passcode, passcode.as_ref(), username).await?;
                    request = request.add_extra_param(field, code.expose_secret().to_owned());
                }
                request.request_async(line).await
            }
            Grant::Code { .. } if self.memory.is_code_spent => {
                return Err(self.run_out("an authorization code works once"));
            }
            Grant::Code { code, redirect_uri } => {
                self.uses_code = true;
                let code = AuthorizationCode::new(code.expose_secret().to_owned());
                let mut request = client.exchange_code(code);
                if let Some(uri) = redirect_uri {
                    request = request.add_extra_param("redirect_uri", uri);
                }
                request.request_async(line).await
            }
            Grant::Device(_) if self.config().person.is_none() => {
                return Err(self.failure("there is no one to approve the sign-in".to_owned()));
            }
            Grant::Device(challenge) => {
                let outcome = self.await_approval(line, client, *challenge, device_url).await;
                return outcome.map_err(|error| self.blame(error));
            }
        };
        outcome.map_err(|error| self.blame(in_words(error)))
    }

    async fn await_approval(
        &mut self,
        line: &Line<'_>,
        client: &Client,
        challenge: Option<Challenge>,
        device_url: Option<Url>,
    ) -> Result<Tokens, Error> {
        let url = device_url.ok_or_else(|| unnamed("device_authorization_endpoint"))?;
        let client =
            client.clone().set_device_authorization_url(DeviceAuthorizationUrl::from_url(url));
        let pkce = challenge.map(|challenge| match challenge {
            Challenge::Plain => PkceCodeChallenge::new_random_plain(),
            Challenge::Sha256 => PkceCodeChallenge::new_random_sha256(),
        });
        let scope = Scope::new(line.provider.scope.clone());
        let mut request = client.exchange_device_code().add_scope(scope);
        // Entra wants the client's id in the form even when the header has it.
        let client_id = line.provider.client_secret.as_ref().map(|_| &line.provider.client_id);
        if let Some(id) = client_id {
            request = request.add_extra_param("client_id", id);
        }
        if let Some((challenge, _)) = &pkce {
            request = (request.add_extra_param("code_challenge", challenge.as_str()))
                .add_extra_param("code_challenge_method", challenge.method().as_str());
        }
        let offer: StandardDeviceAuthorizationResponse =
            request.request_async(line).await.map_err(in_words)?;
        self.secrets.push(offer.device_code().secret().as_str().into());

        let (cloud, code) = (&self.config().name, offer.user_code().secret());
        self.tell(&match offer.verification_uri_complete().map(|url| url.secret()) {
            Some(url) => {
                format!("To sign in to cloud `{cloud}`, open {url} and confirm the code {code}")
            }
            None => {
                let url = offer.verification_uri().as_str();
                format!("To sign in to cloud `{cloud}`, open {url} and enter the code {code}")
            }
        });
        let mut request = client.exchange_device_access_token(&offer);
        if let Some(id) = client_id {
            request = request.add_extra_param("client_id", id);
        }
        if let Some((_, verifier)) = &pkce {
            request = request.add_extra_param("code_verifier", verifier.secret());
        }
        let approval = async {
            sleep(offer.interval()).await;
            request.request_async(line, sleep, None).await.map_err(in_words)
        };
        let late = || Error::new(ErrorKind::Unauthorized, "the sign-in was not approved in time");
        let outcome = timeout(offer.expires_in(), approval).await.unwrap_or_else(|_| Err(late()));
        self.uses_code = true;
        if outcome.is_err() {
            self.answers = Answers::Withheld;
        }
        outcome
    }

    fn blame(&self, error: Error) -> Error {
        let context = format!("cannot sign in at the identity provider of {}", self.config());
        self.hide_secrets(error).with_context(context)
    }
}

impl Provider {
    fn token_for_keystone(&self, tokens: &Tokens) -> Option<SecretString> {
        let token = match self.uses_id_token {
            true => tokens.extra_fields().id_token.as_ref()?,
            false => tokens.access_token(),
        };
        Some(token.secret().as_str().into())
    }
}

impl Line<'_> {
    /// For tokens, and for devices.
    async fn endpoints(&self, grant: &Grant) -> Result<(Url, Option<Url>), Error> {
        let Provider { discovery_endpoint, token_endpoint, device_endpoint, .. } = self.provider;
        let is_complete = token_endpoint.is_some()
            && (device_endpoint.is_some() || !matches!(grant, Grant::Device(_)));
        let found = match discovery_endpoint {
            Some(url) if !is_complete => self.discover(url.clone()).await?,
            _ => Discovered::default(),
        };
        let choose = |given: &Option<Url>, found: Option<String>| {
            given.clone().or_else(|| parse_url(&found?))
        };
        let token = choose(token_endpoint, found.token_endpoint);
        let device = choose(device_endpoint, found.device_authorization_endpoint);
        Ok((token.ok_or_else(|| unnamed("token_endpoint"))?, device))
    }

    async fn discover(&self, mut url: Url) -> Result<Discovered, Error> {
        let mut redirects = 0;
        loop {
            let request = http::Request::get(url.as_str()).header(header::ACCEPT, JSON);
            let request = request.body(Vec::new()).map_err(|error| outage(error.to_string()))?;
            let reply = self.send(request).await?;
            // Whoever wrote the document is sent the password, so it may not come by a weaker way.
            let target = (reply.headers().get(header::LOCATION))
                .and_then(|location| url.join(location.to_str().ok()?).ok())
                .filter(|target| target.scheme() == "https" || target.scheme() == url.scheme());
            match target {
                Some(target) if redirects < REDIRECTS => (url, redirects) = (target, redirects + 1),
                _ => {
                    let status = reply.status();
                    let found = serde_json::from_slice(reply.body()).ok();
                    return found.filter(|_| status.is_success()).ok_or_else(|| {
                        let status = status.as_u16();
                        outage(format!("`discovery_endpoint` gives no document (HTTP {status})"))
                    });
                }
            }
        }
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let Connection { config, wire, .. } = self.connection;
        let (request, mut pauses) = (request.map(bytes::Bytes::from), PAUSES.into_iter());
        let place = request.uri().host().unwrap_or_default();
        loop {
            let sent = timeout(config.timeout, wire.transport().send(request.clone())).await;
            let (cause, is_unsent) = match sent {
                Ok(Ok(reply)) if !reply.status().is_server_error() && reply.status() != 429 => {
                    return Ok(reply.map(Vec::from));
                }
                Ok(Ok(reply)) => {
                    let status = reply.status().as_u16();
                    (format!("HTTP {status}"), matches!(status, 429 | 503))
                }
                Ok(Err(TransportError::NotSent(cause))) => (cause, true),
                Ok(Err(TransportError::Unknown(cause))) => (cause, false),
                Err(_) => (format!("timed out after {:?}", config.timeout), false),
            };
            match pauses.next().filter(|_| is_unsent) {
                Some(pause) => sleep(pause).await,
                None => return Err(outage(format!("`{place}` does not answer: {cause}"))),
            }
        }
    }
}

impl<'c> AsyncHttpClient<'c> for Line<'_> {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse, Error>>;

    /// The client's secret goes unescaped, as keystoneauth sends it, so the same settings work in both.
    fn call(&'c self, mut request: HttpRequest) -> Self::Future {
        let Provider { client_id, client_secret, .. } = self.provider;
        let basic = client_secret.as_ref().and_then(|secret| {
            let pair = BASE64_STANDARD.encode(format!("{client_id}:{}", secret.expose_secret()));
            HeaderValue::try_from(format!("Basic {pair}")).ok()
        });
        if let Some(mut basic) = basic {
            basic.set_sensitive(true);
            request.headers_mut().insert(header::AUTHORIZATION, basic);
        }
        async move {
            let reply = self.send(request).await?;
            // Some providers refuse with a bare status, which the library would not report.
            let body =
                serde_json::from_slice::<serde_json::Value>(reply.body()).unwrap_or_default();
            let status = reply.status();
            match status.is_success() || body["error"].is_string() {
                true => Ok(reply),
                false => Err(Error::new(
                    ErrorKind::Unauthorized,
                    format!("the provider answers {status}"),
                )),
            }
        }
        .boxed()
    }
}

/// A reply that cannot be read is not quoted, as it may hold a token.
fn in_words<T>(error: RequestTokenError<Error, StandardErrorResponse<T>>) -> Error
where
    T: ErrorResponseType + std::fmt::Display + 'static,
{
    match error {
        RequestTokenError::Request(error) => error,
        RequestTokenError::ServerResponse(refusal) => {
            let code = refusal.error();
            let message = match refusal.error_description() {
                Some(description) => format!("{description} (`{code}`)"),
                None => format!("the provider answers `{code}`"),
            };
            Error::new(ErrorKind::Unauthorized, message)
        }
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
            outage("its reply is not one that OAuth has".to_owned())
        }
    }
}

fn unnamed(endpoint: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("its discovery document has no `{endpoint}`"))
}

fn outage(message: String) -> Error {
    Error::new(ErrorKind::Unreachable, message)
}
