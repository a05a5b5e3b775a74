//! Reads `auth_type`, and the settings that each type takes.

use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use super::settings::{Problem, Reader};
use super::{Access, Challenge, Credentials, Factor, Factors, Federation, Grant, Provider};

const TOKEN: [&str; 2] = ["token", "auth_token"];
const SECRET: [&str; 1] = ["application_credential_secret"];

const SUPPORTED: &str = "`password`, `token`, `v3applicationcredential`, `v3totp`, \
    `v3multifactor`, `v3oidcaccesstoken`, `v3oidcpassword`, `v3oidcclientcredentials`, \
    `v3oidcdeviceauthz`, `v3oidcauthcode` and `v3oauth2clientcredential`";

impl Reader<'_> {
    pub(super) fn credentials(&self) -> Result<Credentials, Problem> {
        let stated = self.text(&["auth_type", "auth_plugin"])?;
        let kind = match &stated {
            Some(kind) => unversioned(kind),
            None if self.has(&["application_credential_id", "application_credential_name"]) => {
                "applicationcredential"
            }
            None if self.has(&TOKEN) && !self.has(&["password"]) => "token",
            None => "password",
        };
        match kind {
            "password" => match self.secret(&["password"])? {
                Some(password) if !self.has(&["passcode"]) => {
                    Ok(Credentials::Password { user: self.user()?, password })
                }
                _ => self.factors(vec![Factor::Password], None),
            },
            "token" => self.token(),
            "applicationcredential" => self.application(),
            // Keystone's OAuth clients are application credentials under another name.
            "oauth2clientcredential" => Ok(Credentials::Application {
                id: self.required(&["oauth2_client_id"])?,
                secret: self.required(&["oauth2_client_secret"])?.into(),
            }),
            "totp" => self.factors(vec![Factor::Passcode], None),
            "multifactor" => self.multifactor(),
            "oidcaccesstoken" => {
                self.federated(Access::Given(self.required(&["access_token"])?.into()))
            }
            "oidcclientcredentials" => self.granted(Grant::ClientCredentials),
            "oidcpassword" => self.granted(Grant::Password {
                username: self.required(&["username", "user_name"])?,
                password: self.askable(Factor::Password, true)?,
                passcode_field: self.text(&["idp_otp_key"])?,
                passcode: self.askable(Factor::Passcode, self.has(&["idp_otp_key"]))?,
            }),
            "oidcdeviceauthz" => self.granted(Grant::Device(self.challenge()?)),
            "oidcauthcode" => self.granted(Grant::Code {
                code: self.required(&["code", "authorization_code"])?.into(),
                redirect_uri: self.text(&["redirect_uri"])?,
            }),
            _ => Err(format!(
                "{} is `{}`; the supported ones are {SUPPORTED}",
                self.spelled("auth_type"),
                stated.as_deref().unwrap_or(kind)
            )),
        }
    }

    fn token(&self) -> Result<Credentials, Problem> {
        Ok(Credentials::Token(self.required(&TOKEN)?.into()))
    }

    fn application(&self) -> Result<Credentials, Problem> {
        let secret = || self.required(&SECRET).map(SecretString::from);
        match self.text(&["application_credential_name"])? {
            Some(name) if !self.has(&["application_credential_id"]) => {
                Ok(Credentials::NamedApplication { user: self.user()?, name, secret: secret()? })
            }
            _ => {
                let id = self.required(&["application_credential_id"])?;
                Ok(Credentials::Application { id, secret: secret()? })
            }
        }
    }

    fn multifactor(&self) -> Result<Credentials, Problem> {
        let methods = match self.cloud.settings.get("auth_methods") {
            Some(Value::Array(items)) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
            }
            _ => self.required(&["auth_methods"])?,
        };
        let (mut first, mut beside) = (Vec::new(), None);
        for method in methods.split(',').map(str::trim) {
            match unversioned(method) {
                "token" if beside.is_none() => beside = Some(self.token()?),
                "applicationcredential" if beside.is_none() => beside = Some(self.application()?),
                name => first.push(Factor::of_method(name).ok_or_else(|| {
                    format!(
                        "{} has `{method}`; it takes `v3password`, `v3totp`, and one of \
                         `v3applicationcredential` and `v3token`",
                        self.spelled("auth_methods")
                    )
                })?),
            }
        }
        // A passcode is asked for last, so that it is still fresh.
        first.sort();
        first.dedup();
        match beside {
            Some(alone) if first.is_empty() => Ok(alone),
            beside => self.factors(first, beside),
        }
    }

    fn factors(
        &self,
        first: Vec<Factor>,
        beside: Option<Credentials>,
    ) -> Result<Credentials, Problem> {
        let given = |factor| self.askable(factor, first.contains(&factor));
        let user = self.user()?;
        let (password, passcode) = (given(Factor::Password)?, given(Factor::Passcode)?);
        Ok(Credentials::Factors(Factors { user, first, password, passcode, beside }.into()))
    }

    /// It may be left out if there is someone to ask.
    fn askable(&self, factor: Factor, is_needed: bool) -> Result<Option<SecretString>, Problem> {
        match is_needed && !self.can_ask {
            true => Ok(Some(self.required(&[factor.setting()])?.into())),
            false => self.secret(&[factor.setting()]),
        }
    }

    fn federated(&self, access: Access) -> Result<Credentials, Problem> {
        let identity_provider = self.required(&["identity_provider"])?;
        let protocol = self.required(&["protocol"])?;
        Ok(Credentials::Federated(Federation { identity_provider, protocol, access }.into()))
    }

    fn granted(&self, grant: Grant) -> Result<Credentials, Problem> {
        let provider = Provider {
            discovery_endpoint: self.endpoint("discovery_endpoint")?,
            token_endpoint: self.endpoint("access_token_endpoint")?,
            device_endpoint: self.endpoint("device_authorization_endpoint")?,
            client_id: self.required(&["client_id"])?,
            client_secret: self.secret(&["client_secret"])?,
            scope: self.text(&["openid_scope", "scope"])?.unwrap_or("openid profile".to_owned()),
            uses_id_token: match self.text(&["access_token_type"])?.as_deref() {
                None | Some("access_token") => false,
                Some("id_token") => true,
                Some(other) => {
                    let key = self.spelled("access_token_type");
                    return Err(format!("{key} is `{other}`, not `access_token` or `id_token`"));
                }
            },
        };
        let device = matches!(grant, Grant::Device(_)).then_some("device_authorization_endpoint");
        for key in device.into_iter().chain(["access_token_endpoint"]) {
            if !self.has(&["discovery_endpoint", key]) {
                let [one, other] = ["discovery_endpoint", key].map(|key| self.spelled(key));
                return Err(format!("neither {one} nor {other} is set"));
            }
        }
        self.federated(Access::Granted(provider.into(), grant))
    }

    fn challenge(&self) -> Result<Option<Challenge>, Problem> {
        match self.text(&["code_challenge_method"])?.as_deref() {
            None => Ok(None),
            Some("plain") => Ok(Some(Challenge::Plain)),
            Some("S256") => Ok(Some(Challenge::Sha256)),
            Some(other) => {
                let key = self.spelled("code_challenge_method");
                Err(format!("{key} is `{other}`, not `S256` or `plain`"))
            }
        }
    }

    fn endpoint(&self, key: &str) -> Result<Option<Url>, Problem> {
        self.text(&[key])?.map(|text| self.url(key, &text)).transpose()
    }

    fn secret(&self, keys: &[&str]) -> Result<Option<SecretString>, Problem> {
        Ok(self.text(keys)?.map(SecretString::from))
    }

    fn has(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.cloud.settings.contains_key(*key))
    }
}

fn unversioned(kind: &str) -> &str {
    kind.strip_prefix("v3").unwrap_or(kind)
}
