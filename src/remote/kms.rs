//! KMS keys with their aliases, states and policies.

use aws_sdk_kms::Client;
use futures_util::StreamExt;

use super::error::{Called, OrAbsent, Remote, RemoteError};
use super::iam::document;
use super::session::CONCURRENCY;
use crate::snapshot::{Account, Key};

/// Takes an id or an alias. A key whose policy is refused is still known to exist.
pub(super) async fn key(kms: &Client, id: &str) -> (Option<(String, Key)>, Remote<()>) {
    let described = match kms
        .describe_key()
        .key_id(id)
        .send()
        .await
        .called("kms:DescribeKey")
        .or_absent()
    {
        Ok(described) => described.and_then(|answer| answer.key_metadata),
        Err(error) => return (None, Err(error)),
    };
    let Some(described) = described else {
        return (None, Ok(()));
    };
    let policy = kms
        .get_key_policy()
        .key_id(described.key_id())
        .policy_name("default")
        .send()
        .await
        .called("kms:GetKeyPolicy");
    let key = Key {
        state: described.key_state().map(|state| state.as_str().to_owned()),
        aliases: id
            .starts_with("alias/")
            .then(|| id.to_owned())
            .into_iter()
            .collect(),
        policy: policy
            .as_ref()
            .ok()
            .and_then(|answer| answer.policy())
            .map(document),
    };
    (described.arn.map(|arn| (arn, key)), policy.map(drop))
}

pub(super) async fn keys(kms: &Client, region: &str, account: &mut Account) -> Vec<RemoteError> {
    let listed = match kms
        .list_keys()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .called("kms:ListKeys")
    {
        Ok(listed) => listed,
        Err(error) => return vec![error],
    };
    account.key_regions.insert(region.to_owned());
    account.keys.extend(
        listed
            .iter()
            .filter_map(|entry| Some((entry.key_arn.clone()?, Key::default()))),
    );
    let found: Vec<_> = futures_util::stream::iter(listed.iter().filter_map(|entry| entry.key_id()))
        .map(|id| key(kms, id))
        .buffered(CONCURRENCY)
        .collect()
        .await;
    let (found, results): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    account.keys.extend(found.into_iter().flatten());
    let aliases = kms
        .list_aliases()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .called("kms:ListAliases");
    for alias in aliases.iter().flatten() {
        let target = listed
            .iter()
            .find(|entry| entry.key_id == alias.target_key_id)
            .and_then(|entry| account.keys.get_mut(entry.key_arn()?));
        target
            .into_iter()
            .for_each(|key| key.aliases.extend(alias.alias_name.clone()));
    }
    results
        .into_iter()
        .filter_map(Result::err)
        .chain(aliases.err())
        .collect()
}
