//! One operation on a stack at a time, by a file lock that ends with its process.
//!
//! A stack's lock file holds lines of JSON: who holds it, then the messages sent to that holder.
//! Every look at one is made under a brief lock on the folder. So no reader sees half a line, asking
//! who holds a stack never makes it seem busy, and a file can be removed with no race.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use calor_core::{Message, StackKey, StoreError};
use parking_lot::Mutex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::failed;

/// How often a running operation looks for messages.
const MESSAGE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Locks {
    folder: PathBuf,
}

pub(crate) struct Held {
    locks: Locks,
    path: PathBuf,
    /// Locked, and positioned at the next message.
    inbox: Mutex<BufReader<File>>,
}

impl Locks {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The lock, or else who has it.
    pub(crate) fn take(&self, key: &StackKey, holder: &str) -> io::Result<Result<Held, String>> {
        let (_guard, path) = (self.guard()?, self.path(key)?);
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        if !try_lock(&file)? {
            return read_holder(&file).map(Err);
        }
        file.set_len(0)?;
        append(&file, &holder)?;
        file.seek(io::SeekFrom::End(0))?;
        Ok(Ok(Held { locks: self.clone(), path, inbox: BufReader::new(file).into() }))
    }

    pub(crate) fn holder(&self, key: &StackKey) -> io::Result<Option<String>> {
        self.if_held(key, File::options().read(true), read_holder)
    }

    pub(crate) fn send(&self, key: &StackKey, message: &Message) -> io::Result<()> {
        self.if_held(key, File::options().append(true), |file| append(file, message)).map(drop)
    }

    fn if_held<T>(
        &self,
        key: &StackKey,
        options: &OpenOptions,
        act: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let _guard = match self.guard() {
            // A read-only copy of a state may have only its database.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            guard => guard?,
        };
        match options.open(self.path(key)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(file) if try_lock(&file)? => file.unlock().map(|()| None),
            opened => act(&opened?).map(Some),
        }
    }

    fn guard(&self) -> io::Result<File> {
        let folder = fs_err::File::open(&self.folder)?.into_file();
        folder.lock().map(|()| folder)
    }

    fn path(&self, key: &StackKey) -> io::Result<PathBuf> {
        let name = serde_json::to_vec(&[&key.cloud, &key.region, &key.project, &key.name])?;
        Ok(self.folder.join(hex::encode(Sha256::digest(name))))
    }
}

impl Held {
    pub(crate) async fn receive(&self) -> Result<Message, StoreError> {
        loop {
            match self.next_message().map_err(|error| failed("read a message", error))? {
                Some(message) => return Ok(message),
                None => tokio::time::sleep(MESSAGE_INTERVAL).await,
            }
        }
    }

    fn next_message(&self) -> io::Result<Option<Message>> {
        let mut inbox = self.inbox.lock();
        if inbox.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let _guard = self.locks.guard()?;
        // What cannot be read, such as a newer calor's message, is no reason to stop an operation.
        Ok(inbox
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .find_map(|line| serde_json::from_str(&line).ok()))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A file that stays behind is harmless: only the lock on it counts.
        if let Ok(_guard) = self.locks.guard() {
            std::fs::remove_file(&self.path).ok();
        }
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn read_holder(file: &File) -> io::Result<String> {
    let mut line = String::new();
    BufReader::new(file).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn append(mut file: &File, item: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(item)? + "\n").as_bytes())
}
