//! Finds the metadata URL. There is no default, so the agent calls only what it was told to.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::is_url;
use crate::log;
use crate::root::{Root, commit, read_json};

const SETTINGS: &str = "/etc/calor-agent.json";
const BOOT_DATA: [&str; 2] =
    ["/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data"];
const MOVE: &str = "/var/lib/calor-agent/moved.json";

pub(crate) struct Source {
    url: String,
    /// The URL in the boot data, and the file that records a move away from it. A URL that a
    /// person gave never moves.
    origin: Option<(String, PathBuf)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    metadata_url: String,
}

/// `from` keeps a server that was booted from a snapshot from following its ancestor's move.
#[derive(Deserialize, Serialize)]
struct Move {
    from: String,
    to: String,
}

impl Source {
    pub(crate) fn find(root: &Root, flag: Option<String>) -> Result<Self> {
        let given = match flag {
            Some(url) => Some(url),
            None => read_json::<Settings>(&root.path(SETTINGS))?.map(|file| file.metadata_url),
        };
        let source = match given {
            Some(url) => Self { url, origin: None },
            None => Self::from_boot_data(root)?,
        };
        ensure!(is_url(&source.url), "the metadata URL is not an `http` or `https` URL");
        Ok(source)
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// Moves to the URL that the metadata names, as after a change of transport. Says if it did.
    pub(crate) fn follow(&mut self, metadata: &Value) -> Result<bool> {
        let named = named_url(metadata).filter(|url| *url != self.url && is_url(url));
        let (Some(to), Some((from, record))) = (named, &self.origin) else { return Ok(false) };
        commit(record, serde_json::to_vec(&Move { from: from.clone(), to: to.to_owned() })?)?;
        log("the metadata has moved to another URL");
        to.clone_into(&mut self.url);
        Ok(true)
    }

    fn from_boot_data(root: &Root) -> Result<Self> {
        let mut files = BOOT_DATA.iter().filter_map(|path| read_json(&root.path(path)).transpose());
        let data: Value = files.next().transpose()?.unwrap_or_default();
        let first = named_url(&data).with_context(|| {
            format!(
                "there is no metadata URL in `{}` or `{}`\n\
                 hint: give the server `user_data_format: SOFTWARE_CONFIG`, or pass `--url`",
                root.path(SETTINGS).display(),
                root.path(BOOT_DATA[0]).display(),
            )
        })?;
        let record = root.path(MOVE);
        let moved = read_json::<Move>(&record)?.filter(|moved| moved.from == first);
        let url = moved.map_or_else(|| first.to_owned(), |moved| moved.to);
        Ok(Self { url, origin: Some((first.to_owned(), record)) })
    }
}

fn named_url(metadata: &Value) -> Option<&str> {
    metadata["os-collect-config"]["request"]["metadata_url"].as_str()
}
