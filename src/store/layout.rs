//! A store's files, and the order of writing that survives a kill: parts are staged, one rename commits the batch that
//! lists them, and only then do they move to where other tools look.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::trail::source::Scope;

pub(crate) const MANIFEST: &str = "iamdx-store.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    iamdx_store: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Batch {
    /// Paths under the store.
    pub parts: Vec<String>,
    /// A hash for each imported file.
    pub sources: Vec<String>,
    /// What a scan of these events should say about them.
    pub notes: Vec<String>,
}

pub(crate) fn is_store(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> io::Result<T> {
    serde_json::from_slice(&fs::read(path)?).map_err(|error| {
        io::Error::other(format!(
            "{} is damaged ({error}); import into a new store",
            path.display()
        ))
    })
}

fn batches(store: &Path) -> io::Result<Vec<Batch>> {
    let Manifest {
        iamdx_store: version,
    } = read_json(&store.join(MANIFEST))?;
    if version != VERSION {
        return Err(io::Error::other(format!(
            "the store has version {version}, and this iamdx reads {VERSION}; upgrade iamdx"
        )));
    }
    let listing = fs::read_dir(store.join("batches"));
    if listing
        .as_ref()
        .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        && !store.join("events").exists()
    {
        return Ok(Vec::new());
    }
    let mut paths = listing?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    });
    paths.sort();
    let batches: Vec<Batch> = paths
        .iter()
        .map(|path| read_json(path))
        .collect::<io::Result<_>>()?;
    if batches
        .iter()
        .flat_map(|batch| &batch.parts)
        .any(|part| !part.starts_with("events/") || part.contains(".."))
    {
        return Err(io::Error::other(
            "a batch lists a file outside the store; import into a new store",
        ));
    }
    Ok(batches)
}

fn staged(store: &Path, part: &str) -> PathBuf {
    store
        .join("staging")
        .join(format!("{}.tmp", part.rsplit('/').next().unwrap_or(part)))
}

/// The committed parts in scope, and the store's notes.
pub(crate) fn parts(store: &Path, scope: &Scope) -> io::Result<(Vec<PathBuf>, Vec<String>)> {
    let in_scope = |part: &&String| {
        part.split('/')
            .filter_map(|folder| folder.split_once('='))
            .all(|(key, value)| match key {
                "account" => scope.has_account(value),
                "region" => scope.has_region(value),
                _ => scope.has_date(&value.replace('-', "/")),
            })
    };
    let batches = batches(store)?;
    let place = |part: &String| {
        Some(staged(store, part))
            .filter(|path| path.exists())
            .unwrap_or_else(|| store.join(part))
    };
    let mut notes: Vec<_> = batches
        .iter()
        .flat_map(|batch| batch.notes.clone())
        .collect();
    notes.sort();
    notes.dedup();
    Ok((
        batches
            .iter()
            .flat_map(|batch| &batch.parts)
            .filter(in_scope)
            .map(place)
            .collect(),
        notes,
    ))
}

/// The one writer of a store.
pub(super) struct Writer {
    store: PathBuf,
    batches: usize,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
}

fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_data()
}

impl Writer {
    /// Opens or creates the store and completes what a killed writer left. Also gives the files already imported.
    pub fn open(store: &Path) -> io::Result<(Self, HashSet<String>)> {
        fs::create_dir_all(store)?;
        let is_foreign = |entry: fs::DirEntry| {
            !["lock", "staging", MANIFEST]
                .iter()
                .any(|own| entry.file_name() == *own)
        };
        if fs::read_dir(store)?.flatten().any(is_foreign) && !is_store(store) {
            return Err(io::Error::other(
                "the folder holds other files and is no store; name a new or empty folder",
            ));
        }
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
        fs::create_dir_all(store.join("staging"))?;
        let mut writer = Self {
            store: store.to_owned(),
            batches: 0,
            _lock: lock,
        };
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
        batches.iter().try_for_each(|batch| writer.publish(batch))?;
        fs::read_dir(store.join("staging"))?
            .try_for_each(|entry| fs::remove_file(entry?.path()))?;
        writer.batches = batches.len();
        Ok((
            writer,
            batches
                .into_iter()
                .flat_map(|batch| batch.sources)
                .collect(),
        ))
    }

    /// Writes a part that no reader sees until a batch lists it.
    pub fn stage(store: &Path, part: &str, bytes: &[u8]) -> io::Result<()> {
        write_durably(&staged(store, part), bytes)
    }

    pub fn commit(&mut self, batch: &Batch) -> io::Result<()> {
        self.batches += 1;
        self.replace(&format!("batches/{:08}.json", self.batches), batch)?;
        self.publish(batch)
    }

    fn replace(&self, path: &str, content: &impl Serialize) -> io::Result<()> {
        let draft = staged(&self.store, path);
        write_durably(&draft, &serde_json::to_vec_pretty(content)?)?;
        fs::rename(draft, self.store.join(path))
    }

    fn publish(&self, batch: &Batch) -> io::Result<()> {
        for part in batch
            .parts
            .iter()
            .filter(|part| staged(&self.store, part).exists())
        {
            let path = self.store.join(part);
            fs::create_dir_all(path.parent().unwrap_or(&self.store))?;
            fs::rename(staged(&self.store, part), path)?;
        }
        Ok(())
    }
}
