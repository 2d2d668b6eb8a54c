//! The `Principal` element.

use serde_json::Value;

use super::document::strings;
use super::request::Request;
use crate::model::Arn;

#[derive(Clone, Debug)]
pub(super) enum Principal {
    Anyone,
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
    Direct,
}

pub(super) fn parse(element: &Value) -> Result<Vec<Principal>, String> {
    if element == "*" {
        return Ok(vec![Principal::Anyone]);
    }
    let mut principals = Vec::new();
    for (kind, names) in element
        .as_object()
        .ok_or("Principal must be \"*\" or an object")?
    {
        for name in strings(names)? {
            principals.push(match kind.to_ascii_lowercase().as_str() {
                "aws" if name == "*" => Principal::Anyone,
                "aws" => Principal::Aws(name),
                "service" | "federated" | "canonicaluser" => Principal::Named(name),
                _ => return Err(format!("{kind:?} is no kind of principal")),
            });
        }
    }
    Ok(principals)
}

impl Principal {
    pub fn names(&self, request: &Request) -> Option<Naming> {
        let name = match self {
            Self::Anyone => return Some(Naming::Direct),
            Self::Named(name) => return (*name == request.principal).then_some(Naming::Direct),
            Self::Aws(name) => name,
        };
        let caller = request.identity()?;
        let named = Arn::parse(name);
        if named.map_or(name == caller.account, |arn| {
            arn.resource == "root" && arn.account == caller.account
        }) {
            return Some(if caller.resource == "root" {
                Naming::Direct
            } else {
                Naming::Account
            });
        }
        let named = named?;
        if named.kind() == "role" {
            return named.same_identity(&caller).then_some(Naming::Role);
        }
        (*name == request.principal).then_some(Naming::Direct)
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Anyone => "*",
            Self::Aws(name) | Self::Named(name) => name,
        }
    }
}
