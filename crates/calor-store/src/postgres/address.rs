//! Reads a `postgres://` URL. No error quotes it, as it may hold a password.

use std::path::Path;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::Cause;

const MODE: [&str; 2] = ["sslmode", "ssl-mode"];
const ROOTS: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const OWN_FILES: [&str; 4] = ["sslcert", "ssl-cert", "sslkey", "ssl-key"];

const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

const FORM: &str =
    "it is not like `postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full`";
const MODES: &str =
    "`sslmode` must be `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";

/// One for each host, in the URL's order.
pub(super) fn parse(url: &str) -> Result<Vec<PgConnectOptions>, Cause> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme));
    let rest = rest.ok_or("it must begin with `postgres://`")?;
    let (authority, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // Part of the password would be taken for the name of a host or a database, and be shown.
    if after.contains('@') {
        return Err("a `/`, `?`, `#` or `@` in one of its parts must be percent-encoded".into());
    }
    let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let urls = hosts.split(',').map(|host| Url::parse(&format!("postgres://{user}{host}{after}")));
    let urls: Vec<Url> = urls.collect::<Result<_, _>>().map_err(|_| FORM)?;

    // As in libpq, the query's lists replace those before it, and one port serves for all hosts.
    let list = |key: &str| -> Vec<String> {
        let last = urls[0].query_pairs().filter(|(other, _)| other == key).last();
        last.map_or(Vec::new(), |(_, items)| items.split(',').map(str::to_owned).collect())
    };
    let lists = LISTS.map(|key| (key, list(key)));
    let count = lists.iter().map(|(_, items)| items.len()).fold(urls.len(), usize::max);
    if lists.iter().map(|(_, it)| it.len()).chain([urls.len()]).any(|it| it > 1 && it != count) {
        return Err("its lists of hosts and ports differ in length".into());
    }
    let nth = |index: usize| {
        let whole = urls.get(index).unwrap_or(&urls[0]);
        let mut url = whole.clone();
        let others = whole.query_pairs().filter(|(key, _)| !LISTS.contains(&&**key));
        let own = lists.iter().filter_map(|(key, items)| {
            items.get(index).or(items.first()).filter(|it| !it.is_empty()).map(|it| (key, it))
        });
        url.query_pairs_mut().clear().extend_pairs(others).extend_pairs(own);
        one_host(&url)
    };
    (0..count).map(nth).collect()
}

fn one_host(url: &Url) -> Result<PgConnectOptions, Cause> {
    url.query_pairs().try_for_each(|(key, value)| check_setting(&key, &value))?;
    let mut options = PgConnectOptions::from_url(url).map_err(|_| FORM)?;
    // As in libpq, whoever names a CA means it to be used.
    let has_roots = url.query_pairs().any(|(key, _)| ROOTS.contains(&&*key));
    if has_roots && matches!(options.get_ssl_mode(), PgSslMode::Require) {
        options = options.ssl_mode(PgSslMode::VerifyCa);
    }
    let name = options.get_application_name().unwrap_or("calor").to_owned();
    // PgBouncer refuses a client that sets this. No float is stored.
    Ok(options.extra_float_digits(None).application_name(&name).disable_statement_logging())
}

/// For messages.
pub(super) fn describe(hosts: &[PgConnectOptions]) -> String {
    let database = hosts.first().map(|it| it.get_database().unwrap_or(it.get_username()));
    let hosts: Vec<_> = hosts.iter().map(host).collect();
    format!("database `{}` at `{}`", database.unwrap_or_default(), hosts.join(","))
}

pub(super) fn host(options: &PgConnectOptions) -> String {
    match options.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    }
}

/// The driver passes over a key that it does not know, which here would leave the server unchecked.
fn check_setting(key: &str, value: &str) -> Result<(), String> {
    if MODE.contains(&key) {
        value.parse::<PgSslMode>().map(drop).map_err(|_| MODES.to_owned())
    } else if ROOTS.contains(&key) || OWN_FILES.contains(&key) {
        let is_there = Path::new(value).exists();
        is_there.then_some(()).ok_or_else(|| format!("there is no file `{value}` for `{key}`"))
    } else if key == "target_session_attrs" && !["any", "read-write", "primary"].contains(&value) {
        Err(format!("calor writes, so `{key}` must be `read-write`, `primary` or `any`"))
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
    fn hosts_are_listed_as_for_libpq() {
        let hosts = |rest: &str| match parse(&format!("postgres://u:a,b%40@{rest}")) {
            Ok(hosts) => describe(&hosts),
            Err(error) => error.to_string(),
        };
        for (rest, expected) in [
            ("a:1,b:2/d?target_session_attrs=read-write", "database `d` at `a:1,b:2`"),
            ("[::1]:1,%2Frun:2/d", "database `d` at `[::1]:1,/run`"),
            ("x/d?host=a,b&port=1,2", "database `d` at `a:1,b:2`"),
            ("a,b/d?port=7", "database `d` at `a:7,b:7`"),
            ("a,b/d?port=1,2,3", "its lists of hosts and ports differ in length"),
            ("a,b:port/d", FORM),
        ] {
            assert_eq!(hosts(rest), expected);
        }
        assert!(hosts("a,b/d?target_session_attrs=standby").starts_with("calor writes"));
    }

    #[test]
    fn naming_a_ca_makes_require_check_the_certificate() {
        let mode = |query: &str| {
            let options = parse(&format!("postgres://db.example/calor?{query}"));
            options.map(|options| format!("{:?}", options[0].get_ssl_mode())).ok()
        };
        assert_eq!(mode("sslmode=require").as_deref(), Some("Require"));
        assert_eq!(mode("sslmode=require&sslrootcert=Cargo.toml").as_deref(), Some("VerifyCa"));
    }
}
