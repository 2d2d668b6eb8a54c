//! Adds logs to a store.

use std::path::Path;

use super::connection::Connection;
use super::error::{Error, Result};
use super::sources::Sources;
use crate::store::{self, Imported};
use crate::trail::Progress;

pub(crate) fn import(sources: &Sources, store: &Path, progress: &Progress) -> Result<Imported> {
    let inputs = sources.list_logs(&Connection::new(&sources.aws, progress))?;
    let imported = store::import(&inputs, store, progress).map_err(|cause| Error::Import {
        store: store.into(),
        cause,
    })?;
    if imported.coverage.records == 0 && imported.already_there == 0 {
        return Err(Error::NoRecords(imported.coverage.into()));
    }
    Ok(imported)
}
