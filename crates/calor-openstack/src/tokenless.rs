//! Requests that are made as a stranger would make them.

use http::Method;

use crate::catalog::parse_url;
use crate::{Error, ErrorKind, Service, Session};

impl Session {
    /// Whether the service lets a `HEAD` of this URL in with no token. What it names need not exist.
    /// No error shows the query.
    pub async fn admits(&self, service: Service, url: &str) -> Result<bool, Error> {
        let url =
            parse_url(url).ok_or_else(|| Error::new(ErrorKind::BadRequest, "it is no URL"))?;
        let call = self.connection.call(service, Method::HEAD);
        match self.connection.wire.send(call, &url, |_| Ok(())).await {
            Ok(_) => Ok(true),
            Err(error) => match error.kind() {
                ErrorKind::NotFound => Ok(true),
                ErrorKind::Unauthorized | ErrorKind::Forbidden => Ok(false),
                _ => Err(error),
            },
        }
    }
}
