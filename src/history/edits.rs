//! Reads a successful call as the `Edit` that it made.

use serde_json::Value;

use crate::edit::{Change, Edit, EditKind, Entity, EntityKind, KeyState};
use crate::model::Arn;
use crate::policy::Document;
use crate::text::secrets::scrub_json;
use crate::text::{clean, find_member, member, member_text, printable};
use crate::trail::columns::{Call, ChangeCall};
use crate::trail::{Stamp, lenient_json};

/// The kind of entity, its name as the record wrote it, and what was done to it.
struct Reading(EntityKind, String, EditKind);

struct Logged<'l> {
    operation: &'l str,
    request: Value,
    /// These two are rarely needed, and stay text until they are.
    response: &'l str,
    listed_resources: &'l str,
}

/// `None` for a call that changes nothing that is modelled, or whose record does not say what.
pub(super) fn read_change(stamp: Stamp, call: Call<'_>, details: ChangeCall<'_>) -> Option<Change> {
    let mut request = lenient_json(details.parameters);
    scrub_json(&mut request);
    let logged = Logged {
        operation: call.operation,
        request,
        response: details.response,
        listed_resources: details.listed_resources,
    };
    let Reading(entity, name, kind) = match call.service {
        "iam" => logged.in_iam().or_else(|| logged.on_identity()),
        "kms" => logged.in_kms(),
        "organizations" => logged.in_organizations(),
        _ => logged.in_s3(),
    }?;
    Some(Change {
        edit: Edit {
            entity: Entity::new(entity, call.account_id, &name),
            kind,
        },
        name,
        time: stamp.time,
        id: stamp.id,
        operation: call.operation.into(),
        account: call.account_id.into(),
        region: call.aws_region.into(),
        actor: call.actor.into(),
        session: clean(details.session).into(),
        by_terraform: ["Terraform/", "OpenTofu/"]
            .iter()
            .any(|tool| details.user_agent.contains(tool)),
    })
}

impl Logged<'_> {
    fn text(&self, key: &str) -> Option<String> {
        Some(printable(member_text(&self.request, key)?).into())
    }

    fn flag(&self, key: &str) -> bool {
        find_member(&self.request, key).is_some_and(|value| value == true || value == "true")
    }

    fn answer(&self, key: &str) -> Option<String> {
        Some(clean(find_member(&lenient_json(self.response), key)?.as_str()?).into())
    }

    /// The first ARN of this kind under `resources`. A call that AWS itself makes has no other.
    fn listed(&self, is_wanted: fn(Arn<'_>) -> bool) -> Option<String> {
        let listed = lenient_json(self.listed_resources);
        let mut arns = listed
            .as_array()?
            .iter()
            .filter_map(|resource| member_text(resource, "ARN"));
        Some(clean(arns.find(|arn| Arn::parse(arn).is_some_and(is_wanted))?).into())
    }

    fn document(&self, key: &str) -> Option<Document> {
        Some(member(&self.request, key)?.clone().into())
    }

    fn created(&self, document: Option<Document>) -> EditKind {
        EditKind::Created {
            document,
            boundary: self.text("permissionsBoundary"),
            has_unseen_policies: self.operation == "CreateServiceLinkedRole",
        }
    }

    fn in_organizations(&self) -> Option<Reading> {
        if !matches!(
            self.operation,
            "AttachPolicy" | "DetachPolicy" | "UpdatePolicy" | "MoveAccount"
        ) {
            return None;
        }
        let name = self.text("policyId").or_else(|| self.text("accountId"))?;
        Some(Reading(EntityKind::Organization, name, EditKind::Other))
    }

    fn in_kms(&self) -> Option<Reading> {
        if self.operation.ends_with("Alias") {
            let kind = match self.operation {
                "DeleteAlias" => EditKind::Deleted,
                _ => EditKind::Link(self.text("targetKeyId")?),
            };
            return Some(Reading(EntityKind::Alias, self.text("aliasName")?, kind));
        }
        let kind = match self.operation {
            "CreateKey" => self.created(self.document("policy")),
            "PutKeyPolicy" => EditKind::PutDocument(self.document("policy")),
            "CreateGrant" => EditKind::Granted,
            "DisableKey" | "CancelKeyDeletion" => EditKind::KeyState(KeyState::Disabled),
            "EnableKey" => EditKind::KeyState(KeyState::Enabled),
            "ScheduleKeyDeletion" => EditKind::KeyState(KeyState::PendingDeletion),
            "DeleteKey" => EditKind::Deleted,
            _ => return None,
        };
        let key = self
            .text("keyId")
            .or_else(|| self.answer("arn"))
            .or_else(|| self.answer("keyId"))
            .or_else(|| self.listed(|arn| arn.kind() == "key"))?;
        Some(Reading(EntityKind::Key, key, kind))
    }

    fn in_s3(&self) -> Option<Reading> {
        let blocks = self.operation.starts_with("Put")
            && (self.flag("BlockPublicPolicy") || self.flag("BlockPublicAcls"));
        let kind = match self.operation {
            "CreateBucket" => self.created(None),
            "PutBucketPolicy" => EditKind::PutDocument(self.document("bucketPolicy")),
            "DeleteBucketPolicy" => EditKind::DeleteDocument,
            "PutBucketPublicAccessBlock" | "DeleteBucketPublicAccessBlock" => {
                EditKind::BlocksPublicAccess(blocks)
            }
            "PutAccountPublicAccessBlock" | "DeleteAccountPublicAccessBlock" => {
                return Some(Reading(
                    EntityKind::Account,
                    "the account".into(),
                    EditKind::BlocksPublicAccess(blocks),
                ));
            }
            _ => return None,
        };
        let bucket = self.text("bucketName").or_else(|| {
            let arn = self.listed(|arn| arn.service == "s3")?;
            Some(Arn::parse(&arn)?.kind().to_owned())
        })?;
        Some(Reading(EntityKind::Bucket, bucket, kind))
    }

    fn in_iam(&self) -> Option<Reading> {
        use EditKind::{Deleted, Granted, Link, PutDocument, Unlink};
        use EntityKind::{Policy, Profile, Provider, Role, User};
        const PROFILE: &str = "instanceProfileName";
        const PROVIDER: &str = "openIDConnectProviderArn";
        let (entity, name, kind) = match self.operation {
            "CreateInstanceProfile" => (Profile, self.text(PROFILE), self.created(None)),
            "DeleteInstanceProfile" => (Profile, self.text(PROFILE), Deleted),
            "AddRoleToInstanceProfile" => {
                (Profile, self.text(PROFILE), Link(self.text("roleName")?))
            }
            "RemoveRoleFromInstanceProfile" => {
                (Profile, self.text(PROFILE), Unlink(self.text("roleName")?))
            }
            "CreatePolicy" => (
                Policy,
                self.text("policyName"),
                self.created(self.document("policyDocument")),
            ),
            "CreatePolicyVersion" if self.flag("setAsDefault") => (
                Policy,
                self.text("policyArn"),
                PutDocument(self.document("policyDocument")),
            ),
            "SetDefaultPolicyVersion" => (Policy, self.text("policyArn"), PutDocument(None)),
            "DeletePolicy" => (Policy, self.text("policyArn"), Deleted),
            "CreateOpenIDConnectProvider" => (
                Provider,
                self.answer(PROVIDER).or(self.text("url")),
                self.created(None),
            ),
            "DeleteOpenIDConnectProvider" => (Provider, self.text(PROVIDER), Deleted),
            "AddClientIDToOpenIDConnectProvider" => (Provider, self.text(PROVIDER), Granted),
            "CreateServiceLinkedRole" => (Role, self.answer("roleName"), self.created(None)),
            "AddUserToGroup" => (User, self.text("userName"), Link(self.text("groupName")?)),
            "RemoveUserFromGroup" => (User, self.text("userName"), Unlink(self.text("groupName")?)),
            "CreateAccessKey" => (
                User,
                self.text("userName").or(self.answer("userName")),
                Granted,
            ),
            "UpdateAssumeRolePolicy" => (
                Role,
                self.text("roleName"),
                PutDocument(self.document("policyDocument")),
            ),
            _ => return None,
        };
        Some(Reading(entity, name?, kind))
    }

    /// The calls that are the same for roles, users and groups, such as `Attach…Policy`.
    fn on_identity(&self) -> Option<Reading> {
        let kinds = [
            (EntityKind::Role, "Role", "roleName"),
            (EntityKind::User, "User", "userName"),
            (EntityKind::Group, "Group", "groupName"),
        ];
        let (entity, noun, key) = kinds
            .into_iter()
            .find(|(_, noun, _)| self.operation.contains(noun))?;
        let kind = match self.operation.split_once(noun)? {
            ("Create", "") => self.created(self.document("assumeRolePolicyDocument")),
            ("Delete", "") => EditKind::Deleted,
            ("Put", "Policy") => EditKind::PutInline {
                name: self.text("policyName")?,
                document: self.document("policyDocument"),
            },
            ("Delete", "Policy") => EditKind::DeleteInline(self.text("policyName")?),
            ("Attach", "Policy") => EditKind::Attach(self.text("policyArn")?),
            ("Detach", "Policy") => EditKind::Detach(self.text("policyArn")?),
            ("Put", "PermissionsBoundary") => {
                EditKind::PutBoundary(self.text("permissionsBoundary")?)
            }
            ("Delete", "PermissionsBoundary") => EditKind::DeleteBoundary,
            _ => return None,
        };
        Some(Reading(entity, self.text(key)?, kind))
    }
}
