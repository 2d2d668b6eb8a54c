//! A store's manifest and its batches, as both readers and the writer see them.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(super) const MANIFEST: &str = "iamdx-store.json";
pub(super) const VERSION: u32 = 2;
/// Version 1 remembered damage only in a note, with this between the file and the reason.
const DAMAGE_IN_A_NOTE: &str = " was damaged when imported: ";

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub iamdx_store: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Batch {
    /// Which extractor wrote the parts.
    #[serde(default = "first_extractor")]
    pub extractor: u32,
    /// Paths under the store.
    pub parts: Vec<String>,
    /// A hash for each imported file.
    pub sources: Vec<String>,
    /// What a scan of these events should say about them.
    pub notes: Vec<String>,
    #[serde(default)]
    pub damaged: Vec<Damage>,
    /// Sources that an earlier batch found damaged, and this one whole.
    #[serde(default)]
    pub mended: Vec<String>,
}

/// A source of which some records are not in the store.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Damage {
    pub source: String,
    /// As in `Batch::sources`. Empty if it is not known.
    pub hash: String,
    pub reason: String,
}

fn first_extractor() -> u32 {
    1
}

pub(super) fn is_store(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

/// Where a file waits until it is committed.
pub(super) fn staged(store: &Path, path: &str) -> PathBuf {
    let name = path.rsplit('/').next().unwrap_or(path);
    store.join("staging").join(format!("{name}.tmp"))
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> io::Result<T> {
    serde_json::from_slice(&fs::read(path)?).map_err(|error| {
        io::Error::other(format!(
            "{} is damaged ({error}); import into a new store",
            path.display()
        ))
    })
}

/// In the order of their commits.
pub(super) fn batch_files(store: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(store.join("batches")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !store.join("events").exists() => {
            return Ok(Vec::new());
        }
        listing => listing?,
    };
    let mut paths = listing
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    });
    paths.sort();
    Ok(paths)
}

pub(super) fn batches(store: &Path) -> io::Result<Vec<Batch>> {
    let Manifest {
        iamdx_store: version,
    } = read_json(&store.join(MANIFEST))?;
    if !(1..=VERSION).contains(&version) {
        return Err(io::Error::other(format!(
            "the store has version {version}, and this iamdx reads up to {VERSION}; upgrade iamdx"
        )));
    }
    let mut batches = Vec::new();
    for path in batch_files(store)? {
        let mut batch: Batch = read_json(&path)?;
        if batch
            .parts
            .iter()
            .any(|part| !part.starts_with("events/") || part.contains(".."))
        {
            return Err(io::Error::other(
                "a batch lists a file outside the store; import into a new store",
            ));
        }
        batch.take_damage_from_notes();
        batches.push(batch);
    }
    Ok(batches)
}

impl Batch {
    fn take_damage_from_notes(&mut self) {
        for note in std::mem::take(&mut self.notes) {
            match note.split_once(DAMAGE_IN_A_NOTE) {
                Some((source, reason)) => self.damaged.push(Damage {
                    source: source.into(),
                    hash: String::new(),
                    reason: reason.trim_end_matches('.').into(),
                }),
                None => self.notes.push(note),
            }
        }
    }
}

/// What no later import has mended, by source.
pub(super) fn lasting_damage(batches: &[Batch]) -> BTreeMap<String, Damage> {
    let mut lasting = BTreeMap::new();
    for batch in batches {
        for source in &batch.mended {
            lasting.remove(source);
        }
        for damage in &batch.damaged {
            lasting.insert(damage.source.clone(), damage.clone());
        }
    }
    lasting
}
