//! Finds, inflates and decodes CloudTrail logs, and answers questions about what they show.

pub(crate) mod change;
pub(crate) mod collect;
mod failure;
mod fields;
mod frames;
pub(crate) mod history;
mod identity;
mod json;
pub(crate) mod load;
pub(crate) mod names;
pub(crate) mod noise;
pub(crate) mod read;
pub(crate) mod record;
mod reread;
pub(crate) mod source;

pub(crate) use change::CHANGE_OPERATIONS;
pub(crate) use failure::event_from_json;
pub(crate) use history::{Failure, History, Sighting, Stamp};
pub(crate) use load::{Progress, load};
pub(crate) use names::name_key;
#[cfg(feature = "internals")]
pub(crate) use read::athena_struct;
pub(crate) use reread::{RereadError, activity_around, record_of};
pub(crate) use source::{Inputs, Scope, Source};
