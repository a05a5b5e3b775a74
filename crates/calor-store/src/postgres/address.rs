//! Reads a `postgres://` URL. No error quotes it, as it may hold a password.

use std::path::Path;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::Cause;

const MODE: [&str; 2] = ["sslmode", "ssl-mode"];
const ROOTS: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const OWN_FILES: [&str; 4] = ["sslcert", "ssl-cert", "sslkey", "ssl-key"];

const FORM: &str =
    "it is not like `postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full`";
const MODES: &str =
    "`sslmode` must be `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";

pub(super) fn parse(url: &str) -> Result<PgConnectOptions, Cause> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme));
    let rest = rest.ok_or("it must begin with `postgres://`")?;
    // Part of the password would be taken for the name of a host or a database, and be shown.
    if rest.split_once(['/', '?', '#']).is_some_and(|(_, after)| after.contains('@')) {
        return Err("a `/`, `?`, `#` or `@` in one of its parts must be percent-encoded".into());
    }
    let url = Url::parse(url).map_err(|_| FORM)?;
    url.query_pairs().try_for_each(|(key, value)| check_tls_setting(&key, &value))?;
    let mut options = PgConnectOptions::from_url(&url).map_err(|_| FORM)?;
    // As in libpq, whoever names a CA means it to be used.
    let has_roots = url.query_pairs().any(|(key, _)| ROOTS.contains(&&*key));
    if has_roots && matches!(options.get_ssl_mode(), PgSslMode::Require) {
        options = options.ssl_mode(PgSslMode::VerifyCa);
    }
    let name = options.get_application_name().unwrap_or("calor").to_owned();
    Ok(options.application_name(&name).disable_statement_logging())
}

/// For messages.
pub(super) fn describe(options: &PgConnectOptions) -> String {
    let database = options.get_database().unwrap_or(options.get_username());
    match options.get_socket() {
        Some(folder) => format!("database `{database}` at `{}`", folder.display()),
        None => format!("database `{database}` at `{}:{}`", options.get_host(), options.get_port()),
    }
}

/// The driver passes over a key that it does not know, which here would leave the server unchecked.
fn check_tls_setting(key: &str, value: &str) -> Result<(), String> {
    if MODE.contains(&key) {
        value.parse::<PgSslMode>().map(drop).map_err(|_| MODES.to_owned())
    } else if ROOTS.contains(&key) || OWN_FILES.contains(&key) {
        let is_there = Path::new(value).exists();
        is_there.then_some(()).ok_or_else(|| format!("there is no file `{value}` for `{key}`"))
    } else if ["ssl", "tls"].iter().any(|start| key.to_lowercase().starts_with(start)) {
        Err(format!("`{key}` is none of `sslmode`, `sslrootcert`, `sslcert` and `sslkey`"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naming_a_ca_makes_require_check_the_certificate() {
        let mode = |query: &str| {
            let options = parse(&format!("postgres://db.example/calor?{query}"));
            options.map(|options| format!("{:?}", options.get_ssl_mode())).ok()
        };
        assert_eq!(mode("sslmode=require").as_deref(), Some("Require"));
        assert_eq!(mode("sslmode=require&sslrootcert=Cargo.toml").as_deref(), Some("VerifyCa"));
    }
}
