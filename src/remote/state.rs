//! A whole snapshot of every account that the credentials reach.

use futures_util::StreamExt;

use super::error::RemoteError;
use super::session::{Aws, Session};
use super::{buckets, iam, kms, organization};
use crate::model::{Arn, Time};
use crate::snapshot::{Account, Gap, Snapshot, VERSION};
use crate::trail::Progress;

const ACCOUNTS_AT_ONCE: usize = 4;

/// One account's state, and the calls that failed while reading it.
pub(super) fn of_account(
    session: &Session,
    account: Account,
    policies: iam::Policies,
    errors: Vec<RemoteError>,
) -> Snapshot {
    let gap = |error: RemoteError| Gap {
        account: session.account.clone(),
        call: error.call.into(),
        reason: error.to_string(),
    };
    let account = Account {
        captured_at: Some(Time::now()),
        origin: format!("account {}", session.account),
        ..account
    };
    Snapshot {
        version: VERSION,
        accounts: [(session.account.clone(), account)].into(),
        policies,
        gaps: errors.into_iter().map(gap).collect(),
    }
}

impl Aws {
    /// A refused call is recorded as a gap, and the rest is still read.
    pub fn snapshot(&self, progress: &Progress) -> Snapshot {
        self.runtime.block_on(async {
            let mut snapshot = Snapshot {
                version: VERSION,
                ..Snapshot::default()
            };
            let mut parts = futures_util::stream::iter(&self.sessions)
                .map(|session| self.whole_account(session, progress))
                .buffered(ACCOUNTS_AT_ONCE);
            while let Some(part) = parts.next().await {
                part.into_iter().for_each(|part| snapshot.merge(part));
            }
            let mut levels = organization::Levels::new();
            for session in &self.sessions {
                let Some(account) = snapshot.accounts.get_mut(&session.account) else {
                    continue;
                };
                progress.announce(format!(
                    "Reading the organization's policies for {}",
                    session.account
                ));
                let result = organization::read(
                    self,
                    session,
                    &mut levels,
                    account.organization.get_or_insert_default(),
                )
                .await;
                snapshot.gaps.extend(result.err().map(|error| Gap {
                    account: session.account.clone(),
                    call: error.call.into(),
                    reason: error.to_string(),
                }));
            }
            for role in &self.unreachable {
                let account = Arn::parse(&role.path)
                    .map_or("", |arn| arn.account)
                    .to_owned();
                snapshot.gaps.push(Gap {
                    account,
                    call: "sts:AssumeRole".into(),
                    reason: role.reason.clone(),
                });
            }
            snapshot.gaps.sort();
            snapshot.gaps.dedup();
            snapshot
        })
    }

    async fn whole_account(&self, session: &Session, progress: &Progress) -> Option<Snapshot> {
        let (mut account, mut policies) = (Account::default(), iam::Policies::new());
        let client = aws_sdk_iam::Client::new(&session.config);
        progress.announce(format!("Reading IAM in {}", session.account));
        let details = iam::authorization_details(&client, &mut account, &mut policies).await;
        if session.is_optional
            && details
                .as_ref()
                .is_err_and(|error| error.code.contains("AccessDenied"))
        {
            return None;
        }
        let results = [
            details,
            iam::missing_policies(&client, &account, &mut policies).await,
            iam::roles(&client, &mut account).await,
            iam::profiles(&client, &mut account).await,
            iam::providers(&client, &mut account).await,
        ];
        let mut errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
        for region in &self.regions {
            progress.announce(format!("Reading keys in {} {region}", session.account));
            errors.extend(
                kms::keys(
                    &aws_sdk_kms::Client::new(&session.in_region(region)),
                    region,
                    &mut account,
                )
                .await,
            );
        }
        progress.announce(format!("Reading buckets in {}", session.account));
        errors.extend(buckets::buckets(&session.config, None, &mut account).await);
        Some(of_account(session, account, policies, errors))
    }
}
