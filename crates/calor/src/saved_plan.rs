//! A reviewed plan in a file.

use std::path::Path;

use anyhow::{Context, Result};
use calor_engine::SavedPlan;
use calor_store::{Keyring, Sealer};
use serde::{Deserialize, Serialize};

use crate::cloud::StackLocation;
use crate::files;

/// The file's first line. The rest is sealed, since a source holds secrets.
const HEADER: &str = "calor plan, format 1\n";
const IDENTITY: &str = "saved plan";

#[derive(Serialize, Deserialize)]
pub(crate) struct PlanFile {
    #[serde(rename = "place")]
    pub(crate) location: StackLocation,
    #[serde(flatten)]
    pub(crate) plan: SavedPlan,
}

impl PlanFile {
    pub(crate) fn write(&self, sealer: &Sealer, path: &Path) -> Result<()> {
        let sealed = sealer.seal(IDENTITY, &serde_json::to_string(self)?)?;
        files::write_private(path, &format!("{HEADER}{sealed}\n"))
    }

    pub(crate) fn read(keyring: &Keyring, path: &Path) -> Result<Self> {
        let bytes = fs_err::read(path)?;
        let sealed = str::from_utf8(&bytes).ok().and_then(|text| text.strip_prefix(HEADER));
        let unreadable = || format!("`{}` is not a plan that this calor saved", path.display());
        let json = keyring.open(IDENTITY, sealed.with_context(unreadable)?.trim())?;
        serde_json::from_str(&json).with_context(unreadable)
    }
}
