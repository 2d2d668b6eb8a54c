//! What a check found.

use std::sync::Arc;

use crate::diagnose::authorize::Authorization;
use crate::diagnose::case::Case;
use crate::diagnose::world::Known;
use crate::model::{Confidence, Evidence};

pub(super) const NEEDS_LOGS: Outcome = Outcome::Unavailable(Some(
    "CloudTrail logs from around the failure, with us-east-1's",
));
pub(super) const NEEDS_IAM: Outcome =
    Outcome::Unavailable(Some("IAM's state: --iam FILE, or --live"));
pub(super) const SILENT: Outcome = Outcome::Unavailable(None);

pub(crate) enum Outcome {
    Holds(Box<Proof>),
    /// With what speaks against the cause.
    Fails(String),
    /// With the input that would settle it.
    Unavailable(Option<&'static str>),
}

/// How far evidence lifts a cause above the others, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// It adds detail, and the text decides.
    Text,
    Supports,
    /// Nobody has tried again yet.
    OpenRace,
    /// The state shows a fault.
    Shows,
    /// The state shows a fault that would hide any other: a Deny, or something that does not exist.
    Decisive,
    /// The call worked soon after, and nothing was mended.
    ResolvedRace,
}

#[derive(Debug)]
pub(crate) struct Proof {
    pub weight: Weight,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
    pub values: Vec<(&'static str, String)>,
    pub summary: Option<String>,
    /// The evaluation behind it, from which the trace and the fix are built.
    pub authorization: Option<Arc<Authorization>>,
}

impl Proof {
    pub(super) fn new(
        weight: Weight,
        confidence: Confidence,
        evidence: impl IntoIterator<Item = Evidence>,
    ) -> Self {
        Self {
            weight,
            confidence,
            evidence: evidence.into_iter().collect(),
            values: Vec::new(),
            summary: None,
            authorization: None,
        }
    }

    pub(super) fn likely(weight: Weight, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self::new(weight, Confidence::Likely, evidence)
    }

    /// A fact that a logged change shows for the very time, or that an IAM file shows for some time.
    pub(super) fn from_known<T>(
        case: &Case<'_>,
        weight: Weight,
        known: &Known<'_, T>,
        account: &str,
        in_file: &str,
    ) -> Self {
        let remark = |time| {
            if time > case.at {
                ", only after the failure"
            } else {
                ""
            }
        };
        let evidence = known
            .change
            .map(|change| case.world.cite_change(change, remark(change.time)));
        Self::likely(
            weight,
            [evidence.unwrap_or_else(|| case.world.cite_file(account, in_file))],
        )
    }

    pub(super) fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.values.push((name, value.into()));
        self
    }

    pub(super) fn holds(self) -> Outcome {
        Outcome::Holds(Box::new(self))
    }
}
