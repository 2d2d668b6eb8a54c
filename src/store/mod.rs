//! Normalised events as partitioned Parquet. docs/store.md describes the format.

mod import;
mod layout;
mod part;

pub(crate) use import::import;
pub(super) use layout::{MANIFEST, is_store, parts};
pub(super) use part::{collect_part, read_part};
