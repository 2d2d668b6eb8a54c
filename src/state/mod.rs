//! `IamState`: what IAM looked like at any moment, and what it makes of a request.
//!
//! It joins the two kinds of evidence, a `Snapshot` and the changes in a `History`. Further edits
//! can be laid over it, so "does this fix work?" is the same question as "was this call allowed?".

mod authorize;
mod home;
mod iam_state;
mod identity;
mod known;
mod profile;
#[cfg(test)]
mod tests;

pub(crate) use authorize::{Authorization, Route};
pub(crate) use home::Home;
pub(crate) use iam_state::IamState;
pub(crate) use identity::{Boundary, trust_policy_name};
pub(crate) use known::Known;
pub(crate) use profile::Occupant;
