use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use russh::client::{self, Config, Handle};
use russh::keys::{HashAlg, PrivateKeyWithHashAlg, PublicKeyOrCertificate, decode_secret_key};
use tokio::net::TcpStream;

use super::{AttemptError, HostKeys, Login};
use crate::Dialer;

const LOGGING_IN: Duration = Duration::from_secs(30);
const KEEPALIVE: Duration = Duration::from_secs(20);

pub(crate) type Connection = Handle<Client>;

pub(crate) struct Client {
    address: String,
    host_keys: HostKeys,
}

impl From<russh::Error> for AttemptError {
    fn from(error: russh::Error) -> Self {
        Self::passing(error)
    }
}

impl client::Handler for Client {
    type Error = AttemptError;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, AttemptError> {
        let fingerprint = key.public_key().fingerprint(HashAlg::Sha256);
        self.host_keys.admit(&self.address, &fingerprint.to_string()).map(|()| true)
    }
}

/// A refusal may pass too, as a new guest takes a while to learn its keys.
pub(super) async fn connect(
    login: &Login,
    host_keys: &HostKeys,
    dialer: Option<&Dialer>,
) -> Result<Connection, AttemptError> {
    let connected = tokio::time::timeout(LOGGING_IN, log_in(login, host_keys, dialer)).await;
    connected.unwrap_or_else(|_| Err(AttemptError::passing("it does not answer"))).map_err(
        |attempt_error| match attempt_error {
            AttemptError::Passing(why, _) => AttemptError::passing(format!(
                "could not log in to {}@{}: {why}",
                login.user,
                login.address()
            )),
            lasting => lasting,
        },
    )
}

async fn dial(
    Dialer(dial): Dialer,
    login: &Login,
    servers: Vec<String>,
) -> Result<TcpStream, AttemptError> {
    let host: IpAddr = login.host.parse().map_err(|_| {
        AttemptError::lasting(format!(
            "`{}` is no address, and guests here have no names",
            login.host
        ))
    })?;
    let address = (host, login.port).into();
    let dialled = tokio::task::spawn_blocking(move || {
        let stream = dial(address, &servers)?;
        stream.set_nodelay(true).and(stream.set_nonblocking(true)).and(TcpStream::from_std(stream))
    });
    dialled.await.map_err(AttemptError::passing)?.map_err(AttemptError::passing)
}

async fn log_in(
    login: &Login,
    host_keys: &HostKeys,
    dialer: Option<&Dialer>,
) -> Result<Connection, AttemptError> {
    let decode = |text: &String| {
        decode_secret_key(text, None)
            .or_else(|_| decode_secret_key(text, login.password.as_deref()))
    };
    let keys: Result<Vec<_>, _> = login.keys.iter().map(decode).collect();
    let keys = keys.map_err(|error| {
        AttemptError::lasting(format!("the private key cannot be read: {error}"))
    })?;
    let config = Config { keepalive_interval: Some(KEEPALIVE), nodelay: true, ..Config::default() };
    let client = Client { address: login.address(), host_keys: host_keys.clone() };
    let mut connection = match dialer {
        Some(dialer) => {
            let stream = dial(dialer.clone(), login, host_keys.machines.clone()).await?;
            client::connect_stream(Arc::new(config), stream, client).await?
        }
        None => {
            client::connect(Arc::new(config), (login.host.as_str(), login.port), client).await?
        }
    };
    for key in keys {
        let hash = connection.best_supported_rsa_hash().await?.flatten();
        let key = PrivateKeyWithHashAlg::new(Arc::new(key), hash);
        if connection.authenticate_publickey(&login.user, key).await?.success() {
            return Ok(connection);
        }
    }
    match &login.password {
        Some(password)
            if connection.authenticate_password(&login.user, password).await?.success() =>
        {
            Ok(connection)
        }
        _ => Err(AttemptError::passing("it refuses the key or password")),
    }
}
