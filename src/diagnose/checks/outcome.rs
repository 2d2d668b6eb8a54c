//! What a check found.

use std::sync::Arc;

use crate::diagnose::case::Case;
use crate::diagnose::cite;
use crate::edit::Change;
use crate::model::{Confidence, Evidence};
use crate::state::{Authorization, Known};
use crate::text::printable;

pub(crate) enum Outcome {
    Holds(Box<Proof>),
    /// With what speaks against the cause.
    Fails(String),
    /// It could be run with this input.
    Needs(Input),
    /// It has nothing to say of this failure.
    Silent,
}

/// Evidence that the user could add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Logs,
    Iam,
    OtherPlaces,
    OwnRecord,
}

impl Input {
    pub fn words(self) -> &'static str {
        match self {
            Self::Logs => "CloudTrail logs from around the failure, with us-east-1's",
            Self::Iam => "IAM's state: --iam FILE, or --live",
            Self::OtherPlaces => {
                "the logs or a snapshot of the account and region that may hold the key"
            }
            Self::OwnRecord => {
                "the failure's own record, which is not in these logs; \
                 events take about five minutes to arrive"
            }
        }
    }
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
    /// For the rule's templates.
    pub values: Vec<(&'static str, String)>,
    /// In place of the rule's own.
    pub summary: Option<String>,
    /// The evaluation behind it, from which the trace and the fix are built.
    pub authorization: Option<Arc<Authorization>>,
    /// The item of `evidence` that a trace shows too, as a step that blocks.
    pub blocking_step: Option<Evidence>,
}

impl Proof {
    pub(super) fn likely(weight: Weight, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self {
            weight,
            confidence: Confidence::Likely,
            evidence: evidence.into_iter().collect(),
            values: Vec::new(),
            summary: None,
            authorization: None,
            blocking_step: None,
        }
    }

    /// A fact that a logged change shows for the very time, or else `in_file` says that the
    /// account's IAM file shows for some time.
    pub(super) fn from_known<T>(
        case: &Case<'_>,
        weight: Weight,
        known: &Known<'_, T>,
        account: &str,
        in_file: &str,
    ) -> Self {
        let evidence = match known.change {
            Some(change) => cite_around(case, change),
            None => cite::file(case.state, account, in_file),
        };
        Self::likely(weight, [evidence])
    }

    /// Whether it shows the cause, and does not only add detail.
    pub fn is_conclusive(&self) -> bool {
        self.weight > Weight::Text && self.confidence > Confidence::Possible
    }

    pub(super) fn rated(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    pub(super) fn summarised(self, summary: &str) -> Self {
        Self {
            summary: Some(printable(summary).into_owned()),
            ..self
        }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.values.push((name, value.into()));
        self
    }

    pub(super) fn holds(self) -> Outcome {
        Outcome::Holds(Box::new(self))
    }
}

/// Cites a change that may lie on either side of the failure.
pub(super) fn cite_around(case: &Case<'_>, change: &Change) -> Evidence {
    let remark = if change.time > case.at {
        ", only after the failure"
    } else {
        ""
    };
    cite::change_with(case.state, change, remark)
}
