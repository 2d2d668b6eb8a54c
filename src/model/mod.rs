//! The values that every other module exchanges. No I/O happens here.

mod arn;
pub(crate) mod bounded;
mod event;
mod report;
pub(crate) mod secrets;
mod symptom;
pub(crate) mod text;
mod time;

pub(crate) use arn::{Arn, arns_in, is_account_id, partition_of};
pub(crate) use event::{Activity, Event, EventId, Occurrence, WebIdentity};
pub use report::{
    Alternative, Confidence, Coverage, Evidence, Facts, Finding, Fix, FixKind, Report, Severity,
    Skipped, Status, StepResult, Suppressed, TraceStep, Unexplained,
};
pub(crate) use symptom::{Layer, PastedError, Symptom};
pub use time::Time;

/// A regular expression from a literal, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("a literal pattern is valid")
        });
        &*COMPILED
    }};
}
pub(crate) use pattern;
