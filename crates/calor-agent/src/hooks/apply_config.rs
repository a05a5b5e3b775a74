//! Gives data to `os-apply-config`, which merges it and renders the image's templates.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::process;
use crate::deployment::Deployment;
use crate::report::Report;
use crate::root::{Root, optional, write};

const FOLDER: &str = "/var/lib/calor-agent/apply-config";
const TEMPLATES: &str = "/usr/libexec/os-apply-config/templates";

/// Where `os-apply-config --key`, run by a script, finds the list of files.
const FILE_LIST: &str = "/var/lib/os-collect-config/os_config_files.json";

/// A list of the server's own metadata and each data deployment's body. The later wins.
pub(super) struct Data(Vec<Value>);

impl Data {
    pub(super) fn new(metadata: &Value, deployments: &[Deployment]) -> Self {
        // The image's templates would set the stock agent to work with these two.
        let own = metadata.as_object().into_iter().flatten();
        let own =
            own.filter(|(key, _)| !matches!(key.as_str(), "deployments" | "os-collect-config"));
        let own = own.map(|(key, value)| (key.clone(), value.clone())).collect();
        let data = deployments.iter().filter(|deployment| deployment.is_data());
        let bodies = data.filter_map(|deployment| deployment.map().ok().cloned());
        Self(std::iter::once(own).chain(bodies).map(Value::Object).collect())
    }

    pub(super) fn deploy(&self, root: &Root, deployment: &Deployment) -> Result<Report> {
        ensure!(
            deployment.map().is_ok(),
            "a config of the group `{}` is data for `os-apply-config`, and must be a map\n\
             hint: to run it, give the config a `group`, such as `script`",
            deployment.group()
        );
        self.render(root, deployment.id())
    }

    pub(super) fn render(&self, root: &Root, id: &str) -> Result<Report> {
        let mut files = Vec::new();
        for (place, layer) in self.0.iter().enumerate() {
            let path = root.path(&format!("{FOLDER}/{place}.json"));
            write(&path, layer.to_string())?;
            files.push(path.to_string_lossy().into_owned());
        }
        write(&root.path(FILE_LIST), serde_json::to_vec(&files)?)?;
        let mut command = Command::new("os-apply-config");
        command.env("OS_CONFIG_FILES", files.join(":"));
        if let Some(folder) = root.moved() {
            command.arg("--templates").arg(root.path(TEMPLATES)).arg("--output").arg(folder);
        }
        let report = process::run(root, id, &mut command)?;
        if report.status == 0 {
            write(&root.path(&format!("{FOLDER}/rendered")), serde_json::to_vec(&self.0)?)?;
        }
        Ok(report)
    }

    pub(super) fn render_if_changed(&self, root: &Root) -> Result<()> {
        let rendered = optional(fs_err::read(root.path(&format!("{FOLDER}/rendered"))))?;
        if root.path(TEMPLATES).is_dir() && rendered != Some(serde_json::to_vec(&self.0)?) {
            let status = self.render(root, "metadata")?.status;
            let log = process::log_path(root, "metadata", "stderr");
            ensure!(status == 0, "`os-apply-config` failed; see `{}`", log.display());
        }
        Ok(())
    }
}
