//! Normalised events as partitioned Parquet. docs/store.md describes the format.

mod import;
mod layout;
mod part;

pub(crate) use import::{Imported, import};
pub(crate) use layout::{MANIFEST, is_store, parts};
pub(crate) use part::{collect_part, read_part};
