//! The things in IAM that an edit can be made to.

use crate::model::Arn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum EntityKind {
    Role,
    User,
    Group,
    Profile,
    Policy,
    Provider,
    Key,
    Alias,
    Bucket,
    /// The account's Block Public Access settings.
    Account,
    /// Any SCP or RCP, where it is not known which accounts it is over.
    Organization,
    /// A root, unit or account, as the holder of SCPs.
    ScpLevel,
    /// A root, unit or account, as the holder of RCPs.
    RcpLevel,
}

/// What an edit is filed under. It is the same whether a call gave a name or an ARN.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Entity {
    kind: EntityKind,
    /// Empty where the name is unique across accounts.
    account: String,
    /// In lower case, as IAM's names are unique whatever their case.
    name: String,
}

impl Entity {
    pub fn new(kind: EntityKind, account: &str, name: &str) -> Self {
        use EntityKind::*;
        let name = match kind {
            Provider => after(name, "oidc-provider/").trim_start_matches("https://"),
            Alias => after(name, "alias/"),
            Key => name.rsplit('/').next().unwrap_or(name),
            Account | Organization => "",
            _ => Arn::name_of(name),
        };
        let account = match kind {
            Key | Bucket | Organization | ScpLevel | RcpLevel => "",
            _ => account,
        };
        Self {
            kind,
            account: account.to_owned(),
            name: name.trim_end_matches('/').to_ascii_lowercase(),
        }
    }

    /// The role behind a role's or a session's ARN, else the user.
    pub fn principal(arn: Arn<'_>) -> Self {
        let kind = if arn.is_role() {
            EntityKind::Role
        } else {
            EntityKind::User
        };
        Self::new(kind, arn.account, arn.name())
    }

    pub fn kind(&self) -> EntityKind {
        self.kind
    }
}

fn after<'t>(text: &'t str, mark: &str) -> &'t str {
    text.split_once(mark).map_or(text, |(_, rest)| rest)
}
