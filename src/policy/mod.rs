//! IAM's evaluation logic, offline and pure. What is not known stays apart from what is absent.

mod batch;
mod condition;
mod document;
mod evaluate;
mod glob;
mod principal;
mod request;
mod statement;
#[cfg(test)]
mod tests;
mod trace;

pub use batch::Simulation;
pub(crate) use document::{Policy, document_from};
pub use evaluate::Decision;
pub(crate) use evaluate::{Cited, Evaluation, LayerResult, Level, Stack, evaluate};
pub(crate) use glob::wildcard_match;
pub(crate) use request::Request;
pub(crate) use statement::{Miss, Statement};

/// Three-valued logic: `min` is and, `max` is or.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Truth {
    fn negated_if(self, negate: bool) -> Self {
        match self {
            Self::Yes if negate => Self::No,
            Self::No if negate => Self::Yes,
            same => same,
        }
    }

    fn any(truths: impl Iterator<Item = Self>) -> Self {
        truths.max().unwrap_or(Self::No)
    }
}
