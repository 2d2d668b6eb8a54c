//! Successful calls that change who may do what.

use serde_json::Value;

use super::record::Record;
use crate::edit::{Change, Edit, EditKind, Entity, EntityKind, KeyState};
use crate::text::{find_member, member, member_text, printable};

/// A pattern that every operation in `describe` fits, with its service before it. SQL engines select by it.
pub(crate) const CHANGE_OPERATIONS: &str = "^(iam|organizations)[.].* (Create|Delete|Put|Attach|Detach|Add|Remove|Update|Set|Move)\
    |^kms[.].* (CreateKey|PutKeyPolicy|(Dis|En)ableKey|(Schedule|Cancel)KeyDeletion|(Create|Update|Delete)Alias|CreateGrant)$\
    |^s3.* (CreateBucket|(Put|Delete)(BucketPolicy|(Bucket|Account)?PublicAccessBlock))$";

pub(crate) fn read(record: &Record<'_>) -> Option<Change> {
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
        edit: Edit {
            entity: Entity::new(kind, record.account, &name),
            kind: edit,
        },
        name,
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
) -> Option<(EntityKind, String, EditKind)> {
    let text = |key: &str| member_text(request, key).map(|text| printable(text).into_owned());
    let answer = |key: &str| {
        find_member(response, key)?
            .as_str()
            .map(|text| printable(text).into_owned())
    };
    let document = |key: &str| member(request, key).cloned().map(Into::into);
    let created = |key: &str| EditKind::Created {
        document: document(key),
        boundary: text("permissionsBoundary"),
        has_unseen_policies: operation == "CreateServiceLinkedRole",
    };
    let (key, profile, provider) = (
        || text("keyId"),
        || text("instanceProfileName"),
        || text("openIDConnectProviderArn"),
    );
    let blocks = || {
        let setting =
            |name| find_member(request, name).is_some_and(|value| value == true || value == "true");
        EditKind::BlocksPublicAccess(
            operation.starts_with("Put")
                && (setting("BlockPublicPolicy") || setting("BlockPublicAcls")),
        )
    };
    Some(match (service, operation) {
        ("organizations", "AttachPolicy" | "DetachPolicy" | "UpdatePolicy" | "MoveAccount") => (
            EntityKind::Organization,
            text("policyId").or_else(|| text("accountId"))?,
            EditKind::Other,
        ),
        ("kms", "CreateKey") => (
            EntityKind::Key,
            answer("arn").or_else(|| answer("keyId"))?,
            created("policy"),
        ),
        ("kms", "PutKeyPolicy") => (
            EntityKind::Key,
            key()?,
            EditKind::PutDocument(document("policy")),
        ),
        ("kms", "CreateGrant") => (EntityKind::Key, key()?, EditKind::Granted),
        ("kms", "DisableKey" | "CancelKeyDeletion") => (
            EntityKind::Key,
            key()?,
            EditKind::KeyState(KeyState::Disabled),
        ),
        ("kms", "EnableKey") => (
            EntityKind::Key,
            key()?,
            EditKind::KeyState(KeyState::Enabled),
        ),
        ("kms", "ScheduleKeyDeletion") => (
            EntityKind::Key,
            key()?,
            EditKind::KeyState(KeyState::PendingDeletion),
        ),
        ("kms", "DeleteKey") => (EntityKind::Key, key()?, EditKind::Deleted),
        ("kms", "CreateAlias" | "UpdateAlias") => (
            EntityKind::Alias,
            text("aliasName")?,
            EditKind::Link(text("targetKeyId")?),
        ),
        ("kms", "DeleteAlias") => (EntityKind::Alias, text("aliasName")?, EditKind::Deleted),
        ("s3", "CreateBucket") => (EntityKind::Bucket, text("bucketName")?, created("")),
        ("s3", "PutBucketPolicy") => (
            EntityKind::Bucket,
            text("bucketName")?,
            EditKind::PutDocument(document("bucketPolicy")),
        ),
        ("s3", "DeleteBucketPolicy") => (
            EntityKind::Bucket,
            text("bucketName")?,
            EditKind::DeleteDocument,
        ),
        ("s3", "PutBucketPublicAccessBlock" | "DeleteBucketPublicAccessBlock") => {
            (EntityKind::Bucket, text("bucketName")?, blocks())
        }
        (_, "PutAccountPublicAccessBlock" | "DeleteAccountPublicAccessBlock") => {
            (EntityKind::Account, "the account".into(), blocks())
        }
        ("iam", "CreateInstanceProfile") => (EntityKind::Profile, profile()?, created("")),
        ("iam", "DeleteInstanceProfile") => (EntityKind::Profile, profile()?, EditKind::Deleted),
        ("iam", "AddRoleToInstanceProfile") => (
            EntityKind::Profile,
            profile()?,
            EditKind::Link(text("roleName")?),
        ),
        ("iam", "RemoveRoleFromInstanceProfile") => (
            EntityKind::Profile,
            profile()?,
            EditKind::Unlink(text("roleName")?),
        ),
        ("iam", "CreatePolicy") => (
            EntityKind::Policy,
            text("policyName")?,
            created("policyDocument"),
        ),
        ("iam", "CreatePolicyVersion")
            if member(request, "setAsDefault")
                .is_some_and(|flag| flag == true || flag == "true") =>
        {
            (
                EntityKind::Policy,
                text("policyArn")?,
                EditKind::PutDocument(document("policyDocument")),
            )
        }
        ("iam", "SetDefaultPolicyVersion") => (
            EntityKind::Policy,
            text("policyArn")?,
            EditKind::PutDocument(None),
        ),
        ("iam", "DeletePolicy") => (EntityKind::Policy, text("policyArn")?, EditKind::Deleted),
        ("iam", "CreateOpenIDConnectProvider") => (
            EntityKind::Provider,
            answer("openIDConnectProviderArn").or_else(|| text("url"))?,
            created(""),
        ),
        ("iam", "DeleteOpenIDConnectProvider") => {
            (EntityKind::Provider, provider()?, EditKind::Deleted)
        }
        ("iam", "AddClientIDToOpenIDConnectProvider") => {
            (EntityKind::Provider, provider()?, EditKind::Granted)
        }
        ("iam", "CreateServiceLinkedRole") => (EntityKind::Role, answer("roleName")?, created("")),
        ("iam", "AddUserToGroup") => (
            EntityKind::User,
            text("userName")?,
            EditKind::Link(text("groupName")?),
        ),
        ("iam", "RemoveUserFromGroup") => (
            EntityKind::User,
            text("userName")?,
            EditKind::Unlink(text("groupName")?),
        ),
        ("iam", "CreateAccessKey") => (
            EntityKind::User,
            text("userName").or_else(|| answer("userName"))?,
            EditKind::Granted,
        ),
        ("iam", "UpdateAssumeRolePolicy") => (
            EntityKind::Role,
            text("roleName")?,
            EditKind::PutDocument(document("policyDocument")),
        ),
        ("iam", _) => {
            let kinds = [
                (EntityKind::Role, "Role", "roleName"),
                (EntityKind::User, "User", "userName"),
                (EntityKind::Group, "Group", "groupName"),
            ];
            let (kind, noun, key) = kinds
                .into_iter()
                .find(|(_, noun, _)| operation.contains(noun))?;
            let edit = match operation.split_once(noun)? {
                ("Create", "") => created("assumeRolePolicyDocument"),
                ("Delete", "") => EditKind::Deleted,
                ("Put", "Policy") => EditKind::PutInline {
                    name: text("policyName")?,
                    document: document("policyDocument"),
                },
                ("Delete", "Policy") => EditKind::DeleteInline(text("policyName")?),
                ("Attach", "Policy") => EditKind::Attach(text("policyArn")?),
                ("Detach", "Policy") => EditKind::Detach(text("policyArn")?),
                ("Put", "PermissionsBoundary") => {
                    EditKind::PutBoundary(text("permissionsBoundary")?)
                }
                ("Delete", "PermissionsBoundary") => EditKind::DeleteBoundary,
                _ => return None,
            };
            (kind, text(key)?, edit)
        }
        _ => return None,
    })
}
