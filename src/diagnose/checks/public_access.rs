//! S3's Block Public Access, on the bucket or on its account.

use super::outcome::{Input, Outcome, Proof, Weight};
use crate::diagnose::case::Case;
use crate::diagnose::cite;
use crate::edit::{EditKind, Entity, EntityKind};
use crate::history::Class;
use crate::model::{Confidence, Evidence};
use crate::policy::Policy;
use crate::text::member;

pub(super) fn blocked(case: &Case<'_>) -> Outcome {
    let Some(bucket) = &case.targets.bucket else {
        return Outcome::Silent;
    };
    let confidence = match puts_a_public_policy(case) {
        Some(false) => return Outcome::Fails("the policy grants nothing to the public".into()),
        Some(true) => Confidence::Likely,
        None => Confidence::Possible,
    };
    let stored = case.state.stored_bucket(bucket);
    let account = stored
        .as_ref()
        .map_or(case.account(), |stored| stored.owner);
    let settings = [
        Setting {
            entity: Entity::new(EntityKind::Bucket, "", bucket),
            in_file: stored.and_then(|stored| stored.bucket.blocks_public_access),
            name: bucket,
        },
        Setting {
            entity: Entity::new(EntityKind::Account, account, ""),
            in_file: case
                .state
                .account(account)
                .and_then(|account| account.blocks_public_access),
            name: "the account",
        },
    ];
    match settings
        .iter()
        .find_map(|setting| setting.shown_to_block(case, account))
    {
        Some(evidence) => Proof::likely(Weight::Supports, [evidence])
            .rated(confidence)
            .holds(),
        None => Outcome::Needs(Input::Iam),
    }
}

/// `None` when the record does not hold the policy.
fn puts_a_public_policy(case: &Case<'_>) -> Option<bool> {
    let policy = Policy::parse("", member(&case.event()?.parameters, "bucketPolicy")?).ok()?;
    let allows = policy
        .statements
        .iter()
        .filter(|statement| statement.allows);
    Some(
        allows
            .flat_map(|statement| statement.principal_names())
            .any(|name| name == "*"),
    )
}

struct Setting<'s> {
    entity: Entity,
    in_file: Option<bool>,
    name: &'s str,
}

impl Setting<'_> {
    fn shown_to_block(&self, case: &Case<'_>, account: &str) -> Option<Evidence> {
        let changes = case.state.history().changes_to(&self.entity);
        if let Some(change) = changes.last(&[Class::Creation, Class::Setting], case.at) {
            return match change.edit.kind {
                EditKind::BlocksPublicAccess(true) => Some(cite::change(case.state, change)),
                EditKind::Created { .. } => Some(cite::change_with(
                    case.state,
                    change,
                    ", and new buckets block public access",
                )),
                _ => None,
            };
        }
        let text = format!("Block Public Access is on for {}", self.name);
        self.in_file?
            .then(|| cite::file(case.state, account, &text))
    }
}
