//! One of the calls behind a finding, as a baseline remembers it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::time::Time;

const HASH_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct KnownCall {
    /// The action, and for S3 objects their first folder. A redacted baseline has its hash.
    pub call: String,
    /// Its last failure, if it then worked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved_after: Option<Time>,
}

impl KnownCall {
    pub fn hash_of(call: &str) -> String {
        let digest = Sha256::digest(call);
        digest[..HASH_BYTES]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}
