//! The IAM SDK's roles, users, groups and instance profiles in the snapshot's form. No calls are
//! made here: `iam` and `iam_named` make them.

use aws_sdk_iam::primitives::DateTime;
use aws_sdk_iam::types::{
    AttachedPermissionsBoundary, AttachedPolicy, Group, GroupDetail, InstanceProfile, PolicyDetail,
    Role, RoleDetail, Tag, User, UserDetail,
};

use super::document::document;
use crate::model::Time;
use crate::snapshot::{Account, Identity, Profile};

/// With its trust policy, but no permissions.
pub(super) fn bare_role(role: &Role) -> Identity {
    let mut identity = bare(
        Some(role.arn()),
        Some(role.create_date()),
        role.permissions_boundary(),
        role.tags(),
    );
    identity.trust = role.assume_role_policy_document().map(document);
    identity.max_session_seconds = role.max_session_duration().map(i32::unsigned_abs);
    identity
}

pub(super) fn bare_user(user: &User) -> Identity {
    bare(
        Some(user.arn()),
        Some(user.create_date()),
        user.permissions_boundary(),
        user.tags(),
    )
}

pub(super) fn bare_group(group: &Group) -> Identity {
    bare(Some(group.arn()), Some(group.create_date()), None, &[])
}

pub(super) fn whole_role(role: &RoleDetail) -> Identity {
    let mut identity = bare(
        role.arn(),
        role.create_date(),
        role.permissions_boundary(),
        role.tags(),
    );
    identity.trust = role.assume_role_policy_document().map(document);
    with_policies(
        identity,
        role.role_policy_list(),
        role.attached_managed_policies(),
    )
}

pub(super) fn whole_user(user: &UserDetail) -> Identity {
    let mut identity = bare(
        user.arn(),
        user.create_date(),
        user.permissions_boundary(),
        user.tags(),
    );
    identity.groups = user.group_list().to_vec();
    with_policies(
        identity,
        user.user_policy_list(),
        user.attached_managed_policies(),
    )
}

pub(super) fn whole_group(group: &GroupDetail) -> Identity {
    let identity = bare(group.arn(), group.create_date(), None, &[]);
    with_policies(
        identity,
        group.group_policy_list(),
        group.attached_managed_policies(),
    )
}

pub(super) fn add_profile(account: &mut Account, found: &InstanceProfile) {
    let name = found.instance_profile_name.clone();
    let profile = Profile {
        arn: found.arn.clone(),
        created: Some(time(found.create_date())),
        role: found.roles().first().map(|role| role.arn.clone()),
    };
    account.instance_profiles.insert(name, profile);
}

fn bare(
    arn: Option<&str>,
    created: Option<&DateTime>,
    boundary: Option<&AttachedPermissionsBoundary>,
    tags: &[Tag],
) -> Identity {
    Identity {
        arn: arn.unwrap_or_default().to_owned(),
        created: created.map(time),
        boundary: boundary.and_then(|boundary| boundary.permissions_boundary_arn.clone()),
        tags: tags
            .iter()
            .map(|tag| (tag.key.clone(), tag.value.clone()))
            .collect(),
        ..Identity::default()
    }
}

fn with_policies(
    mut identity: Identity,
    inline: &[PolicyDetail],
    attached: &[AttachedPolicy],
) -> Identity {
    for policy in inline {
        let name = policy.policy_name().unwrap_or_default();
        let text = policy.policy_document().unwrap_or_default();
        identity.inline.insert(name.to_owned(), document(text));
    }
    identity.attached = attached
        .iter()
        .filter_map(|policy| policy.policy_arn.clone())
        .collect();
    identity.policies_known = true;
    identity
}

fn time(time: &DateTime) -> Time {
    Time(time.secs())
}
