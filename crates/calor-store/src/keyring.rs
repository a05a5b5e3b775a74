//! The keys, and sealing text with them.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::StoreError;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::{failed, key_file};

const KEY_BYTES: usize = 32;
const ID_BYTES: usize = 4;
const NONCE_BYTES: usize = 24;

/// Marks the line of a key that opens but does not seal yet.
const STAGED: &str = "next:";

/// The keys in one file, a line of base64 each. The first seals, and any of them opens.
pub struct Keyring {
    path: PathBuf,
    loaded: Mutex<Option<Loaded>>,
}

/// The key that seals, or why there is none. Only a store hands one out, for a key that it has found
/// to be its own, and a later change to the key file leaves it as it is.
pub struct Sealer(Result<Arc<[Key]>, String>);

type Loaded = (Option<Stamp>, Arc<[Key]>);

/// Tells one version of a file from the next: its inode, length and time.
type Stamp = (u64, u64, SystemTime);

struct Key {
    id: String,
    is_staged: bool,
    cipher: XChaCha20Poly1305,
}

impl Keyring {
    /// The file need not exist.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), loaded: Mutex::default() }
    }

    pub fn open(&self, identity: &str, sealed: &str) -> Result<String, StoreError> {
        let damaged = || failed(format!("decrypt the {identity}"), "it is damaged or was altered");
        let (id, encoded) = split(sealed).ok_or_else(damaged)?;
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| damaged())?;
        let (nonce, message) = bytes.split_first_chunk::<NONCE_BYTES>().ok_or_else(damaged)?;
        if self.keys()?.iter().all(|key| key.id != id) {
            self.refresh();
        }
        let keys = self.keys()?;
        let key = keys.iter().find(|key| key.id == id);
        let key = key.ok_or_else(|| self.refusal(&format!("does not hold their key ({id})")))?;
        let payload = Payload { msg: message, aad: identity.as_bytes() };
        let text = key.cipher.decrypt(&XNonce::from(*nonce), payload).map_err(|_| damaged())?;
        String::from_utf8(text).map_err(|_| damaged())
    }

    /// None if it is damaged.
    pub(crate) fn open_row(
        &self,
        identity: &str,
        sealed: &str,
    ) -> Result<Option<String>, StoreError> {
        unless_damaged(self.open(identity, sealed))
    }

    /// Says why no secret can be sealed or opened, if that is so.
    pub fn check(&self) -> Result<(), StoreError> {
        self.keys().map(drop)
    }

    /// For the keys as they are now. Nothing has yet shown that they are the state's.
    pub(crate) fn sealer(&self) -> Sealer {
        Sealer(self.keys().map_err(|error| error.to_string()))
    }

    /// The sealing key's comes first. They are no secret.
    pub(crate) fn ids(&self) -> Vec<String> {
        self.keys().unwrap_or_default().iter().map(|key| key.id.clone()).collect()
    }

    /// Takes up a change to the file. One that is gone or half written leaves the keys as they are.
    pub(crate) fn refresh(&self) {
        let known = self.loaded.lock().as_ref().map(|(stamp, _)| *stamp);
        if known.is_some_and(|known| self.stamp().is_some_and(|now| known != Some(now))) {
            self.load().ok();
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.loaded.lock().is_none() && matches!(self.path.try_exists(), Ok(false))
    }

    /// Of processes that race to make the file, one wins and all use its key.
    pub(crate) fn create(&self) -> Result<(), StoreError> {
        (new_key().and_then(|key| key_file::create(&self.path, key)))
            .map_err(|error| failed(format!("make the key file `{}`", self.path.display()), error))
    }

    /// Adds a key that opens but does not seal, unless there is one, and gives its id.
    pub(crate) fn stage(&self) -> Result<String, StoreError> {
        self.check()?;
        self.rewrite(|lines| {
            if lines.iter().all(|line| !line.starts_with(STAGED)) {
                lines.push(format!("{STAGED}{}", new_key()?));
            }
            Ok(())
        })?;
        let staged = self.keys()?.iter().find(|key| key.is_staged).map(|key| key.id.clone());
        staged.ok_or_else(|| self.refusal("is being changed by another process"))
    }

    /// Makes the key with this id the one that seals.
    pub(crate) fn promote(&self, id: &str) -> Result<(), StoreError> {
        self.rewrite(|lines| {
            let is_it = |line: &String| Key::parse(line).is_some_and(|key| key.id == id);
            let found = lines.iter().position(is_it).ok_or(io::Error::other("the new key is gone"));
            let line = lines.remove(found?);
            lines.insert(0, line.trim_start_matches(STAGED).to_owned());
            Ok(())
        })
    }

    fn rewrite(
        &self,
        edit: impl FnOnce(&mut Vec<String>) -> io::Result<()>,
    ) -> Result<(), StoreError> {
        key_file::rewrite(&self.path, edit).map_err(|error| {
            failed(format!("change the key file `{}`", self.path.display()), error)
        })?;
        self.load().map(drop)
    }

    fn keys(&self) -> Result<Arc<[Key]>, StoreError> {
        let keys = self.loaded.lock().as_ref().map(|(_, keys)| keys.clone());
        keys.map_or_else(|| self.load(), Ok)
    }

    fn load(&self) -> Result<Arc<[Key]>, StoreError> {
        let mut loaded = self.loaded.lock();
        let stamp = self.stamp();
        if let (None, Some((_, keys))) = (stamp, &*loaded) {
            return Ok(keys.clone());
        }
        let text = std::fs::read_to_string(&self.path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.refusal("does not exist"),
            kind => self.refusal(&format!("cannot be read: {kind}")),
        })?;
        let keys: Option<Arc<[Key]>> = text.split_whitespace().map(Key::parse).collect();
        let keys = keys.filter(|keys| keys.first().is_some_and(|key| !key.is_staged));
        let keys = keys.ok_or_else(|| self.refusal("must hold 32 bytes in base64 on each line"))?;
        *loaded = Some((stamp, keys.clone()));
        Ok(keys)
    }

    /// None for a pipe, which can be read only once.
    fn stamp(&self) -> Option<Stamp> {
        let file = std::fs::metadata(&self.path).ok().filter(std::fs::Metadata::is_file)?;
        Some((file.ino(), file.len(), file.modified().ok()?))
    }

    pub(crate) fn refusal(&self, problem: &str) -> StoreError {
        let path = self.path.display();
        StoreError::Key(format!("secrets are encrypted, and the key file `{path}` {problem}"))
    }
}

impl Sealer {
    /// Gives `KEY_ID:BASE64`, which opens only under the same `identity`.
    pub fn seal(&self, identity: &str, text: &str) -> Result<String, StoreError> {
        let key = self.key()?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|error| failed("encrypt", error.to_string()))?;
        let payload = Payload { msg: text.as_bytes(), aad: identity.as_bytes() };
        let sealed = (key.cipher.encrypt(&XNonce::from(nonce), payload))
            .map_err(|error| failed("encrypt", error.to_string()))?;
        Ok(format!("{}:{}", key.id, BASE64_STANDARD.encode([&nonce[..], &sealed].concat())))
    }

    pub(crate) fn refusing(error: &StoreError) -> Self {
        Self(Err(error.to_string()))
    }

    /// Says why it cannot seal, if that is so.
    pub(crate) fn check(&self) -> Result<(), StoreError> {
        self.key().map(drop)
    }

    /// Its key, and those that came before it.
    pub(crate) fn lineage(&self) -> Vec<String> {
        let keys = self.0.as_deref().unwrap_or_default().iter();
        keys.filter(|key| !key.is_staged).map(|key| key.id.clone()).collect()
    }

    /// The same text under this key. None if it is so already.
    pub(crate) fn reseal(
        &self,
        keyring: &Keyring,
        identity: &str,
        sealed: &str,
    ) -> Result<Option<String>, StoreError> {
        if key_id(sealed) == Some(&self.key()?.id) {
            return Ok(None);
        }
        self.seal(identity, &keyring.open(identity, sealed)?).map(Some)
    }

    fn key(&self) -> Result<&Key, StoreError> {
        let keys = self.0.as_ref().map_err(|refusal| StoreError::Key(refusal.clone()))?;
        keys.first().ok_or_else(|| StoreError::Key("the key file holds no key".to_owned()))
    }
}

/// Of the failures to open a text, keeps those for want of its key. Any other is damage.
pub(crate) fn unless_damaged<T>(opened: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match opened {
        Err(error @ StoreError::Key(_)) => Err(error),
        opened => Ok(opened.ok()),
    }
}

/// The id of the key that sealed a text, unless it is too damaged to tell.
pub(crate) fn key_id(sealed: &str) -> Option<&str> {
    split(sealed).map(|(id, _)| id)
}

fn split(sealed: &str) -> Option<(&str, &str)> {
    sealed.split_once(':').filter(|(id, _)| hex::decode_to_slice(id, &mut [0; ID_BYTES]).is_ok())
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let (is_staged, line) = (line.starts_with(STAGED), line.trim_start_matches(STAGED));
        let bytes: [u8; KEY_BYTES] = BASE64_STANDARD.decode(line).ok()?.try_into().ok()?;
        let digest = Sha256::new().chain_update("calor key id").chain_update(bytes).finalize();
        Some(Self {
            id: hex::encode(&digest[..ID_BYTES]),
            is_staged,
            cipher: XChaCha20Poly1305::new(&bytes.into()),
        })
    }
}

fn new_key() -> io::Result<String> {
    let mut bytes = [0; KEY_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(BASE64_STANDARD.encode(bytes))
}
