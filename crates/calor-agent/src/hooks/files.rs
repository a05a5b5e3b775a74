//! The hooks that only write files: `hiera` and `json-file`.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::python;
use crate::report::Report;
use crate::root::{Root, write};

pub(super) const HIERA_CONFIG: &str = "/etc/puppet/hiera.yaml";
const HIERA_DATA: &str = "/etc/puppet/hieradata";

pub(super) fn hiera(root: &Root, deployment: &Deployment) -> Result<Report> {
    let config = deployment.map()?;
    if let Some(hierarchy) = config.get("hierarchy") {
        let levels = hierarchy.as_array().context("`hierarchy` must be a list")?;
        let levels: String =
            levels.iter().map(|level| format!("  - {}\n", quoted(level))).collect();
        let folder = Value::from(root.path(HIERA_DATA).to_string_lossy());
        let head =
            format!("---\n:backends:\n  - json\n:json:\n  :datadir: {folder}\n:hierarchy:\n");
        write(&root.path(HIERA_CONFIG), head + &levels)?;
    }
    if let Some(files) = config.get("datafiles") {
        for (name, data) in files.as_object().context("`datafiles` must be a map")? {
            write_hiera_data(root, name, data)?;
        }
    }
    Ok(Report::default())
}

pub(super) fn json_files(root: &Root, deployment: &Deployment) -> Result<Report> {
    for (path, data) in deployment.map()? {
        write_json(root, path, data)?;
    }
    Ok(Report::default())
}

pub(super) fn write_hiera_data(root: &Root, name: &str, data: &Value) -> Result<()> {
    write_json(root, &format!("{HIERA_DATA}/{name}.json"), data)
}

/// Keys are sorted, as the stock hooks sort them: Puppet walks a hash in the file's order.
fn write_json(root: &Root, path: &str, data: &Value) -> Result<()> {
    let mut data = data.clone();
    data.sort_all_objects();
    write(&root.checked_path(path)?, format!("{data:#}\n"))
}

/// The stock hook pastes a level into YAML, so templates quote those that start with `%` themselves.
fn quoted(level: &Value) -> String {
    let text = python::str(level);
    if text.starts_with(['"', '\'']) { text } else { Value::from(text).to_string() }
}
