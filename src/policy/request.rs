//! A request and its context.

use crate::model::Arn;

/// Condition keys and their values. A key with no values is known to be absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    entries: Vec<(std::borrow::Cow<'static, str>, Vec<String>)>,
    /// Whether a key that is not listed is absent, rather than not known.
    pub complete: bool,
}

impl Context {
    /// The key's values, or `None` when they are not known.
    pub fn get(&self, key: &str) -> Option<&[String]> {
        let entry = self
            .entries
            .iter()
            .rev()
            .find(|(name, _)| name.eq_ignore_ascii_case(key));
        entry
            .map(|(_, values)| values.as_slice())
            .or(self.complete.then_some(&[]))
    }

    pub fn set(
        &mut self,
        key: impl Into<std::borrow::Cow<'static, str>>,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) {
        self.entries
            .push((key.into(), values.into_iter().map(Into::into).collect()));
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// An ARN, a service principal, an identity provider, or `anonymous`.
    pub principal: String,
    pub action: String,
    /// `None` when it is not known.
    pub resource: Option<String>,
    pub resource_account: Option<String>,
    pub context: Context,
}

impl Request {
    /// A request whose context holds the keys that follow from the principal.
    pub fn new(principal: &str, action: &str, resource: Option<&str>) -> Self {
        let mut context = Context::default();
        let arn = identity_arn(principal);
        let is_service = arn.is_none() && is_service_principal(principal);
        if let Some(arn) = arn {
            let kind = match arn.kind() {
                "root" => "Account",
                "user" => "User",
                "federated-user" => "FederatedUser",
                _ => "AssumedRole",
            };
            context.set("aws:PrincipalArn", [Arn::without_session(principal)]);
            context.set("aws:PrincipalAccount", [arn.account]);
            context.set("kms:CallerAccount", [arn.account]);
            context.set("aws:PrincipalType", [kind]);
            context.set("aws:username", (kind == "User").then(|| arn.name()));
        } else if principal == "anonymous" {
            context.set("aws:PrincipalType", ["Anonymous"]);
            context.set("aws:PrincipalAccount", ["anonymous"]);
        }
        context.set(
            "aws:PrincipalIsAWSService",
            (principal != "anonymous").then(|| is_service.to_string()),
        );
        context.set("aws:PrincipalServiceName", is_service.then_some(principal));
        Self {
            principal: principal.into(),
            action: action.into(),
            resource: resource.map(Into::into),
            resource_account: None,
            context,
        }
    }

    /// The caller, when it is a user, role, session or root.
    pub fn identity(&self) -> Option<Arn<'_>> {
        identity_arn(&self.principal)
    }

    pub fn resource_arn(&self) -> Option<Arn<'_>> {
        self.resource.as_deref().and_then(Arn::parse)
    }

    pub fn is_cross_account(&self) -> bool {
        let named = self
            .resource_arn()
            .map(|arn| arn.account)
            .filter(|account| !matches!(*account, "" | "aws" | "*"));
        match (self.identity(), self.resource_account.as_deref().or(named)) {
            (Some(caller), Some(owner)) => caller.account != owner,
            _ => false,
        }
    }

    pub fn assumes_role(&self) -> bool {
        self.action
            .get(..4)
            .is_some_and(|prefix| prefix.eq_ignore_ascii_case("sts:"))
            && self.resource_arn().is_some_and(|arn| arn.is_role())
    }

    /// Trust policies and key policies must allow, even within one account.
    pub fn needs_resource_policy(&self) -> bool {
        self.assumes_role()
            || self
                .resource_arn()
                .is_some_and(|arn| arn.service == "kms" && arn.kind() == "key")
    }
}

fn identity_arn(principal: &str) -> Option<Arn<'_>> {
    Arn::parse(principal).filter(|arn| !arn.kind().ends_with("-provider"))
}

fn is_service_principal(principal: &str) -> bool {
    !principal.starts_with("cognito-identity.")
        && [".amazonaws.com", ".amazonaws.com.cn"]
            .iter()
            .any(|end| principal.ends_with(end))
}
