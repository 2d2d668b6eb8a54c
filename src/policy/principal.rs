//! The `Principal` element: `document` parses it, and `statement` asks how it names the caller.

use serde_json::Value;

use super::error::StatementError;
use super::request::Request;
use super::scalars::strings;
use crate::model::Arn;

#[derive(Clone, Debug)]
pub(super) enum Principal {
    Anyone,
    /// An account's number, or an ARN.
    Aws(String),
    /// A service or an identity provider.
    Named(String),
}

/// How closely a policy names the caller. That decides which other layers must also allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    /// Delegates to the account's identity policies.
    Account,
    /// Still subject to the role's boundary and session policy.
    Role,
    /// The user or the session itself, or anyone.
    Direct,
}

pub(super) fn parse(element: &Value) -> Result<Vec<Principal>, StatementError> {
    if element == "*" {
        return Ok(vec![Principal::Anyone]);
    }
    let Some(kinds) = element.as_object() else {
        return Err(StatementError::BadPrincipal);
    };
    let mut principals = Vec::new();
    for (kind, names) in kinds {
        for name in strings(names)? {
            principals.push(match kind.to_ascii_lowercase().as_str() {
                "aws" if name == "*" => Principal::Anyone,
                "aws" => Principal::Aws(name),
                "service" | "federated" | "canonicaluser" => Principal::Named(name),
                _ => return Err(StatementError::UnknownPrincipalKind(kind.clone())),
            });
        }
    }
    Ok(principals)
}

impl Principal {
    /// How this names the request's caller; `None` when it names someone else.
    pub fn names(&self, request: &Request) -> Option<Naming> {
        match self {
            Self::Anyone => Some(Naming::Direct),
            Self::Aws(name) => aws_naming(name, request),
            Self::Named(name) => (*name == request.principal).then_some(Naming::Direct),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Anyone => "*",
            Self::Aws(name) | Self::Named(name) => name,
        }
    }
}

fn aws_naming(name: &str, request: &Request) -> Option<Naming> {
    let caller = request.identity()?;
    let named = Arn::parse(name);
    let names_account = match named {
        Some(arn) => arn.resource == "root" && arn.account == caller.account,
        None => name == caller.account,
    };
    if names_account && caller.resource == "root" {
        return Some(Naming::Direct);
    }
    if names_account {
        return Some(Naming::Account);
    }
    let named = named?;
    if named.kind() == "role" {
        named.same_identity(&caller).then_some(Naming::Role)
    } else {
        (name == request.principal).then_some(Naming::Direct)
    }
}
