//! The SCPs and RCPs above an account.

use std::collections::HashMap;

use aws_config::SdkConfig;
use aws_sdk_organizations::Client;
use aws_sdk_organizations::types::{PolicyType, PolicyTypeStatus};

use super::error::{Called, OrAbsent, Remote};
use super::iam::document;
use super::session::{Aws, Session};
use crate::snapshot::{OrgLevel, Organization};

/// The root, five levels of units, and the account.
const MAX_LEVELS: usize = 7;

/// Accounts share their upper levels, and Organizations allows few calls a second.
pub(super) type Levels = HashMap<(String, PolicyType), OrgLevel>;

pub(super) async fn accounts(config: &SdkConfig) -> Remote<Vec<String>> {
    let pages = Client::new(config)
        .list_accounts()
        .into_paginator()
        .send()
        .try_collect()
        .await
        .called("organizations:ListAccounts")?;
    let is_active = |account: &&aws_sdk_organizations::types::Account| {
        account
            .state()
            .map(|state| state.as_str())
            .or(account.status().map(|status| status.as_str()))
            .is_none_or(|state| state == "ACTIVE")
    };
    Ok(pages
        .iter()
        .flat_map(|page| page.accounts())
        .filter(is_active)
        .filter_map(|account| account.id.clone())
        .collect())
}

/// Fills in as much as can be read.
pub(super) async fn read(
    aws: &Aws,
    session: &Session,
    known: &mut Levels,
    into: &mut Organization,
) -> Remote<()> {
    let described = Client::new(&session.config)
        .describe_organization()
        .send()
        .await
        .called("organizations:DescribeOrganization")
        .or_absent()?;
    let (id, management) = described
        .and_then(|answer| answer.organization)
        .map(|own| (own.id, own.master_account_id))
        .unwrap_or_default();
    into.id = id;
    // Neither kind binds the management account.
    if management
        .as_ref()
        .is_none_or(|management| *management == session.account)
    {
        (into.scps, into.rcps) = (Some(Vec::new()), Some(Vec::new()));
        return Ok(());
    }
    let manager = aws
        .sessions
        .iter()
        .find(|session| Some(&session.account) == management.as_ref());
    let client = Client::new(manager.map_or(&aws.ambient, |session| &session.config));
    let roots = client
        .list_roots()
        .send()
        .await
        .called("organizations:ListRoots")?;
    let mut path = vec![session.account.clone()];
    while !path[0].starts_with("r-") && path.len() < MAX_LEVELS {
        let parents = client
            .list_parents()
            .child_id(&path[0])
            .send()
            .await
            .called("organizations:ListParents")?
            .parents;
        let Some(parent) = parents.into_iter().flatten().find_map(|parent| parent.id) else {
            break;
        };
        path.insert(0, parent);
    }
    for (kind, into) in [
        (PolicyType::ServiceControlPolicy, &mut into.scps),
        (PolicyType::ResourceControlPolicy, &mut into.rcps),
    ] {
        let mut types = roots.roots().iter().flat_map(|root| root.policy_types());
        let is_enabled = types.any(|summary| {
            summary.r#type() == Some(&kind) && summary.status() == Some(&PolicyTypeStatus::Enabled)
        });
        let mut levels = Vec::new();
        for target in path.iter().filter(|_| is_enabled) {
            let key = (target.clone(), kind.clone());
            if !known.contains_key(&key) {
                known.insert(key.clone(), level(&client, target, &kind).await?);
            }
            levels.push(known[&key].clone());
        }
        *into = Some(levels);
    }
    Ok(())
}

async fn level(client: &Client, target: &str, kind: &PolicyType) -> Remote<OrgLevel> {
    let listing = client
        .list_policies_for_target()
        .target_id(target)
        .filter(kind.clone())
        .into_paginator();
    let pages = listing
        .send()
        .try_collect()
        .await
        .called("organizations:ListPoliciesForTarget")?;
    let mut level = OrgLevel {
        target: target.to_owned(),
        ..OrgLevel::default()
    };
    for summary in pages.iter().flat_map(|page| page.policies()) {
        let policy = client
            .describe_policy()
            .set_policy_id(summary.id.clone())
            .send()
            .await
            .called("organizations:DescribePolicy")?
            .policy;
        level.policies.insert(
            summary.name().unwrap_or_default().into(),
            document(
                policy
                    .as_ref()
                    .and_then(|policy| policy.content())
                    .unwrap_or_default(),
            ),
        );
    }
    Ok(level)
}
