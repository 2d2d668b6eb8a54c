//! Just the entities that some errors involve: seconds, where a snapshot takes minutes.

use std::collections::BTreeSet;

use super::session::{Aws, Session};
use super::state::of_account;
use super::{buckets, iam, kms, organization};
use crate::model::{Arn, is_account_id};
use crate::snapshot::{Account, Snapshot};

/// A name without an account is sought in every account.
#[derive(Debug, Default)]
pub(crate) struct Entities {
    pub callers: BTreeSet<String>,
    pub roles: BTreeSet<String>,
    pub profiles: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    pub buckets: BTreeSet<String>,
    pub providers: bool,
    /// Where to look for keys, besides the chosen regions.
    pub regions: BTreeSet<String>,
}

impl Aws {
    pub fn fetch(&self, wanted: &Entities) -> Snapshot {
        let parts = self.runtime.block_on(futures_util::future::join_all(
            self.sessions
                .iter()
                .map(|session| self.fetch_in(session, wanted)),
        ));
        let mut snapshot = Snapshot::default();
        for (session, mut part) in self.sessions.iter().zip(parts) {
            part.gaps.retain(|_| !session.is_optional);
            snapshot.merge(part);
        }
        snapshot
    }

    async fn fetch_in(&self, session: &Session, wanted: &Entities) -> Snapshot {
        let (mut account, mut policies, mut results) =
            (Account::default(), iam::Policies::new(), Vec::new());
        let client = aws_sdk_iam::Client::new(&session.config);
        let is_here = |name: &&String| {
            Arn::parse(name)
                .is_none_or(|arn| arn.account == session.account && is_account_id(arn.account))
        };
        // IAM answers a name that it would never accept with an error, which is no gap in what is known.
        let is_a_name = |name: &&str| {
            !name.is_empty()
                && name.len() <= 128
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_+=,.@-".contains(&byte))
        };
        for caller in wanted
            .callers
            .iter()
            .filter(is_here)
            .filter_map(|caller| Arn::parse(caller))
            .filter(|caller| is_a_name(&caller.name()))
        {
            results.push(match caller.kind() {
                "role" => iam::role(&client, &mut account, caller.name(), true).await,
                "user" => iam::user(&client, &mut account, caller.name()).await,
                _ => Ok(()),
            });
        }
        results.push(iam::missing_policies(&client, &account, &mut policies).await);
        for profile in wanted.profiles.iter().map(String::as_str).filter(is_a_name) {
            results.push(iam::profile(&client, &mut account, profile).await);
        }
        for role in wanted
            .roles
            .iter()
            .filter(is_here)
            .map(|role| Arn::name_of(role))
            .filter(is_a_name)
        {
            results.push(iam::role(&client, &mut account, role, false).await);
            let sibling = match role {
                "AWSControlTowerExecution" => "OrganizationAccountAccessRole",
                "OrganizationAccountAccessRole" => "AWSControlTowerExecution",
                _ => continue,
            };
            results.push(iam::role(&client, &mut account, sibling, false).await);
        }
        if wanted.providers {
            results.push(iam::providers(&client, &mut account).await);
        }
        for key in &wanted.keys {
            let arn = Arn::parse(key);
            let id = arn.map_or(key.as_str(), |arn| arn.resource.trim_start_matches("key/"));
            let regions: BTreeSet<_> = self
                .regions
                .iter()
                .chain(&wanted.regions)
                .map(String::as_str)
                .collect();
            let clients: Vec<_> = regions
                .into_iter()
                .map(|region| aws_sdk_kms::Client::new(&session.in_region(region)))
                .collect();
            for (found, result) in
                futures_util::future::join_all(clients.iter().map(|client| kms::key(client, id))).await
            {
                account.keys.extend(found);
                results.push(result);
            }
        }
        for bucket in &wanted.buckets {
            results.extend(
                buckets::buckets(&session.config, Some(bucket), &mut account)
                    .await
                    .into_iter()
                    .map(Err),
            );
        }
        if wanted
            .callers
            .iter()
            .any(|caller| caller.starts_with("arn:") && is_here(&caller))
        {
            results.push(
                organization::read(
                    self,
                    session,
                    &mut organization::Levels::new(),
                    account.organization.get_or_insert_default(),
                )
                .await,
            );
        }
        of_account(
            session,
            account,
            policies,
            results.into_iter().filter_map(Result::err).collect(),
        )
    }
}
