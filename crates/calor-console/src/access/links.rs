use parking_lot::Mutex;

use super::{digest, random_key};
use crate::Result;

type Announce = Box<dyn Fn(&str) + Send + Sync>;

/// Keys that each work once. One is valid at a time.
pub(crate) struct Links {
    /// Comparing digests takes no time that tells of the key.
    valid: Mutex<String>,
    announce: Announce,
}

impl Links {
    pub(crate) fn new(announce: Announce) -> Result<Self> {
        Ok(Self { valid: issue(&announce)?.into(), announce })
    }

    pub(super) fn redeem(&self, key: &str) -> Result<bool> {
        let mut valid = self.valid.lock();
        let is_valid = *valid == digest(key);
        if is_valid {
            *valid = issue(&self.announce)?;
        }
        Ok(is_valid)
    }
}

fn issue(announce: &Announce) -> Result<String> {
    let key = random_key::<16>()?;
    announce(&key);
    Ok(digest(&key))
}
