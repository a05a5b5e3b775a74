//! Turns a deployment into work, by its group. Whatever goes wrong becomes a failed report.

mod apply_config;
mod files;
mod installed;
mod process;
mod programs;

use anyhow::Result;
use serde_json::Value;

use crate::deployment::Deployment;
use crate::log;
use crate::report::Report;
use crate::root::Root;

pub(crate) use self::process::{LOGS, log_path};

/// Whether a run's logs are for people. An installed hook prints its answer, and a debug log that
/// quotes the inputs.
pub(crate) fn has_readable_logs(deployment: &Deployment) -> bool {
    let group = deployment.group();
    matches!(group, "script" | "puppet" | "ansible" | "cfn-init")
        && installed::preferred(group).is_none()
}

/// The server, as one version of its metadata describes it.
pub(crate) struct Host<'a> {
    root: &'a Root,
    data: apply_config::Data,
}

impl<'a> Host<'a> {
    pub(crate) fn new(root: &'a Root, metadata: &Value, deployments: &[Deployment]) -> Self {
        Self { root, data: apply_config::Data::new(metadata, deployments) }
    }

    pub(crate) fn run(&self, deployment: &Deployment) -> Report {
        let mut report = self.dispatch(deployment).unwrap_or_else(|error| {
            log(format_args!("could not run {deployment}: {error:#}"));
            Report::failure(format_args!("{error:#}"))
        });
        report.refuse_long_outputs();
        report.wants_reboot |= deployment.switch("reboot") == Some(true);
        report
    }

    /// For a change that no deployment announces: one's removal, or the server's own `metadata`.
    pub(crate) fn render_changed_data(&self) {
        if let Err(error) = self.data.render_if_changed(self.root) {
            log(format_args!("could not apply the changed metadata: {error:#}"));
        }
    }

    fn dispatch(&self, deployment: &Deployment) -> Result<Report> {
        let root = self.root;
        if let Some(hook) = installed::preferred(deployment.group()) {
            return installed::run(root, deployment, &hook);
        }
        match deployment.group() {
            "script" => programs::script(root, deployment),
            "puppet" => programs::puppet(root, deployment),
            "ansible" => programs::ansible(root, deployment),
            "cfn-init" => programs::cfn_init(root, deployment),
            "hiera" => files::hiera(root, deployment),
            "json-file" => files::json_files(root, deployment),
            "apply-config" => self.data.render(root, deployment.id()),
            // It has no entry for this action.
            "component" => Ok(Report::default()),
            _ if deployment.is_data() => self.data.deploy(root, deployment),
            group => installed::run(root, deployment, &installed::find(root, group)?),
        }
    }
}
