//! IAM's entities, as whole lists or one by one.

use aws_sdk_iam::Client;
use aws_sdk_iam::primitives::DateTime;
use aws_sdk_iam::types::{
    AttachedPermissionsBoundary, AttachedPolicy, InstanceProfile, PolicyDetail, Role, Tag,
};
use serde_json::Value;

use super::error::{Called, OrAbsent, Remote};
use crate::model::Time;
use crate::policy::document_from;
use crate::snapshot::{Account, Identity, Listing, Profile, Provider};

pub(super) type Policies = std::collections::BTreeMap<String, Value>;

pub(super) fn document(text: &str) -> Value {
    document_from(&text.into()).unwrap_or_else(|_| text.into())
}

fn time(time: &DateTime) -> Time {
    Time(time.secs())
}

fn identity(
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
    identity: Identity,
    inline: &[PolicyDetail],
    attached: &[AttachedPolicy],
) -> Identity {
    Identity {
        policies_known: true,
        inline: inline
            .iter()
            .map(|policy| {
                (
                    policy.policy_name().unwrap_or_default().to_owned(),
                    document(policy.policy_document().unwrap_or_default()),
                )
            })
            .collect(),
        attached: attached
            .iter()
            .filter_map(|policy| policy.policy_arn.clone())
            .collect(),
        ..identity
    }
}

fn bare_role(role: &Role) -> Identity {
    Identity {
        trust: role.assume_role_policy_document().map(document),
        max_session_seconds: role.max_session_duration().map(i32::unsigned_abs),
        ..identity(
            Some(role.arn()),
            Some(role.create_date()),
            role.permissions_boundary(),
            role.tags(),
        )
    }
}

fn add_profile(account: &mut Account, profile: &InstanceProfile) {
    let role = profile.roles().first().map(|role| role.arn.clone());
    account.instance_profiles.insert(
        profile.instance_profile_name.clone(),
        Profile {
            arn: profile.arn.clone(),
            created: Some(time(profile.create_date())),
            role,
        },
    );
}

pub(super) async fn authorization_details(
    iam: &Client,
    account: &mut Account,
    policies: &mut Policies,
) -> Remote<()> {
    let mut pages = iam
        .get_account_authorization_details()
        .into_paginator()
        .send();
    while let Some(page) = pages
        .try_next()
        .await
        .called("iam:GetAccountAuthorizationDetails")?
    {
        for role in page.role_detail_list() {
            let bare = identity(
                role.arn(),
                role.create_date(),
                role.permissions_boundary(),
                role.tags(),
            );
            let whole = with_policies(
                Identity {
                    trust: role.assume_role_policy_document().map(document),
                    ..bare
                },
                role.role_policy_list(),
                role.attached_managed_policies(),
            );
            account
                .roles
                .insert(role.role_name().unwrap_or_default().into(), whole);
            role.instance_profile_list()
                .iter()
                .for_each(|profile| add_profile(account, profile));
        }
        for user in page.user_detail_list() {
            let bare = Identity {
                groups: user.group_list().to_vec(),
                ..identity(
                    user.arn(),
                    user.create_date(),
                    user.permissions_boundary(),
                    user.tags(),
                )
            };
            account.users.insert(
                user.user_name().unwrap_or_default().into(),
                with_policies(
                    bare,
                    user.user_policy_list(),
                    user.attached_managed_policies(),
                ),
            );
        }
        for group in page.group_detail_list() {
            let whole = with_policies(
                identity(group.arn(), group.create_date(), None, &[]),
                group.group_policy_list(),
                group.attached_managed_policies(),
            );
            account
                .groups
                .insert(group.group_name().unwrap_or_default().into(), whole);
        }
        for policy in page.policies() {
            let default = policy
                .policy_version_list()
                .iter()
                .find(|version| version.is_default_version);
            policies.extend(
                policy
                    .arn
                    .clone()
                    .zip(default.and_then(|version| version.document()).map(document)),
            );
        }
    }
    account.complete.extend([Listing::Roles, Listing::Users]);
    Ok(())
}

/// Adds the session limits, and the trust policies if the details were refused.
pub(super) async fn roles(iam: &Client, account: &mut Account) -> Remote<()> {
    let mut roles = iam.list_roles().into_paginator().items().send();
    while let Some(role) = roles.try_next().await.called("iam:ListRoles")? {
        let bare = bare_role(&role);
        account
            .roles
            .entry(role.role_name)
            .and_modify(|known| known.max_session_seconds = bare.max_session_seconds)
            .or_insert(bare);
    }
    account.complete.insert(Listing::Roles);
    Ok(())
}

pub(super) async fn profiles(iam: &Client, account: &mut Account) -> Remote<()> {
    let mut profiles = iam.list_instance_profiles().into_paginator().items().send();
    while let Some(profile) = profiles
        .try_next()
        .await
        .called("iam:ListInstanceProfiles")?
    {
        add_profile(account, &profile);
    }
    account.complete.insert(Listing::InstanceProfiles);
    Ok(())
}

pub(super) async fn providers(iam: &Client, account: &mut Account) -> Remote<()> {
    let list = iam
        .list_open_id_connect_providers()
        .send()
        .await
        .called("iam:ListOpenIDConnectProviders")?;
    let arns = list
        .open_id_connect_provider_list()
        .iter()
        .filter_map(|provider| provider.arn());
    account.oidc_providers.extend(arns.filter_map(|arn| {
        Some((
            arn.split_once("oidc-provider/")?.1.to_owned(),
            Provider {
                arn: arn.into(),
                audiences: None,
            },
        ))
    }));
    account.complete.insert(Listing::OidcProviders);
    for provider in account.oidc_providers.values_mut() {
        let detail = iam
            .get_open_id_connect_provider()
            .open_id_connect_provider_arn(&provider.arn)
            .send()
            .await;
        provider.audiences = detail
            .called("iam:GetOpenIDConnectProvider")?
            .client_id_list;
    }
    Ok(())
}

/// The managed policies that are attached or set as boundaries but not known yet.
pub(super) async fn missing_policies(
    iam: &Client,
    account: &Account,
    policies: &mut Policies,
) -> Remote<()> {
    let identities = account
        .roles
        .values()
        .chain(account.users.values())
        .chain(account.groups.values());
    for arn in identities.flat_map(|identity| identity.attached.iter().chain(&identity.boundary)) {
        if !policies.contains_key(arn) {
            let policy = iam
                .get_policy()
                .policy_arn(arn)
                .send()
                .await
                .called("iam:GetPolicy")?
                .policy;
            let version = iam
                .get_policy_version()
                .policy_arn(arn)
                .set_version_id(policy.and_then(|policy| policy.default_version_id));
            let version = version
                .send()
                .await
                .called("iam:GetPolicyVersion")?
                .policy_version;
            policies.extend(
                version.and_then(|version| Some((arn.clone(), document(version.document()?)))),
            );
        }
    }
    Ok(())
}

/// Roles, users and groups have the same three calls for their policies, under different names.
macro_rules! add_policies {
    ($iam:ident, $identity:ident, $key:ident = $name:expr, $list:ident $list_call:literal, $get:ident $get_call:literal, $attached:ident $attached_call:literal) => {
        for name in $iam
            .$list()
            .$key($name)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .called($list_call)?
        {
            let policy = $iam
                .$get()
                .$key($name)
                .policy_name(&name)
                .send()
                .await
                .called($get_call)?;
            $identity
                .inline
                .insert(name, document(policy.policy_document()));
        }
        let attached = $iam
            .$attached()
            .$key($name)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .called($attached_call)?;
        $identity.attached = attached
            .into_iter()
            .filter_map(|policy| policy.policy_arn)
            .collect();
    };
}

pub(super) async fn role(
    iam: &Client,
    account: &mut Account,
    name: &str,
    with_policies: bool,
) -> Remote<()> {
    let Some(role) = iam
        .get_role()
        .role_name(name)
        .send()
        .await
        .called("iam:GetRole")
        .or_absent()?
        .and_then(|answer| answer.role)
    else {
        account.absent.insert(format!("role/{name}"));
        return Ok(());
    };
    let role = account
        .roles
        .entry(name.to_owned())
        .or_insert(bare_role(&role));
    if with_policies {
        add_policies!(iam, role, role_name = name, list_role_policies "iam:ListRolePolicies", get_role_policy "iam:GetRolePolicy", list_attached_role_policies "iam:ListAttachedRolePolicies");
        role.policies_known = true;
    }
    Ok(())
}

pub(super) async fn user(iam: &Client, account: &mut Account, name: &str) -> Remote<()> {
    let Some(found) = iam
        .get_user()
        .user_name(name)
        .send()
        .await
        .called("iam:GetUser")
        .or_absent()?
        .and_then(|answer| answer.user)
    else {
        return Ok(());
    };
    let mut user = identity(
        Some(found.arn()),
        Some(found.create_date()),
        found.permissions_boundary(),
        found.tags(),
    );
    add_policies!(iam, user, user_name = name, list_user_policies "iam:ListUserPolicies", get_user_policy "iam:GetUserPolicy", list_attached_user_policies "iam:ListAttachedUserPolicies");
    for found in iam
        .list_groups_for_user()
        .user_name(name)
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .called("iam:ListGroupsForUser")?
    {
        let mut group = identity(Some(found.arn()), Some(found.create_date()), None, &[]);
        add_policies!(iam, group, group_name = found.group_name(), list_group_policies "iam:ListGroupPolicies", get_group_policy "iam:GetGroupPolicy", list_attached_group_policies "iam:ListAttachedGroupPolicies");
        user.groups.push(found.group_name.clone());
        account.groups.insert(
            found.group_name,
            Identity {
                policies_known: true,
                ..group
            },
        );
    }
    account.users.insert(
        name.to_owned(),
        Identity {
            policies_known: true,
            ..user
        },
    );
    Ok(())
}

pub(super) async fn profile(iam: &Client, account: &mut Account, name: &str) -> Remote<()> {
    let found = iam
        .get_instance_profile()
        .instance_profile_name(name)
        .send()
        .await
        .called("iam:GetInstanceProfile")
        .or_absent()?;
    if let Some(profile) = found.and_then(|answer| answer.instance_profile) {
        add_profile(account, &profile);
        return Ok(());
    }
    account.absent.insert(format!("instance-profile/{name}"));
    // The name may be a role's.
    let of_role = iam
        .list_instance_profiles_for_role()
        .role_name(name)
        .send()
        .await
        .called("iam:ListInstanceProfilesForRole")
        .or_absent()?;
    of_role
        .iter()
        .flat_map(|answer| answer.instance_profiles())
        .for_each(|profile| add_profile(account, profile));
    Ok(())
}
