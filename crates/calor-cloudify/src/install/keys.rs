//! RSA keys, and the files that keep keys on this machine.

use calor_model::{Expr, Value, python};

use super::{Layout, Task, resource};
use crate::functions::{attribute, literal, map, overlay};

impl<'a> Layout<'a> {
    /// A step that keeps a key in a file on this machine.
    pub(super) fn key_file(&mut self, instance: usize, name: &str, path: Value, content: Expr) {
        let properties = map([("path", literal(path)), ("content", content)]);
        self.push(instance, &[name], &self.node(instance).span, |_, _| {
            resource("Calor::KeyFile", properties)
        });
    }

    pub(super) fn rsa_key(&mut self, task: Task<'a>) {
        let (instance, span) = (task.instance, &self.node(task.instance).span);
        let config = overlay([
            self.property(instance, "resource_config"),
            self.input(task, "resource_config"),
        ]);
        let is_stored = python::truthy(&self.property(instance, "use_secret_store"));
        let exports_private =
            self.input(task, "store_private_key_material").as_bool() == Some(true);
        let exports_public = self.input(task, "store_public_key_material").as_bool() != Some(false);
        let objection = if config["algorithm"].as_str().is_some_and(|it| it != "RSA") {
            Some(("is not an RSA key", "remove its `algorithm`"))
        } else if config["openssh_format"].as_bool() == Some(false) {
            Some(("is not in OpenSSH's format", "set `openssh_format: true`"))
        } else if !(is_stored || exports_private || python::truthy(&config["private_key_path"])) {
            Some(("has nowhere to keep its private key", "give it a `private_key_path`"))
        } else {
            None
        };
        if let Some((predicate, hint)) = objection.filter(|_| !config.is_unknown()) {
            self.lowering.report.error(
                span,
                format!("`{}` {predicate}", self.node(instance).name),
                hint,
            );
        }

        let names = config["key_name"]
            .as_str()
            .filter(|_| is_stored)
            .map(|it| [format!("{it}_private"), format!("{it}_public")]);
        let secrets = &self.lowering.files.source.secrets;
        let given = |name: &String| secrets.get(name.as_str()).map(|it| it.value.clone());
        let existing = names.iter().flatten().filter_map(given).collect::<Vec<_>>();
        let may_reuse = python::truthy(&self.property(instance, "use_secrets_if_exist"));
        let (step, [private, public]) = match &existing[..] {
            [private, public] if may_reuse => {
                self.push_marker(instance);
                (
                    self.graph.steps.len() - 1,
                    [literal(private.clone().into_secret()), literal(public.clone())],
                )
            }
            _ => {
                if !existing.is_empty() {
                    let hint = "give both of its secrets and set `use_secrets_if_exist: true`, or give neither";
                    self.lowering.report.error(
                        span,
                        "a secret that this key would store is given already",
                        hint,
                    );
                }
                let properties = map([("bits", literal(config["bits"].clone()))]);
                let (step, name) =
                    self.push(instance, &[], span, |_, _| resource("Calor::RSAKey", properties));
                (step, [attribute(&name, &["private_key"]), attribute(&name, &["public_key"])])
            }
        };
        for (name, value) in names.into_iter().flatten().zip([&private, &public]) {
            self.graph.secrets.insert(name, (step, value.clone()));
        }
        let mut provided = Vec::new();
        provided.extend(exports_private.then(|| ("private_key_export", private.clone())));
        provided.extend(exports_public.then(|| ("public_key_export", public.clone())));
        for (key, name, content) in [
            ("private_key_path", "private_key_file", private),
            ("public_key_path", "public_key_file", public),
        ] {
            // The default is the user's own key, which a node that asks for no file must not touch.
            let is_wanted = python::truthy(&config["private_key_path"])
                || config[key].as_str() != Some("~/.ssh/id_rsa.pub");
            if python::truthy(&config[key]) && is_wanted {
                self.key_file(instance, name, config[key].clone(), content);
                provided.push((key, literal(config[key].clone())));
            }
        }
        self.provide(instance, self.graph.steps.len() - 1, provided);
    }
}
