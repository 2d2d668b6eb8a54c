//! The values that every other module exchanges. No I/O happens here.

mod arn;
mod event;
mod report;
mod symptom;
mod time;

pub(crate) use arn::{Arn, arns_in, is_account_id, partition_of};
pub(crate) use event::{Activity, Event, EventId, Occurrence, WebIdentity};
pub use report::{
    Alternative, Confidence, Coverage, Evidence, Facts, Finding, Fix, FixKind, Report, Severity,
    Skipped, Status, StepResult, Suppressed, TraceStep, Unexplained,
};
pub(crate) use symptom::{Layer, PastedError, Symptom};
pub use time::Time;
