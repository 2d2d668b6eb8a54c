//! The places that logs come from.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::{Skipped, Time, is_account_id};
use crate::store;
use crate::text::counted;

pub(crate) type Reader = Box<dyn Read + Send>;
pub(crate) type Opener = Arc<dyn Fn() -> io::Result<Reader> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    /// One Parquet file of a store.
    Part(PathBuf),
    Stream(Opener),
    /// A pipe's content, in a file without a name that goes when the process does.
    Spooled(Arc<File>),
    /// An object whose reading mostly waits on the network. Its version changes with its content.
    Remote {
        open: Opener,
        version: String,
    },
}

#[derive(Clone)]
pub(crate) struct Source {
    pub name: String,
    pub(crate) place: Place,
    /// The user named it, so it is an error if it holds no records.
    pub(crate) named: bool,
}

impl Source {
    pub fn bytes(name: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self::stream(
            name,
            Arc::new(move || Ok(Box::new(Cursor::new(Arc::clone(&bytes))))),
        )
    }

    pub fn stream(name: &str, open: Opener) -> Self {
        Self {
            name: name.to_owned(),
            place: Place::Stream(open),
            named: true,
        }
    }

    pub fn remote(name: String, version: String, open: Opener) -> Self {
        Self {
            name,
            place: Place::Remote { open, version },
            named: false,
        }
    }

    /// The same source, able to be read more than once even if it is a pipe.
    pub fn rereadable(&self) -> io::Result<Self> {
        if !matches!(&self.place, Place::Stream(_))
            && !matches!(&self.place, Place::File(path) if path.exists() && !path.is_file())
        {
            return Ok(self.clone());
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut self.open()?, &mut copy)?;
        Ok(Self {
            place: Place::Spooled(Arc::new(copy)),
            ..self.clone()
        })
    }

    pub(crate) fn open(&self) -> io::Result<Reader> {
        match &self.place {
            Place::File(path) | Place::Part(path) => Ok(Box::new(File::open(path)?)),
            Place::Spooled(file) => {
                let mut file = Arc::clone(file);
                file.rewind()?;
                Ok(Box::new(file))
            }
            Place::Stream(open) | Place::Remote { open, .. } => open(),
        }
    }
}

/// The partitions of a bucket or store to read. Empty lists allow all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub accounts: Vec<String>,
    pub regions: Vec<String>,
    pub from: Option<Time>,
    pub to: Option<Time>,
}

impl Scope {
    pub fn has_account(&self, account: &str) -> bool {
        self.accounts.is_empty()
            || !is_account_id(account)
            || self.accounts.iter().any(|wanted| wanted == account)
    }

    pub fn has_region(&self, region: &str) -> bool {
        self.regions.is_empty() || self.regions.iter().any(|wanted| wanted == region)
    }

    /// Takes a year, a month or a day, as `2026`, `2026/03` or `2026/03/09`.
    pub fn has_date(&self, date: &str) -> bool {
        let cut = |time: Time| {
            time.format("%Y/%m/%d")
                .chars()
                .take(date.len())
                .collect::<String>()
        };
        self.from.is_none_or(|from| *date >= *cut(from))
            && self.to.is_none_or(|to| *date <= *cut(to))
    }

    /// What this scope leaves unread, for the report.
    pub fn note(&self, place: &str) -> Option<String> {
        let list = |noun, names: &[String]| {
            (!names.is_empty()).then(|| format!("{noun} other than {}", names.join(", ")))
        };
        let day = |side, time: Option<Time>| {
            time.map(|time| format!("days {side} {}", time.format("%Y-%m-%d")))
        };
        let parts = [
            list("accounts", &self.accounts),
            list("regions", &self.regions),
            day("before", self.from),
            day("after", self.to),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("Not read from {place}: {}.", parts.join("; ")))
    }
}

/// Sources, and what went wrong or was left out while listing them.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    pub sources: Vec<Source>,
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
    /// Records that a SQL engine read and did not return.
    pub summarised_records: u64,
    /// The region where IAM logs was read, even if it had no events.
    pub has_iam_region: bool,
}

impl Inputs {
    /// Adds a file, a folder, a store, or `-` for standard input.
    pub fn add_path(&mut self, path: &Path, scope: &Scope) {
        let name = path.display().to_string();
        if name == "-" {
            self.sources.push(Source::stream(
                "standard input",
                Arc::new(|| Ok(Box::new(io::stdin()))),
            ));
        } else if store::is_store(path) {
            self.add_store(path, scope);
        } else if path.is_dir() {
            self.add_folder(path, scope);
        } else {
            self.sources.push(Source {
                name,
                place: Place::File(path.to_owned()),
                named: true,
            });
        }
    }

    fn add_store(&mut self, path: &Path, scope: &Scope) {
        let name = path.display().to_string();
        match store::parts(path, scope) {
            Ok((parts, notes)) => {
                self.sources.extend(parts.into_iter().map(|part| Source {
                    name: part.display().to_string(),
                    place: Place::Part(part),
                    named: true,
                }));
                self.notes
                    .extend(notes.into_iter().chain(scope.note(&name)));
            }
            Err(cause) => self.skipped.push(Skipped::new(&name, cause)),
        }
    }

    fn add_folder(&mut self, folder: &Path, scope: &Scope) {
        let before = (self.sources.len(), self.skipped.len());
        let (mut linked, mut special) = (HashSet::new(), 0);
        let mut walk = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .sort_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()))
            .into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                // Links that meet again would otherwise multiply the walk.
                Ok(entry)
                    if entry.file_type().is_dir()
                        && entry.path_is_symlink()
                        && !linked.insert(entry.path().canonicalize().ok()) =>
                {
                    walk.skip_current_dir();
                }
                Ok(entry) if entry.file_name() == store::MANIFEST => {
                    self.add_store(entry.path().parent().unwrap_or(folder), scope);
                    walk.skip_current_dir();
                }
                Ok(entry) if entry.file_type().is_file() => {
                    self.sources.push(Source {
                        name: entry.path().display().to_string(),
                        place: Place::File(entry.into_path()),
                        named: false,
                    });
                }
                Ok(entry) => special += usize::from(!entry.file_type().is_dir()),
                Err(error) => {
                    let path = error.path().unwrap_or(folder).display().to_string();
                    let cause = error.io_error().map_or(
                        "a symbolic link leads back to its own folder; remove the link".into(),
                        explain_io,
                    );
                    self.skipped.push(Skipped::new(&path, cause));
                }
            }
        }
        if special > 0 {
            self.notes.push(format!(
                "Not read in {}: {}.",
                folder.display(),
                counted(special, "socket, pipe or device")
            ));
        }
        if before == (self.sources.len(), self.skipped.len()) {
            self.skipped.push(Skipped::new(
                &folder.display().to_string(),
                "the folder holds no files",
            ));
        }
    }
}

pub(crate) fn explain_io(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder; check the path".into(),
        io::ErrorKind::PermissionDenied => {
            "permission denied; make it readable to this user".into()
        }
        io::ErrorKind::UnexpectedEof => "the file is cut short; download it again".into(),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            format!("the file is corrupt ({error}); download it again")
        }
        _ => error.to_string(),
    }
}
