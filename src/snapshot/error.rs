//! What can be wrong with an IAM file.

use crate::policy::PolicyError;
use crate::text::NotText;

const EXPECTED: &str = "give the JSON output of `aws iam get-account-authorization-details`, \
    `list-instance-profiles`, `list-roles` or `list-open-id-connect-providers`, or of \
    `iamdx snapshot`";

/// Nothing of the file can be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SnapshotError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("it is larger than {mebibytes} MiB; give one file an account")]
    TooLarge { mebibytes: usize },
    #[error("it is not whole JSON ({0}); {EXPECTED}")]
    NotJson(serde_json::Error),
    #[error("it holds no JSON; {EXPECTED}")]
    Empty,
    #[error("it is no IAM file that iamdx knows; {EXPECTED}")]
    UnknownKind,
    #[error("the snapshot has version {found}, and this iamdx reads {known}; upgrade iamdx")]
    Version { found: String, known: u32 },
    #[error("the snapshot is damaged ({0}); take it again")]
    Damaged(serde_json::Error),
}

/// A part of the file cannot be used, and counts as unknown.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("an entry has no Arn; export it again without --query")]
    NoArn,
    #[error("an instance profile has no Roles list; export it again without --query")]
    NoRoles,
    #[error("a policy of {owner} is unreadable and counts as unknown ({cause})")]
    Policy { owner: String, cause: PolicyError },
}
