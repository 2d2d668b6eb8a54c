//! IAM files: what IAM looked like when one was saved, and what it does not show. `None` always
//! means "not collected", never "absent". `state` joins a `Snapshot` with the logged changes.

mod by_name;
mod details;
mod error;
mod format;
mod lookup;
mod merge;
mod parse;

pub(crate) use error::SnapshotError;
pub(crate) use format::{
    Account, Bucket, Gap, Identity, Key, Listing, OrgLevel, Organization, Profile, Provider,
    Snapshot, VERSION,
};
pub(crate) use parse::read;
