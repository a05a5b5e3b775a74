//! The steps from one format version of a database to the next.

use crate::Cause;

pub(crate) struct Migrations {
    /// The first version that was released.
    pub oldest: u32,
    /// The first makes that version from nothing, and each other the next. A released one never changes
    /// what it makes.
    pub steps: &'static [&'static str],
}

impl Migrations {
    pub(crate) fn newest(&self) -> u32 {
        self.oldest + self.steps.len() as u32 - 1
    }

    /// The steps that a state of this version has yet to get. An empty database has version 0.
    pub(crate) fn after(&self, version: u32) -> Result<&'static [&'static str], Cause> {
        let (oldest, newest) = (self.oldest, self.newest());
        match version {
            0 => Ok(self.steps),
            _ if version < oldest => {
                Err(format!("it is in format {version}, and this calor reads from {oldest}").into())
            }
            _ => self.steps.get((version - oldest) as usize + 1..).ok_or_else(|| {
                format!(
                    "a newer calor wrote it in format {version}, and this one reads up to {newest}"
                )
                .into()
            }),
        }
    }
}
