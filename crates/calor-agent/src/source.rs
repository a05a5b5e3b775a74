//! Finds the metadata URL. There is no default, so the agent calls only what it was told to.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::is_url;
use crate::root::{Root, commit, read_json};

const SETTINGS: &str = "/etc/calor-agent.json";
const BOOT_DATA: [&str; 2] =
    ["/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data"];
const MOVE: &str = "/var/lib/calor-agent/moved.json";

/// What stands between calor's address and a server's token.
const METADATA_PATH: &str = "/guest/metadata/";

pub(crate) struct Source {
    url: String,
    /// The URL that the guest was first given, and the file that records a move away from it.
    first: String,
    record: PathBuf,
    /// A person gave it, and may have had reason to name another way than the metadata does.
    is_given: bool,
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
        let is_given = given.is_some();
        let first = given.map_or_else(|| from_boot_data(root), Ok)?;
        ensure!(is_url(&first), "the metadata URL is not an `http` or `https` URL");
        let mut source = Self { url: first.clone(), first, record: root.path(MOVE), is_given };
        source.reread()?;
        Ok(source)
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn is_calors(&self) -> bool {
        self.url.contains(METADATA_PATH)
    }

    /// Takes up a move that another process has recorded, and says whether there was one.
    pub(crate) fn reread(&mut self) -> Result<bool> {
        let moved = read_json::<Move>(&self.record)?.filter(|moved| moved.from == self.first);
        let url = moved.map_or_else(|| self.first.clone(), |moved| moved.to);
        Ok(std::mem::replace(&mut self.url, url) != self.url)
    }

    /// The URL that the metadata names, if it is one to move to.
    pub(crate) fn destination<'a>(&self, metadata: &'a Value) -> Option<&'a str> {
        let is_meant = !self.is_given || metadata["os-collect-config"]["is_moving"] == true;
        named_url(metadata).filter(|url| is_meant && *url != self.url && is_url(url))
    }

    /// The same server's URL at another address of calor's, which may end in a fragment.
    pub(crate) fn url_at(&self, address: &str) -> Result<String> {
        ensure!(is_url(address), "the address is not an `http` or `https` URL");
        let (_, rest) =
            self.url.split_once(METADATA_PATH).context("this guest does not poll calor")?;
        let token = rest.split(['?', '#']).next().unwrap_or_default();
        let (address, fragment) = address.split_at(address.find('#').unwrap_or(address.len()));
        Ok(format!("{}{METADATA_PATH}{token}{fragment}", address.trim_end_matches('/')))
    }

    pub(crate) fn move_to(&mut self, url: &str) -> Result<()> {
        let moved = Move { from: self.first.clone(), to: url.to_owned() };
        commit(&self.record, serde_json::to_vec(&moved)?)?;
        self.url = moved.to;
        Ok(())
    }
}

fn from_boot_data(root: &Root) -> Result<String> {
    let mut files = BOOT_DATA.iter().filter_map(|path| read_json(&root.path(path)).transpose());
    let data: Value = files.next().transpose()?.unwrap_or_default();
    named_url(&data).map(str::to_owned).with_context(|| {
        format!(
            "there is no metadata URL in `{}` or `{}`\n\
             hint: give the server `user_data_format: SOFTWARE_CONFIG`, or pass `--url`",
            root.path(SETTINGS).display(),
            root.path(BOOT_DATA[0]).display(),
        )
    })
}

fn named_url(metadata: &Value) -> Option<&str> {
    metadata["os-collect-config"]["request"]["metadata_url"].as_str()
}
