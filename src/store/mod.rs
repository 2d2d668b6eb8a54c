//! Events as partitioned Parquet. docs/store.md describes the format.

mod import;
mod layout;
mod listing;
mod part;
mod row;
mod writer;

pub(crate) use import::{Imported, import};
pub(crate) use listing::add_if_store;
