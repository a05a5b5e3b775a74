//! The hooks that hand the config to a program: `script`, `puppet`, `ansible` and `cfn-init`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::files::{HIERA_CONFIG, write_hiera_data};
use super::process;
use crate::deployment::Deployment;
use crate::python;
use crate::report::Report;
use crate::root::{Root, make_folder, optional, write};

pub(super) fn script(root: &Root, deployment: &Deployment) -> Result<Report> {
    let (job, text) = (Job::new(root, deployment)?, deployment.text()?);
    ensure!(text.starts_with("#!"), "a script must start with `#!` and its interpreter");
    let script = job.write("", text)?;
    fs_err::set_permissions(&script, Permissions::from_mode(0o700))?;
    let mut command = Command::new(script);
    export_inputs(&mut command, "", deployment)?;
    job.run(command.env("heat_outputs_path", &job.outputs))
}

pub(super) fn puppet(root: &Root, deployment: &Deployment) -> Result<Report> {
    let job = Job::new(root, deployment)?;
    let mut command = Command::new("puppet");
    command.args(["apply", "--color=false", "--detailed-exitcodes", "--logdest=console"]);
    pass_options(&mut command, deployment, &[("modulepath", "--modulepath"), ("tags", "--tags")]);
    for level in ["debug", "verbose"] {
        if deployment.switch(&format!("enable_{level}")) == Some(true) {
            command.arg(format!("--{level}"));
        }
    }
    if deployment.switch("enable_facter") != Some(false) {
        export_inputs(&mut command, "FACTER_", deployment)?;
    }
    if deployment.switch("enable_hiera") == Some(true) {
        let name = format!("heat_config_{}", deployment.name());
        write_hiera_data(root, &name, &Value::Object(input_map(deployment)))?;
        command.env("FACTER_deploy_config_name", deployment.name());
    }
    // Not every build of Puppet looks for it where the `hiera` hook writes it.
    if root.path(HIERA_CONFIG).exists() {
        command.arg("--hiera_config").arg(root.path(HIERA_CONFIG));
    }
    if root.moved().is_some() {
        for (flag, folder) in [
            ("--confdir", "/etc/puppet"),
            ("--codedir", "/etc/puppet/code"),
            ("--vardir", "/var/cache/puppet"),
            ("--publicdir", "/var/cache/puppet/public"),
            ("--ssldir", "/var/lib/puppet/ssl"),
            ("--logdir", "/var/log/puppet"),
            ("--rundir", "/var/run/puppet"),
        ] {
            make_folder(&root.path(folder))?;
            command.arg(flag).arg(root.path(folder));
        }
    }
    command.arg(job.write(".pp", deployment.text()?)?);
    let mut report = job.run(command.env("FACTER_heat_outputs_path", &job.outputs))?;
    // With detailed exit codes, 2 says that there were changes and all succeeded.
    if report.status == 2 {
        report.status = 0;
    }
    Ok(report)
}

pub(super) fn ansible(root: &Root, deployment: &Deployment) -> Result<Report> {
    let job = Job::new(root, deployment)?;
    let playbook = match &deployment.entry()["config"] {
        Value::String(text) if text.is_empty() => return Ok(Report::default()),
        Value::String(text) => text.clone(),
        plays => plays.to_string(),
    };
    let mut variables = input_map(deployment);
    variables.entry("heat_config_id").or_insert(deployment.id().into());
    variables.insert("heat_outputs_path".to_owned(), job.outputs.to_string_lossy().into());
    let variables = job.write("_variables.json", &Value::Object(variables).to_string())?;
    let inventory = deployment.option("inventory").map(|path| job.folder.join(path));
    let mut command = Command::new("ansible-playbook");
    command.arg("-i").arg(inventory.unwrap_or_else(|| "localhost,".into()));
    let flags = [("tags", "--tags"), ("skip_tags", "--skip-tags"), ("modulepath", "--module-path")];
    pass_options(&mut command, deployment, &flags);
    if let Some(folders) = deployment.option("callback_plugins") {
        command.env("ANSIBLE_CALLBACK_PLUGINS", folders);
    }
    command.arg("--extra-vars").arg(format!("@{}", variables.display()));
    job.run(command.arg(job.write("_playbook.yaml", &playbook)?))
}

pub(super) fn cfn_init(root: &Root, deployment: &Deployment) -> Result<Report> {
    let metadata = json!({"AWS::CloudFormation::Init": deployment.map()?});
    write(&root.path("/var/cache/heat-cfntools/last_metadata"), metadata.to_string())?;
    process::run(root, deployment.id(), &mut Command::new("cfn-init"))
}

/// A run's working folder and output files, where the stock hooks have them.
struct Job<'a> {
    root: &'a Root,
    deployment: &'a Deployment,
    folder: PathBuf,
    /// The output `NAME` is the text of the file at this path plus `.NAME`.
    outputs: PathBuf,
}

impl<'a> Job<'a> {
    fn new(root: &'a Root, deployment: &'a Deployment) -> Result<Self> {
        let place = |top: &str| {
            let folder =
                root.path(&format!("{top}/heat-config/heat-config-{}", deployment.group()));
            make_folder(&folder).map(|()| folder)
        };
        let outputs = place("/var/run")?.join(deployment.id());
        Ok(Self { root, deployment, folder: place("/var/lib")?, outputs })
    }

    fn write(&self, suffix: &str, content: &str) -> Result<PathBuf> {
        let path = self.folder.join(format!("{}{suffix}", self.deployment.id()));
        write(&path, content).map(|()| path)
    }

    fn run(&self, command: &mut Command) -> Result<Report> {
        let command = command.current_dir(&self.folder);
        let mut report = process::run(self.root, self.deployment.id(), command)?;
        report.wants_reboot = self.outputs.with_added_extension("calor-reboot").exists();
        for name in self.deployment.output_names() {
            let path = PathBuf::from(format!("{}.{name}", self.outputs.display()));
            if optional(fs_err::metadata(&path))?.is_some() {
                report.outputs.insert(name.to_owned(), process::read_end(&path)?.into());
            }
        }
        Ok(report)
    }
}

fn export_inputs(command: &mut Command, prefix: &str, deployment: &Deployment) -> Result<()> {
    for (name, value) in deployment.inputs() {
        let text = match value {
            Value::Null => String::new(),
            Value::Array(_) | Value::Object(_) => python::dumps(value),
            scalar => python::str(scalar),
        };
        let fits = !name.contains(['=', '\0']) && !text.contains('\0');
        ensure!(fits, "the input `{name}` cannot be an environment variable");
        command.env(format!("{prefix}{name}"), text);
    }
    Ok(())
}

fn input_map(deployment: &Deployment) -> Map<String, Value> {
    deployment.inputs().map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

fn pass_options(command: &mut Command, deployment: &Deployment, flags: &[(&str, &str)]) {
    for (option, flag) in flags {
        command.args(deployment.option(option).map(|value| format!("{flag}={value}")));
    }
}
