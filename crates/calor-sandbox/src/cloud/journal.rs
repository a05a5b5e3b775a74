//! The cloud on disk, shared by every process that embeds the same folder.
//!
//! The first line of `journal.jsonl` names its format and generation. Each later line is one transaction,
//! so a line without its newline was never answered and is cut off. Compaction writes a new generation
//! and renames it into place. All access is under a lock on a second file, which is never replaced.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::store::{Change, Position, Record, Store};
use crate::Error;
use crate::collection::RecordKind;

const FORMAT: u32 = 1;

pub(super) struct Journal {
    path: PathBuf,
    lock: File,
    /// The generation that the store was read from, and how many of its bytes and changes.
    generation: u64,
    offset: u64,
    changes: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    generation: u64,
}

#[derive(Serialize, Deserialize)]
struct Line {
    serial: u64,
    changes: Vec<(String, Position, Option<Record>)>,
}

/// Holds the folder's lock until dropped.
pub(super) struct Locked(File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Unlocking an open file does not fail, and the lock ends with the process in any case.
        let _ = self.0.unlock();
    }
}

impl Journal {
    /// Reads the folder's cloud. A new folder gets the first resources.
    pub(super) fn open(folder: &Path) -> Result<(Self, Store), Error> {
        let path = folder.join("journal.jsonl");
        let open = || {
            std::fs::create_dir_all(folder)?;
            let lock = OpenOptions::new().create(true).append(true).open(folder.join("lock"))?;
            let mut journal =
                Self { path: path.clone(), lock, generation: 0, offset: 0, changes: 0 };
            let _locked = journal.lock()?;
            let (is_new, mut store) = (!path.try_exists()?, Store::default());
            if is_new {
                store = crate::seed::store().map_err(io::Error::other)?;
            } else {
                journal.catch_up(&mut store)?;
            }
            let live = store.snapshot();
            if is_new || journal.changes > 2 * live.len() {
                journal.compact(store.serial, live)?;
            }
            Ok((journal, store))
        };
        open().map_err(|source| Error::Journal { path: path.clone(), source })
    }

    /// Takes the lock, and brings `store` up to date with what other processes wrote.
    pub(super) fn begin(&mut self, store: &mut Store) -> Result<Locked, Error> {
        let locked = self.lock().and_then(|locked| self.catch_up(store).map(|()| locked));
        locked.map_err(|source| Error::Journal { path: self.path.clone(), source })
    }

    /// Writes the open transaction. Once this returns it survives the process, though not the machine.
    pub(super) fn append(&mut self, store: &Store) -> Result<(), Error> {
        let changes = store.changes();
        if changes.is_empty() {
            return Ok(());
        }
        let file = OpenOptions::new().append(true).open(&self.path);
        let written =
            file.and_then(|mut file| write_line(&mut file, &Line::new(store.serial, changes)));
        self.offset +=
            written.map_err(|source| Error::Journal { path: self.path.clone(), source })?;
        Ok(())
    }

    /// Differs after every change.
    pub(super) fn revision(&self) -> (u64, u64) {
        (self.generation, self.offset)
    }

    fn lock(&self) -> io::Result<Locked> {
        let file = self.lock.try_clone()?;
        file.lock()?;
        Ok(Locked(file))
    }

    fn catch_up(&mut self, store: &mut Store) -> io::Result<()> {
        let mut file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        let mut first = String::new();
        BufReader::with_capacity(128, &file).read_line(&mut first)?;
        let header: Header = serde_json::from_str(&first)?;
        if header.format != FORMAT {
            return Err(io::Error::other(format!(
                "it has format {}, and this version reads {FORMAT}",
                header.format
            )));
        }
        if header.generation != self.generation {
            *store = Store::default();
            (self.generation, self.offset, self.changes) =
                (header.generation, first.len() as u64, 0);
        }
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut tail)?;
        for line in tail.split_inclusive(|&byte| byte == b'\n') {
            if !line.ends_with(b"\n") {
                return file.set_len(self.offset);
            }
            let damaged = |error| {
                io::Error::other(format!("the line at byte {} is damaged: {error}", self.offset))
            };
            self.replay(store, serde_json::from_slice(line).map_err(damaged)?)?;
            self.offset += line.len() as u64;
        }
        Ok(())
    }

    fn replay(&mut self, store: &mut Store, line: Line) -> io::Result<()> {
        store.serial = store.serial.max(line.serial);
        self.changes += line.changes.len();
        for (table, position, record) in line.changes {
            let kind = RecordKind::all().find(|kind| kind.table() == table);
            let kind = kind.ok_or_else(|| {
                io::Error::other(format!("a newer version wrote `{table}` records to it"))
            })?;
            store.apply(Change { kind, position, record });
        }
        Ok(())
    }

    fn compact(&mut self, serial: u64, live: Vec<Change>) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = File::create(&draft)?;
        self.generation += 1;
        self.changes = live.len();
        self.offset =
            write_line(&mut file, &Header { format: FORMAT, generation: self.generation })?
                + write_line(&mut file, &Line::new(serial, live))?;
        std::fs::rename(draft, &self.path)
    }
}

impl Line {
    fn new(serial: u64, changes: Vec<Change>) -> Self {
        let entry =
            |change: Change| (change.kind.table().to_owned(), change.position, change.record);
        Self { serial, changes: changes.into_iter().map(entry).collect() }
    }
}

fn write_line(file: &mut File, value: &impl Serialize) -> io::Result<u64> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)?;
    Ok(line.len() as u64)
}
