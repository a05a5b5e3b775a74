//! The key file, and sealing text with it.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_engine::StoreError;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use sha2::{Digest, Sha256};

use crate::failed;

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;

/// The keys in one file, a line of base64 each. The first seals, and any of them opens.
pub struct Keyring {
    path: PathBuf,
    keys: OnceLock<Vec<Key>>,
}

struct Key {
    id: String,
    cipher: XChaCha20Poly1305,
}

impl Keyring {
    /// The file need not exist.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), keys: OnceLock::new() }
    }

    /// Gives `KEY_ID:BASE64`, which opens only under the same `identity`.
    pub fn seal(&self, identity: &str, text: &str) -> Result<String, StoreError> {
        let key = self.keys()?.first().ok_or_else(|| self.refusal("holds no key"))?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|error| failed("encrypt", error.to_string()))?;
        let payload = Payload { msg: text.as_bytes(), aad: identity.as_bytes() };
        let sealed = (key.cipher.encrypt(&XNonce::from(nonce), payload))
            .map_err(|error| failed("encrypt", error.to_string()))?;
        Ok(format!("{}:{}", key.id, BASE64_STANDARD.encode([&nonce[..], &sealed].concat())))
    }

    pub fn open(&self, identity: &str, sealed: &str) -> Result<String, StoreError> {
        let damaged = || failed(format!("decrypt the {identity}"), "it is damaged or was altered");
        let (id, encoded) = sealed.split_once(':').ok_or_else(damaged)?;
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| damaged())?;
        let (nonce, message) = bytes.split_first_chunk::<NONCE_BYTES>().ok_or_else(damaged)?;
        let key = self.keys()?.iter().find(|key| key.id == id);
        let key = key.ok_or_else(|| self.refusal(&format!("does not hold their key ({id})")))?;
        let payload = Payload { msg: message, aad: identity.as_bytes() };
        let text = key.cipher.decrypt(&XNonce::from(*nonce), payload).map_err(|_| damaged())?;
        String::from_utf8(text).map_err(|_| damaged())
    }

    /// Says why no secret can be sealed or opened, if that is so.
    pub fn check(&self) -> Result<(), StoreError> {
        self.keys().map(drop)
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.keys.get().is_none() && matches!(self.path.try_exists(), Ok(false))
    }

    /// Of processes that race to make the file, one wins and all use its key.
    pub(crate) fn create(&self) -> Result<(), StoreError> {
        write_new_key(&self.path)
            .map_err(|error| failed(format!("make the key file `{}`", self.path.display()), error))
    }

    fn keys(&self) -> Result<&[Key], StoreError> {
        if let Some(keys) = self.keys.get() {
            return Ok(keys);
        }
        let text = std::fs::read_to_string(&self.path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.refusal("does not exist"),
            kind => self.refusal(&format!("cannot be read: {kind}")),
        })?;
        let keys: Option<Vec<Key>> = text.split_whitespace().map(Key::parse).collect();
        let keys = keys.filter(|keys| !keys.is_empty());
        let keys = keys.ok_or_else(|| self.refusal("must hold 32 bytes in base64 on each line"))?;
        Ok(self.keys.get_or_init(|| keys))
    }

    fn refusal(&self, problem: &str) -> StoreError {
        let path = self.path.display();
        StoreError::Key(format!("secrets are encrypted, and the key file `{path}` {problem}"))
    }
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let bytes: [u8; KEY_BYTES] = BASE64_STANDARD.decode(line).ok()?.try_into().ok()?;
        let digest = Sha256::new().chain_update("calor key id").chain_update(bytes).finalize();
        Some(Self { id: hex::encode(&digest[..4]), cipher: XChaCha20Poly1305::new(&bytes.into()) })
    }
}

/// The file appears whole or not at all, for its owner alone, and outlasts a power cut.
fn write_new_key(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs_err::create_dir_all(folder)?;
    let mut bytes = [0; KEY_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", BASE64_STANDARD.encode(bytes))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(&path) {
        Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
        _ => fs_err::File::open(folder)?.sync_all(),
    }
}
