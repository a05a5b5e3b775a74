//! The keys, and sealing text with them.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::StoreError;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::{Cause, failed, key_file};

const KEY_BYTES: usize = 32;
const ID_BYTES: usize = 4;
const NONCE_BYTES: usize = 24;

/// Marks the line of a key that opens but does not seal yet.
const STAGED: &str = "next:";

/// The keys in one file, a line of base64 each. The first seals, and any of them opens.
pub struct Keyring {
    home: Home,
    loaded: Mutex<Option<Loaded>>,
}

enum Home {
    File(PathBuf),
    Vault(Box<dyn Vault>),
}

/// A service that keeps key files under one name, and never changes one.
#[async_trait]
pub trait Vault: Send + Sync {
    /// For messages.
    fn place(&self) -> String;

    /// The text of each, in an order that all who ask agree on.
    async fn files(&self) -> Result<Vec<String>, Cause>;

    async fn add(&self, text: String) -> Result<(), Cause>;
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
        Self { home: Home::File(path.into()), loaded: Mutex::default() }
    }

    /// For a state in a bucket, which reads the vault again whenever it meets a new key. All its
    /// files open, so two processes that each make a first key do no harm.
    pub fn in_vault(vault: Box<dyn Vault>) -> Self {
        Self { home: Home::Vault(vault), loaded: Mutex::default() }
    }

    pub fn open(&self, identity: &str, sealed: &str) -> Result<String, StoreError> {
        String::from_utf8(self.open_bytes(identity, sealed)?).map_err(|_| damaged(identity))
    }

    pub(crate) fn open_bytes(&self, identity: &str, sealed: &str) -> Result<Vec<u8>, StoreError> {
        let damaged = || damaged(identity);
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
        key.cipher.decrypt(&XNonce::from(*nonce), payload).map_err(|_| damaged())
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
        let is_absent = |path: &Path| matches!(path.try_exists(), Ok(false));
        self.loaded.lock().is_none() && self.path().is_none_or(is_absent)
    }

    /// Of processes that race to make the file, one wins and all use its key.
    pub(crate) async fn create(&self) -> Result<(), StoreError> {
        match self.path() {
            Some(path) => (new_key().and_then(|key| key_file::create(path, key)))
                .map_err(|error| failed(format!("make {}", self.place()), error)),
            None if self.read_vault().await?.is_empty() => self.renew_in_vault().await.map(drop),
            None => Ok(()),
        }
    }

    /// Takes up the keys in the vault, if that is where they are.
    pub(crate) async fn fetch(&self) -> Result<(), StoreError> {
        self.read_vault().await.map(drop)
    }

    /// Adds a file with a new key above the others, and gives that key's id. None without a vault.
    pub(crate) async fn renew_in_vault(&self) -> Result<Option<String>, StoreError> {
        let Home::Vault(vault) = &self.home else { return Ok(None) };
        let failure = |cause: Cause| failed(format!("add a key to {}", self.place()), cause);
        let mut lines = self.read_vault().await?;
        lines.insert(0, new_key().map_err(|error| failure(error.into()))?);
        vault.add(lines.join("\n") + "\n").await.map_err(failure)?;
        self.fetch().await?;
        self.check().map(|()| self.ids().into_iter().next())
    }

    /// Also gives the lines. Those of the longest file come first, as it is the latest.
    async fn read_vault(&self) -> Result<Vec<String>, StoreError> {
        let Home::Vault(vault) = &self.home else { return Ok(Vec::new()) };
        let files = vault.files().await;
        let mut files = files.map_err(|cause| failed(format!("read {}", self.place()), cause))?;
        files.sort_by_key(|text| std::cmp::Reverse(text.split_whitespace().count()));
        let mut lines = Vec::new();
        for line in files.iter().flat_map(|text| text.split_whitespace()).map(String::from) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if !files.is_empty() {
            *self.loaded.lock() = Some((None, self.parse(&lines.join("\n"))?));
        }
        Ok(lines)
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
        let path = self.path().ok_or(io::Error::from(ErrorKind::Unsupported));
        (path.and_then(|path| key_file::rewrite(path, edit)))
            .map_err(|error| failed(format!("change {}", self.place()), error))?;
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
        let path = self.path().ok_or(io::Error::from(ErrorKind::NotFound));
        let text = path.and_then(std::fs::read_to_string).map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.refusal("does not exist"),
            kind => self.refusal(&format!("cannot be read: {kind}")),
        })?;
        let keys = self.parse(&text)?;
        *loaded = Some((stamp, keys.clone()));
        Ok(keys)
    }

    fn parse(&self, text: &str) -> Result<Arc<[Key]>, StoreError> {
        let keys: Option<Arc<[Key]>> = text.split_whitespace().map(Key::parse).collect();
        let keys = keys.filter(|keys| keys.first().is_some_and(|key| !key.is_staged));
        keys.ok_or_else(|| self.refusal("must hold 32 bytes in base64 on each line"))
    }

    fn path(&self) -> Option<&Path> {
        match &self.home {
            Home::File(path) => Some(path),
            Home::Vault(_) => None,
        }
    }

    fn place(&self) -> String {
        match &self.home {
            Home::File(path) => format!("the key file `{}`", path.display()),
            Home::Vault(vault) => vault.place(),
        }
    }

    /// None for a pipe, which can be read only once.
    fn stamp(&self) -> Option<Stamp> {
        let file = std::fs::metadata(self.path()?).ok().filter(std::fs::Metadata::is_file)?;
        Some((file.ino(), file.len(), file.modified().ok()?))
    }

    pub(crate) fn refusal(&self, problem: &str) -> StoreError {
        StoreError::Key(format!("secrets are encrypted, and {} {problem}", self.place()))
    }
}

impl Sealer {
    /// Gives `KEY_ID:BASE64`, which opens only under the same `identity`.
    pub fn seal(&self, identity: &str, text: &str) -> Result<String, StoreError> {
        self.seal_bytes(identity, text.as_bytes())
    }

    pub(crate) fn seal_bytes(&self, identity: &str, bytes: &[u8]) -> Result<String, StoreError> {
        let key = self.key()?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|error| failed("encrypt", error.to_string()))?;
        let payload = Payload { msg: bytes, aad: identity.as_bytes() };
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

fn damaged(identity: &str) -> StoreError {
    failed(format!("decrypt the {identity}"), "it is damaged or was altered")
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
