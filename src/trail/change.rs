//! Successful calls that change who may do what.

use serde_json::Value;

use super::record::Record;
use crate::text::{find_member, member, member_text, printable};
use crate::model::{Arn, EventId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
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
    /// Any SCP or RCP.
    Organization,
}

/// What a change is filed under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Entity(Kind, String, String);

impl Entity {
    pub fn new(kind: Kind, account: &str, name: &str) -> Self {
        let name = match kind {
            Kind::Provider => name
                .split_once("oidc-provider/")
                .map_or(name, |parts| parts.1)
                .trim_start_matches("https://"),
            Kind::Alias => name.split_once("alias/").map_or(name, |parts| parts.1),
            Kind::Key => name.rsplit('/').next().unwrap_or(name),
            Kind::Account | Kind::Organization => "",
            _ => Arn::name_of(name),
        };
        let account = if matches!(kind, Kind::Key | Kind::Bucket | Kind::Organization) {
            ""
        } else {
            account
        };
        Self(
            kind,
            account.to_owned(),
            name.trim_end_matches('/').to_ascii_lowercase(),
        )
    }

    pub fn kind(&self) -> Kind {
        self.0
    }
}

/// A document that the record does not carry is null.
#[derive(Clone, Debug)]
pub(crate) enum Edit {
    /// With its trust policy, key policy or first version.
    Created {
        document: Value,
        boundary: Option<String>,
    },
    Deleted,
    Document(Value),
    DocumentRemoved,
    PutInline(String, Value),
    DeleteInline(String),
    Attach(String),
    Detach(String),
    Boundary(Option<String>),
    /// A role into a profile, a user into a group, or an alias to a key.
    Link(String),
    Unlink(String),
    KeyState(&'static str),
    BlocksPublicAccess(bool),
    /// An access key, a grant or an audience was added.
    Granted,
    Other,
}

impl Edit {
    /// Whether this can make a call work that did not.
    pub fn may_enable(&self) -> bool {
        use Edit::*;
        matches!(
            self,
            Created { .. }
                | Document(_)
                | PutInline(..)
                | Attach(_)
                | Link(_)
                | Granted
                | KeyState("Enabled")
                | BlocksPublicAccess(false)
        )
    }

    /// Records of one second have no order of their own. Tools create, then remove, then add, and delete last.
    pub(super) fn order_in_a_second(&self) -> u8 {
        match self {
            Self::Created { .. } => 0,
            Self::Unlink(_) | Self::Detach(_) | Self::DeleteInline(_) | Self::DocumentRemoved => 1,
            Self::Deleted => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub time: Time,
    pub id: EventId,
    pub entity: Entity,
    /// As the record wrote it.
    pub name: String,
    pub edit: Edit,
    pub operation: String,
    pub account: String,
    pub region: String,
    pub actor: String,
    pub session: String,
    pub by_terraform: bool,
}

/// A pattern that every operation in `describe` fits, with its service before it. SQL engines select by it.
pub(crate) const CHANGE_OPERATIONS: &str = "^(iam|organizations)[.].* (Create|Delete|Put|Attach|Detach|Add|Remove|Update|Set|Move)\
    |^kms[.].* (CreateKey|PutKeyPolicy|(Dis|En)ableKey|(Schedule|Cancel)KeyDeletion|(Create|Update|Delete)Alias|CreateGrant)$\
    |^s3.* (CreateBucket|(Put|Delete)(BucketPolicy|(Bucket|Account)?PublicAccessBlock))$";

pub(super) fn read(record: &Record<'_>) -> Option<Change> {
    let may_change = match record.service {
        "iam" | "organizations" => !record.is_read(),
        "kms" => {
            record.operation.ends_with("Alias")
                || record.operation == "CreateGrant"
                || record.operation.contains("Key") && !record.is_read()
        }
        "s3" | "s3-control" => {
            record.operation.contains("Bucket") && !record.is_read()
                || record.operation.ends_with("AccessBlock")
        }
        _ => false,
    };
    if !may_change || record.operation.starts_with("Generate") {
        return None;
    }
    let whole = record.scrubbed();
    let part = |key| member(&whole, key).unwrap_or(&Value::Null);
    let (kind, name, edit) = describe(
        record.service,
        record.operation,
        part("requestParameters"),
        part("responseElements"),
    )?;
    let clean = |text: &str| printable(text).into_owned();
    Some(Change {
        time: record.time,
        id: record.id,
        entity: Entity::new(kind, record.account, &name),
        name,
        edit,
        operation: clean(record.operation),
        account: clean(record.account),
        region: clean(record.region),
        actor: clean(record.actor),
        session: clean(member_text(part("userIdentity"), "arn").unwrap_or_default()),
        by_terraform: ["Terraform/", "OpenTofu/"]
            .iter()
            .any(|tool| record.fields.agent.text().contains(tool)),
    })
}

fn describe(
    service: &str,
    operation: &str,
    request: &Value,
    response: &Value,
) -> Option<(Kind, String, Edit)> {
    let text = |key: &str| member_text(request, key).map(|text| printable(text).into_owned());
    let answer = |key: &str| {
        find_member(response, key)?
            .as_str()
            .map(|text| printable(text).into_owned())
    };
    let document = |key: &str| member(request, key).cloned().unwrap_or_default();
    let created = |key: &str| Edit::Created {
        document: document(key),
        boundary: text("permissionsBoundary"),
    };
    let (key, profile, provider) = (
        || text("keyId"),
        || text("instanceProfileName"),
        || text("openIDConnectProviderArn"),
    );
    let blocks = || {
        let setting =
            |name| find_member(request, name).is_some_and(|value| value == true || value == "true");
        Edit::BlocksPublicAccess(
            operation.starts_with("Put")
                && (setting("BlockPublicPolicy") || setting("BlockPublicAcls")),
        )
    };
    Some(match (service, operation) {
        ("organizations", "AttachPolicy" | "DetachPolicy" | "UpdatePolicy" | "MoveAccount") => (
            Kind::Organization,
            text("policyId").or_else(|| text("accountId"))?,
            Edit::Other,
        ),
        ("kms", "CreateKey") => (
            Kind::Key,
            answer("arn").or_else(|| answer("keyId"))?,
            created("policy"),
        ),
        ("kms", "PutKeyPolicy") => (Kind::Key, key()?, Edit::Document(document("policy"))),
        ("kms", "CreateGrant") => (Kind::Key, key()?, Edit::Granted),
        ("kms", "DisableKey" | "CancelKeyDeletion") => {
            (Kind::Key, key()?, Edit::KeyState("Disabled"))
        }
        ("kms", "EnableKey") => (Kind::Key, key()?, Edit::KeyState("Enabled")),
        ("kms", "ScheduleKeyDeletion") => (Kind::Key, key()?, Edit::KeyState("PendingDeletion")),
        ("kms", "DeleteKey") => (Kind::Key, key()?, Edit::Deleted),
        ("kms", "CreateAlias" | "UpdateAlias") => (
            Kind::Alias,
            text("aliasName")?,
            Edit::Link(text("targetKeyId")?),
        ),
        ("kms", "DeleteAlias") => (Kind::Alias, text("aliasName")?, Edit::Deleted),
        ("s3", "CreateBucket") => (Kind::Bucket, text("bucketName")?, created("")),
        ("s3", "PutBucketPolicy") => (
            Kind::Bucket,
            text("bucketName")?,
            Edit::Document(document("bucketPolicy")),
        ),
        ("s3", "DeleteBucketPolicy") => (Kind::Bucket, text("bucketName")?, Edit::DocumentRemoved),
        ("s3", "PutBucketPublicAccessBlock" | "DeleteBucketPublicAccessBlock") => {
            (Kind::Bucket, text("bucketName")?, blocks())
        }
        (_, "PutAccountPublicAccessBlock" | "DeleteAccountPublicAccessBlock") => {
            (Kind::Account, "the account".into(), blocks())
        }
        ("iam", "CreateInstanceProfile") => (Kind::Profile, profile()?, created("")),
        ("iam", "DeleteInstanceProfile") => (Kind::Profile, profile()?, Edit::Deleted),
        ("iam", "AddRoleToInstanceProfile") => {
            (Kind::Profile, profile()?, Edit::Link(text("roleName")?))
        }
        ("iam", "RemoveRoleFromInstanceProfile") => {
            (Kind::Profile, profile()?, Edit::Unlink(text("roleName")?))
        }
        ("iam", "CreatePolicy") => (Kind::Policy, text("policyName")?, created("policyDocument")),
        ("iam", "CreatePolicyVersion")
            if member(request, "setAsDefault")
                .is_some_and(|flag| flag == true || flag == "true") =>
        {
            (
                Kind::Policy,
                text("policyArn")?,
                Edit::Document(document("policyDocument")),
            )
        }
        ("iam", "SetDefaultPolicyVersion") => (
            Kind::Policy,
            text("policyArn")?,
            Edit::Document(Value::Null),
        ),
        ("iam", "DeletePolicy") => (Kind::Policy, text("policyArn")?, Edit::Deleted),
        ("iam", "CreateOpenIDConnectProvider") => (
            Kind::Provider,
            answer("openIDConnectProviderArn").or_else(|| text("url"))?,
            created(""),
        ),
        ("iam", "DeleteOpenIDConnectProvider") => (Kind::Provider, provider()?, Edit::Deleted),
        ("iam", "AddClientIDToOpenIDConnectProvider") => {
            (Kind::Provider, provider()?, Edit::Granted)
        }
        ("iam", "CreateServiceLinkedRole") => (Kind::Role, answer("roleName")?, created("")),
        ("iam", "AddUserToGroup") => (
            Kind::User,
            text("userName")?,
            Edit::Link(text("groupName")?),
        ),
        ("iam", "RemoveUserFromGroup") => (
            Kind::User,
            text("userName")?,
            Edit::Unlink(text("groupName")?),
        ),
        ("iam", "CreateAccessKey") => (
            Kind::User,
            text("userName").or_else(|| answer("userName"))?,
            Edit::Granted,
        ),
        ("iam", "UpdateAssumeRolePolicy") => (
            Kind::Role,
            text("roleName")?,
            Edit::Document(document("policyDocument")),
        ),
        ("iam", _) => {
            let kinds = [
                (Kind::Role, "Role", "roleName"),
                (Kind::User, "User", "userName"),
                (Kind::Group, "Group", "groupName"),
            ];
            let (kind, noun, key) = kinds
                .into_iter()
                .find(|(_, noun, _)| operation.contains(noun))?;
            let edit = match operation.split_once(noun)? {
                ("Create", "") => created("assumeRolePolicyDocument"),
                ("Delete", "") => Edit::Deleted,
                ("Put", "Policy") => {
                    Edit::PutInline(text("policyName")?, document("policyDocument"))
                }
                ("Delete", "Policy") => Edit::DeleteInline(text("policyName")?),
                ("Attach", "Policy") => Edit::Attach(text("policyArn")?),
                ("Detach", "Policy") => Edit::Detach(text("policyArn")?),
                ("Put", "PermissionsBoundary") => {
                    Edit::Boundary(Some(text("permissionsBoundary")?))
                }
                ("Delete", "PermissionsBoundary") => Edit::Boundary(None),
                _ => return None,
            };
            (kind, text(key)?, edit)
        }
        _ => return None,
    })
}
