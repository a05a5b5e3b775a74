//! Whom to log in as, and where.

use std::path::Path;

use calor_model::{Value, python};

use super::AttemptError;

/// Settings that would change where a connection leads, and that calor does not have.
const UNSUPPORTED: [&str; 2] = ["gateway", "ssh_config_path"];

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    /// The texts of the private keys to try.
    pub keys: Vec<String>,
    pub password: Option<String>,
}

impl Login {
    /// `fabric_env`, over the `host`, `user`, `key`, `password` and `port` of the node's host.
    /// A relative path to a key starts at `folder`. The file is read unless `kept` has its text.
    pub(crate) fn new(
        fabric_env: &Value,
        host: &Value,
        folder: &Path,
        kept: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, AttemptError> {
        if let Some(key) = UNSUPPORTED.iter().find(|key| python::truthy(&fabric_env[**key])) {
            return Err(AttemptError::lasting(format!(
                "calor cannot log in with the `{key}` of `fabric_env`"
            )));
        }
        let setting = |keys: &[&str]| {
            let layers = [&fabric_env["connect_kwargs"], fabric_env, host].into_iter();
            layers
                .flat_map(|layer| keys.iter().map(move |key| &layer[*key]))
                .find(|it| python::truthy(it))
                .cloned()
        };
        let text = |keys: &[&str]| setting(keys).map(|value| python::str(&value).into_owned());
        let missing = |what: &str, hint: &str| {
            AttemptError::Final(
                calor_core::Failure::new(format!("there is no {what} to log in with"))
                    .with_hint(hint.to_owned()),
            )
        };
        let address = text(&["host_string", "host"]).ok_or_else(|| {
            missing(
                "address",
                "put the node in a `Compute` that has an `ip`, or set `fabric_env.host`",
            )
        })?;
        let (user, address) = address
            .rsplit_once('@')
            .map_or((None, &*address), |(user, rest)| (Some(user.to_owned()), rest));
        let (name, port) = match address.rsplit_once(':') {
            Some((name, port)) if !name.contains(':') || name.ends_with(']') => {
                (name, Some(port.to_owned()))
            }
            _ => (address, text(&["port"])),
        };
        let port = port.map_or(Ok(22), |port| {
            port.parse().map_err(|_| AttemptError::lasting(format!("`{port}` is not a port")))
        })?;
        let given = setting(&["key_filename", "pkey", "key"]).unwrap_or_default();
        let given = given
            .as_list()
            .unwrap_or(std::slice::from_ref(&given))
            .iter()
            .filter_map(Value::as_str);
        let keys = given.map(|key| kept(key).map_or_else(|| key_text(key, folder), Ok));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        let password = text(&["password"]);
        if keys.is_empty() && password.is_none() {
            return Err(missing(
                "key or password",
                "set `key` in the host's `agent_config`, or `fabric_env.key_filename`",
            ));
        }
        let user = user.or(text(&["user"])).ok_or_else(|| {
            missing("user", "set `user` in the host's `agent_config`, or in `fabric_env`")
        })?;
        Ok(Self { host: name.trim_matches(['[', ']']).to_owned(), port, user, keys, password })
    }

    pub(crate) fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

fn key_text(key: &str, folder: &Path) -> Result<String, AttemptError> {
    if key.contains("PRIVATE KEY") {
        return Ok(key.to_owned());
    }
    let path = crate::local_path(folder, key);
    let bytes = crate::keys::read(&path).map_err(AttemptError::Final)?;
    let missing = || AttemptError::lasting(format!("there is no key file `{}`", path.display()));
    Ok(String::from_utf8_lossy(&bytes.ok_or_else(missing)?).into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_read_only_from_an_ordinary_file() {
        let folder = tempfile::tempdir().unwrap();
        let key = |path| super::key_text(path, folder.path());
        fs_err::write(folder.path().join("id"), "text").unwrap();
        assert_eq!(key("id").unwrap(), "text");
        assert!(key("lost").unwrap_err().message().starts_with("there is no key file"));
        assert_eq!(key("/dev/null").unwrap_err().message(), "`/dev/null` is not an ordinary file");
    }
}
