//! Words a verdict, or a group of verdicts with one cause, as the report shows it.

mod facts;
mod word;

pub(super) use word::{Wording, blank, unexplained};
