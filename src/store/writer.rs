//! The order of writing that survives a kill: parts are staged, one rename commits the batch that
//! lists them, and only then do they move to where other tools look.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::layout::{Batch, MANIFEST, Manifest, VERSION, batch_files, batches, is_store, staged};

/// The one writer of a store.
pub(super) struct Writer {
    store: PathBuf,
    /// The highest number that a batch has. Some below it may be missing.
    pub last_batch: u64,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
}

fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_data()
}

fn lock(store: &Path) -> io::Result<File> {
    let lock = File::options()
        .create(true)
        .append(true)
        .open(store.join("lock"))?;
    lock.try_lock().map_err(|error| match error {
        fs::TryLockError::WouldBlock => {
            io::Error::other("another import is writing to it; wait for that to end")
        }
        fs::TryLockError::Error(error) => error,
    })?;
    Ok(lock)
}

fn holds_other_files(store: &Path) -> io::Result<bool> {
    let mut names = fs::read_dir(store)?
        .flatten()
        .map(|entry| entry.file_name());
    Ok(names.any(|name| name != "lock" && name != "staging" && name != MANIFEST))
}

impl Writer {
    /// Opens or creates the store and completes what a killed writer left. Also gives its batches.
    pub fn open(store: &Path) -> io::Result<(Self, Vec<Batch>)> {
        fs::create_dir_all(store)?;
        if holds_other_files(store)? && !is_store(store) {
            return Err(io::Error::other(
                "the folder holds other files and is no store; name a new or empty folder",
            ));
        }
        let mut writer = Self {
            store: store.to_owned(),
            last_batch: 0,
            _lock: lock(store)?,
        };
        fs::create_dir_all(store.join("staging"))?;
        if !is_store(store) {
            writer.replace(
                MANIFEST,
                &Manifest {
                    iamdx_store: VERSION,
                },
            )?;
        }
        let batches = batches(store)?;
        fs::create_dir_all(store.join("batches"))?;
        for batch in &batches {
            writer.publish(batch)?;
        }
        for entry in fs::read_dir(store.join("staging"))? {
            fs::remove_file(entry?.path())?;
        }
        let files = batch_files(store)?;
        let numbers = files
            .iter()
            .filter_map(|path| path.file_stem()?.to_str()?.parse().ok());
        writer.last_batch = numbers.max().unwrap_or(0);
        Ok((writer, batches))
    }

    /// Writes a part that no reader sees until a batch lists it.
    pub fn stage(store: &Path, part: &str, bytes: &[u8]) -> io::Result<()> {
        write_durably(&staged(store, part), bytes)
    }

    pub fn commit(&mut self, batch: &Batch) -> io::Result<()> {
        // First, so that an older iamdx never meets a part that it would misread.
        self.replace(
            MANIFEST,
            &Manifest {
                iamdx_store: VERSION,
            },
        )?;
        self.last_batch += 1;
        self.replace(&format!("batches/{:08}.json", self.last_batch), batch)?;
        self.publish(batch)
    }

    fn replace(&self, path: &str, content: &impl Serialize) -> io::Result<()> {
        let draft = staged(&self.store, path);
        write_durably(&draft, &serde_json::to_vec_pretty(content)?)?;
        fs::rename(draft, self.store.join(path))
    }

    fn publish(&self, batch: &Batch) -> io::Result<()> {
        for part in &batch.parts {
            let waiting = staged(&self.store, part);
            if waiting.exists() {
                let path = self.store.join(part);
                fs::create_dir_all(path.parent().unwrap_or(&self.store))?;
                fs::rename(waiting, path)?;
            }
        }
        Ok(())
    }
}
