//! The places that logs come from.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::builder::BatchBuilder;
use super::record::Record;
use crate::model::{Skipped, Time, is_account_id};
use crate::text::counted;

pub(crate) type Reader = Box<dyn Read + Send>;
pub(crate) type Opener = Arc<dyn Fn() -> io::Result<Reader> + Send + Sync>;

/// Events that are in columns already. `store` implements it.
pub(crate) trait Stored: Send + Sync {
    /// `source` is the index that its failures are to be found again by.
    fn add_to(&self, batch: &mut BatchBuilder, source: u32) -> io::Result<()>;

    /// With only the stored fields, where a record was not kept whole.
    fn each_record(&self, visit: &mut dyn FnMut(&Record<'_>)) -> io::Result<()>;
}

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    /// One Parquet file of a store.
    Stored(Arc<dyn Stored>),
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

    pub fn stored(name: String, part: Arc<dyn Stored>) -> Self {
        Self {
            name,
            place: Place::Stored(part),
            named: true,
        }
    }

    fn file(path: PathBuf, named: bool) -> Self {
        Self {
            name: path.display().to_string(),
            place: Place::File(path),
            named,
        }
    }

    /// The same source, able to be read more than once even if it is a pipe.
    pub fn rereadable(&self) -> io::Result<Self> {
        let is_pipe = match &self.place {
            Place::Stream(_) => true,
            Place::File(path) => path.exists() && !path.is_file(),
            _ => false,
        };
        if !is_pipe {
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
            Place::File(path) => Ok(Box::new(File::open(path)?)),
            Place::Stored(_) => Err(io::Error::other(
                "it is part of a store; import the logs themselves",
            )),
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
        self.regions.is_empty()
            || self
                .regions
                .iter()
                .any(|wanted| wanted.eq_ignore_ascii_case(region))
    }

    /// Takes a year, a month or a day, as `2026`, `2026/03` or `2026/03/09`.
    pub fn has_date(&self, date: &str) -> bool {
        let [from, to] = [self.from, self.to].map(|time| {
            Some(
                time?
                    .format("%Y/%m/%d")
                    .chars()
                    .take(date.len())
                    .collect::<String>(),
            )
        });
        from.is_none_or(|from| *date >= *from) && to.is_none_or(|to| *date <= *to)
    }

    /// What this scope leaves unread, for the report.
    pub fn note(&self, place: &str) -> Option<String> {
        let mut parts = Vec::new();
        for (noun, names) in [("accounts", &self.accounts), ("regions", &self.regions)] {
            if !names.is_empty() {
                parts.push(format!("{noun} other than {}", names.join(", ")));
            }
        }
        for (side, time) in [("before", self.from), ("after", self.to)] {
            if let Some(time) = time {
                parts.push(format!("days {side} {}", time.format("%Y-%m-%d")));
            }
        }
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
    /// Adds a file, a folder, or `-` for standard input. `add_store` is offered each folder first,
    /// and says whether it took it.
    pub fn add_path(&mut self, path: &Path, add_store: &dyn Fn(&mut Self, &Path) -> bool) {
        if path == Path::new("-") {
            self.sources.push(Source::stream(
                "standard input",
                Arc::new(|| Ok(Box::new(io::stdin()))),
            ));
        } else if path.is_dir() {
            self.add_folder(path, add_store);
        } else {
            self.sources.push(Source::file(path.to_owned(), true));
        }
    }

    fn add_folder(&mut self, folder: &Path, add_store: &dyn Fn(&mut Self, &Path) -> bool) {
        let before = (self.sources.len(), self.skipped.len());
        let mut has_store = false;
        let mut linked = HashSet::new();
        let mut special = 0;
        let mut walk = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .sort_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()))
            .into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    // Links that meet again would otherwise multiply the walk.
                    if entry.path_is_symlink() && !linked.insert(entry.path().canonicalize().ok()) {
                        walk.skip_current_dir();
                    } else if add_store(self, entry.path()) {
                        has_store = true;
                        walk.skip_current_dir();
                    }
                }
                Ok(entry) if entry.file_type().is_file() => {
                    self.sources.push(Source::file(entry.into_path(), false))
                }
                Ok(_) => special += 1,
                Err(error) => self.skipped.push(unwalkable(folder, &error)),
            }
        }
        let name = folder.display().to_string();
        if special > 0 {
            let special = counted(special, "socket, pipe or device");
            self.notes.push(format!("Not read in {name}: {special}."));
        }
        if !has_store && before == (self.sources.len(), self.skipped.len()) {
            self.skipped
                .push(Skipped::new(&name, "the folder holds no files"));
        }
    }
}

fn unwalkable(folder: &Path, error: &walkdir::Error) -> Skipped {
    let path = error.path().unwrap_or(folder).display().to_string();
    match error.io_error() {
        Some(cause) => Skipped::new(&path, explain_io(cause)),
        None => Skipped::new(
            &path,
            "a symbolic link leads back to its own folder; remove the link",
        ),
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
