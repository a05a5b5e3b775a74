//! Removes the files of old runs, which hold their inputs. Their ids are kept, so none runs twice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::hooks::LOGS;
use crate::root::{Root, commit, optional};

const PRUNED: &str = "/var/lib/calor-agent/pruned";
/// The folders that hold a folder `heat-config-GROUP` for each hook.
const WORK: [&str; 2] = ["/var/lib/heat-config", "/var/run/heat-config"];

/// Of the runs that are no longer listed, this many of the latest stay whole, for people to read.
const KEPT_RUNS: usize = 20;
const KEPT_IDS: usize = 10_000;

/// The ids of the runs that were removed, oldest first.
pub(crate) fn pruned(root: &Root) -> Result<Vec<String>> {
    let text = optional(fs_err::read_to_string(root.path(PRUNED)))?.unwrap_or_default();
    Ok(text.lines().map(str::to_owned).collect())
}

/// `markers` is the folder that has a file `ID.json` for each run.
pub(crate) fn prune(
    root: &Root,
    markers: &Path,
    pruned: &mut Vec<String>,
    is_needed: impl Fn(&str) -> bool,
) -> Result<()> {
    let mut old = Vec::new();
    for path in files_in(markers)? {
        let id = name(&path).strip_suffix(".json").filter(|id| !id.contains('.') && !is_needed(id));
        if let Some(id) = id {
            old.push((fs_err::metadata(&path)?.modified()?, id.to_owned()));
        }
    }
    old.sort();
    old.truncate(old.len().saturating_sub(KEPT_RUNS));
    if old.is_empty() {
        return Ok(());
    }
    pruned.extend(old.iter().map(|(_, id)| id.clone()));
    pruned.drain(..pruned.len().saturating_sub(KEPT_IDS));
    commit(&root.path(PRUNED), pruned.join("\n"))?;

    let mut folders = vec![root.path(LOGS)];
    for top in WORK {
        let inside = files_in(&root.path(top))?.into_iter();
        folders.extend(inside.filter(|it| name(it).starts_with("heat-config-") && it.is_dir()));
    }
    // Last, so that what a crash leaves is found again.
    folders.push(markers.to_owned());
    let ids: HashSet<&str> = old.iter().map(|(_, id)| id.as_str()).collect();
    for folder in folders {
        for path in files_in(&folder)? {
            if ids.contains(run_of(name(&path))) && path.is_file() {
                fs_err::remove_file(path)?;
            }
        }
    }
    Ok(())
}

fn run_of(file_name: &str) -> &str {
    let stem = file_name.split('.').next().unwrap_or_default();
    ["_playbook", "_variables"].iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(stem)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = optional(fs_err::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
