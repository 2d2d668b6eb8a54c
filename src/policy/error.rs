//! Why a policy document or a line of `simulate --batch` cannot be read.
//!
//! Each message spells out its cause, so none has a `source`: a printed chain would repeat it.

use thiserror::Error;

/// Why a policy document cannot be read.
#[derive(Debug, Error)]
pub(crate) enum PolicyError {
    #[error("the document is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the document has no Statement")]
    NoStatement,
    /// Statements are numbered from 1.
    #[error("statement {number}: {cause}")]
    Statement {
        number: usize,
        cause: StatementError,
    },
}

/// Why one statement cannot be read.
#[derive(Debug, Error)]
pub(crate) enum StatementError {
    #[error("Effect must be Allow or Deny")]
    BadEffect,
    #[error("{0:?} is no policy element")]
    UnknownElement(String),
    #[error("it has both {element} and Not{element}")]
    BothForms { element: &'static str },
    #[error("it has no Action")]
    NoAction,
    #[error("Principal must be \"*\" or an object")]
    BadPrincipal,
    #[error("{0:?} is no kind of principal")]
    UnknownPrincipalKind(String),
    #[error("Condition must be an object")]
    BadCondition,
    #[error("{0} must hold an object")]
    OperatorWithoutObject(String),
    #[error("{0:?} is no condition operator")]
    UnknownOperator(String),
    #[error(transparent)]
    NotScalar(#[from] NotScalar),
}

/// Why a line of `simulate --batch` cannot be read.
#[derive(Debug, Error)]
pub(crate) enum RequestError {
    #[error("{0}")]
    Json(serde_json::Error),
    #[error(transparent)]
    Context(#[from] NotScalar),
    /// `name` is the policy's place in the line, such as `identity_policies[1]`.
    #[error("{name}: {cause}")]
    Policy { name: String, cause: PolicyError },
}

/// An object, a null or a nested list stands where text should.
#[derive(Debug, Error)]
#[error("expected text or a list of text, found {json}")]
pub(crate) struct NotScalar {
    pub json: String,
}
