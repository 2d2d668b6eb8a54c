//! One failure as the rules see it, whether it was pasted or logged.

use serde::{Deserialize, Serialize};

use super::Facts;

/// A kind of policy that can refuse a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layer {
    Scp,
    Rcp,
    Endpoint,
    Trust,
    Resource,
    Identity,
    Boundary,
    Session,
}

impl Layer {
    pub fn id(self) -> &'static str {
        self.names().0
    }

    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Scp => ("scp", "service control policies"),
            Self::Rcp => ("rcp", "resource control policies"),
            Self::Endpoint => ("endpoint", "VPC endpoint policy"),
            Self::Trust => ("trust", "trust policy"),
            Self::Resource => ("resource", "resource policy"),
            Self::Identity => ("identity", "identity policies"),
            Self::Boundary => ("boundary", "permissions boundary"),
            Self::Session => ("session", "session policy"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Symptom {
    /// The error on one line, without secrets or control characters.
    pub text: String,
    /// What surrounds it: neighbouring lines of a paste, or a record's user agent and parameters.
    pub nearby: String,
    pub facts: Facts,
    /// Every error code in the text, normalised. Wrappers put several in one message.
    pub codes: Vec<String>,
    pub denied: bool,
    /// The layer that AWS's message names.
    pub layer: Option<Layer>,
    pub explicit_deny: bool,
    pub deny_policy: Option<String>,
    /// Request context from a decoded authorization message.
    pub context: Vec<(String, Vec<String>)>,
}

impl Symptom {
    /// Adds what another account of the same failure knows: its record, or its decoded message.
    pub fn absorb(&mut self, other: Self) {
        if other.layer > self.layer || other.facts.action.is_some() && self.facts.action.is_none() {
            self.text = format!("{} {}", other.text, self.text);
            (self.layer, self.explicit_deny, self.deny_policy) =
                (other.layer, other.explicit_deny, other.deny_policy);
        }
        self.denied |= other.denied;
        self.codes.extend(other.codes);
        self.context.extend(other.context);
        self.nearby = format!("{} {}", self.nearby, other.nearby);
        let (own, other) = (&mut self.facts, other.facts);
        for (own, other) in [
            (&mut own.error_code, other.error_code),
            (&mut own.action, other.action),
            (&mut own.principal, other.principal),
            (&mut own.resource, other.resource),
            (&mut own.service, other.service),
            (&mut own.operation, other.operation),
            (&mut own.caller, other.caller),
        ] {
            *own = own.take().or(other);
        }
        (own.account, own.region) = (
            other.account.or(own.account.take()),
            other.region.or(own.region.take()),
        );
    }
}

/// One distinct error in a paste.
#[derive(Clone, Debug)]
pub(crate) struct PastedError {
    pub symptom: Symptom,
    /// Where it first appears, from 1.
    pub line: u64,
    /// Its last line, for telling whether another error follows it directly.
    pub last_line: u64,
    /// Whether a tool framed it as one error, so that it stands apart from its neighbours.
    pub is_framed: bool,
    /// A pasted CloudTrail record, as JSON.
    pub record: Option<String>,
}
