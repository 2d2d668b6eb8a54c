//! What IAM looked like, and what is not known about it. `None` always means "not collected", never "absent".

mod format;
mod parse;

use std::collections::BTreeMap;

pub(crate) use format::{
    Account, Bucket, Gap, Identity, Key, Listing, OrgLevel, Organization, Profile, Provider,
    Snapshot, VERSION,
};
pub(crate) use parse::read;

/// IAM's names are unique whatever their letter case.
pub(crate) fn named<'m, T>(entities: &'m BTreeMap<String, T>, name: &str) -> Option<&'m T> {
    entities.get(name).or_else(|| {
        entities
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, entity)| entity)
    })
}
