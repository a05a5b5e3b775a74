//! The ways in which a user can prove who they are.

use secrecy::SecretString;
use url::Url;

use super::Named;

#[derive(Clone, Debug)]
pub enum Credentials {
    Password {
        user: Named,
        password: SecretString,
    },
    /// An application credential, which brings its own scope.
    Application {
        id: String,
        secret: SecretString,
    },
    NamedApplication {
        user: Named,
        name: String,
        secret: SecretString,
    },
    /// With [`Scope::Implied`](super::Scope::Implied) the token is used as it is. Otherwise it is
    /// traded for one of that scope, which expires at the same time.
    Token(SecretString),
    Factors(Box<Factors>),
    Federated(Box<Federation>),
}

/// Several proofs at once, or one that must be asked for.
#[derive(Clone, Debug)]
pub struct Factors {
    pub user: Named,
    /// Those that are sent at once. Keystone may then ask for the other.
    pub first: Vec<Factor>,
    pub password: Option<SecretString>,
    pub passcode: Option<SecretString>,
    /// An application credential or a token that goes with them.
    pub beside: Option<Credentials>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Factor {
    Password,
    /// From an authenticator, by TOTP.
    Passcode,
}

/// OpenID Connect: Keystone takes the word of an identity provider.
#[derive(Clone, Debug)]
pub struct Federation {
    /// Keystone's names for the provider and for the way to it.
    pub identity_provider: String,
    pub protocol: String,
    pub access: Access,
}

/// Where the provider's token comes from.
#[derive(Clone, Debug)]
pub enum Access {
    Given(SecretString),
    Granted(Box<Provider>, Grant),
}

/// An identity provider, and what calor is called there.
#[derive(Clone, Debug)]
pub struct Provider {
    /// It names the endpoints that are not given.
    pub discovery_endpoint: Option<Url>,
    pub token_endpoint: Option<Url>,
    pub device_endpoint: Option<Url>,
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    pub scope: String,
    /// Whether Keystone is shown the ID token in place of the access token.
    pub uses_id_token: bool,
}

#[derive(Clone, Debug)]
pub enum Grant {
    ClientCredentials,
    Password {
        username: String,
        password: Option<SecretString>,
        /// The field in which the provider wants a one-time code.
        passcode_field: Option<String>,
        passcode: Option<SecretString>,
    },
    /// The user approves in a browser, on any machine.
    Device(Option<Challenge>),
    Code {
        code: SecretString,
        redirect_uri: Option<String>,
    },
}

/// A method of PKCE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Challenge {
    Plain,
    Sha256,
}

impl Credentials {
    /// The application credential or token among several factors, or else these credentials.
    pub fn principal(&self) -> &Self {
        match self {
            Self::Factors(factors) => factors.beside.as_ref().unwrap_or(self),
            _ => self,
        }
    }

    /// Whether each sign-in takes something from a person, such as a fresh passcode.
    pub fn needs_person(&self) -> bool {
        match self {
            Self::Factors(factors) => {
                factors.first.contains(&Factor::Passcode)
                    || (factors.first.contains(&Factor::Password) && factors.password.is_none())
            }
            Self::Federated(federation) => match &federation.access {
                Access::Given(_) | Access::Granted(_, Grant::ClientCredentials) => false,
                Access::Granted(_, Grant::Password { password, passcode_field, .. }) => {
                    password.is_none() || passcode_field.is_some()
                }
                Access::Granted(_, Grant::Device(_) | Grant::Code { .. }) => true,
            },
            _ => false,
        }
    }

    pub fn is_application(&self) -> bool {
        matches!(self.principal(), Self::Application { .. } | Self::NamedApplication { .. })
    }

    pub(crate) fn secrets(&self) -> Vec<&SecretString> {
        match self {
            Self::Password { password: secret, .. }
            | Self::Application { secret, .. }
            | Self::NamedApplication { secret, .. }
            | Self::Token(secret) => vec![secret],
            Self::Factors(factors) => (factors.beside.iter().flat_map(Self::secrets))
                .chain(&factors.password)
                .chain(&factors.passcode)
                .collect(),
            Self::Federated(federation) => match &federation.access {
                Access::Given(token) => vec![token],
                Access::Granted(provider, grant) => {
                    grant.secrets().into_iter().chain(&provider.client_secret).collect()
                }
            },
        }
    }
}

impl Factor {
    /// Keystone's name for it.
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::Passcode => "totp",
        }
    }

    pub(crate) fn of_method(method: &str) -> Option<Self> {
        [Self::Password, Self::Passcode].into_iter().find(|factor| factor.method() == method)
    }

    /// Its name in `clouds.yaml`, and in a request.
    pub(crate) fn setting(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::Passcode => "passcode",
        }
    }
}

impl Grant {
    fn secrets(&self) -> Vec<&SecretString> {
        match self {
            Self::ClientCredentials | Self::Device(_) => Vec::new(),
            Self::Password { password, passcode, .. } => password.iter().chain(passcode).collect(),
            Self::Code { code, .. } => vec![code],
        }
    }
}
