//! Where a KMS key really is, and in what state.

use super::outcome::{Outcome, Proof, SILENT, Weight};
use crate::diagnose::case::Case;
use crate::model::{Arn, Confidence, Evidence, is_account_id};
use crate::trail::{Edit, Entity, Kind};

const NEEDS_OTHER_PLACES: Outcome = Outcome::Unavailable(Some(
    "the logs or a snapshot of the account and region that may hold the key",
));

/// Where KMS looked.
struct Sought<'c> {
    /// `key/ID` or `alias/NAME`.
    resource: String,
    account: &'c str,
    region: &'c str,
}

impl<'c> Sought<'c> {
    fn new(case: &'c Case<'_>) -> Option<Self> {
        let key = case.about.key.as_deref()?;
        Some(match Arn::parse(key) {
            Some(arn) => Self {
                resource: arn.resource.to_owned(),
                account: arn.account,
                region: arn.region,
            },
            None => Self {
                resource: if key.contains('/') {
                    key.to_owned()
                } else {
                    format!("key/{key}")
                },
                account: case.account(),
                region: case.symptom.facts.region.as_deref().unwrap_or_default(),
            },
        })
    }

    /// Aliases and multi-Region keys can be in several places at once.
    fn is_unique(&self) -> bool {
        self.resource.starts_with("key/") && !self.resource.starts_with("key/mrk-")
    }

    fn entity(&self) -> Entity {
        Entity::new(
            if self.resource.starts_with("alias/") {
                Kind::Alias
            } else {
                Kind::Key
            },
            self.account,
            &self.resource,
        )
    }

    /// Every ARN that the inputs show for this id or alias.
    fn places(&self, case: &Case<'_>) -> Vec<(String, Evidence)> {
        let is_it = |arn: &str| {
            Arn::parse(arn).is_some_and(|arn| arn.service == "kms" && arn.resource == self.resource)
        };
        let seen = case
            .world
            .history
            .sightings(&self.resource)
            .iter()
            .filter(|seen| is_it(&seen.arn));
        let mut places: Vec<_> = seen
            .map(|seen| (seen.arn.clone(), case.world.cite_sighting(seen)))
            .collect();
        for (id, account) in &case.world.snapshot.accounts {
            let keys = account
                .keys
                .iter()
                .filter(|(arn, key)| is_it(arn) || key.aliases.contains(&self.resource));
            let arns = keys.filter_map(|(arn, _)| {
                Some(format!("{}{}", arn.split_once("key/")?.0, self.resource))
            });
            places.extend(arns.map(|arn| {
                (
                    arn.clone(),
                    case.world.cite_file(id, &format!("{arn} exists")),
                )
            }));
        }
        places
    }
}

pub(super) fn elsewhere(case: &Case<'_>, in_other_account: bool) -> Outcome {
    let Some(sought) =
        Sought::new(case).filter(|sought| !sought.resource.starts_with("alias/aws/"))
    else {
        return SILENT;
    };
    // "Invalid arn" means that the key's own ARN was sent to another region.
    let called_in = case
        .event()
        .map(|event| event.region.as_str())
        .filter(|_| case.symptom.text.contains("Invalid arn"));
    let differences = |arn: &str| {
        let (account, region) = Arn::parse(arn).map_or(("", ""), |arn| (arn.account, arn.region));
        (
            is_account_id(sought.account) && account != sought.account,
            !sought.region.is_empty() && region != called_in.unwrap_or(sought.region),
        )
    };
    let places = sought.places(case);
    let is_here = places
        .iter()
        .any(|(arn, _)| differences(arn) == (false, false))
        && is_account_id(sought.account);
    let found = places.iter().find(|(arn, _)| {
        if in_other_account {
            differences(arn).0
        } else {
            differences(arn) == (false, true)
        }
    });
    match found.and_then(|(text, evidence)| Some((text, Arn::parse(text)?, evidence))) {
        Some((text, arn, evidence)) if sought.is_unique() || !is_here => {
            let is_sure = sought.is_unique() && !is_here && is_account_id(sought.account);
            let (weight, confidence) = if is_sure {
                (Weight::Decisive, Confidence::Confirmed)
            } else {
                (Weight::Supports, Confidence::Likely)
            };
            Proof::new(weight, confidence, [evidence.clone()])
                .with("real_key", text)
                .with("real_account", arn.account)
                .with("real_region", arn.region)
                .holds()
        }
        _ if sought.is_unique() && is_account_id(sought.account) && !places.is_empty() => {
            Outcome::Fails(format!("the key is {}", places[0].0))
        }
        _ => NEEDS_OTHER_PLACES,
    }
}

pub(super) fn absent(case: &Case<'_>) -> Outcome {
    let Some(sought) = Sought::new(case) else {
        return SILENT;
    };
    let existed = case.world.existed(&sought.entity(), case.at);
    match existed
        .change
        .filter(|change| change.account == sought.account && change.region == sought.region)
    {
        Some(change) if existed.value == Some(false) => {
            let summary = (change.time > case.at).then(|| {
                format!(
                    "{} was created only {} after the call.",
                    sought.resource,
                    change.time.after(case.at)
                )
            });
            Proof {
                summary,
                ..Proof::from_known(case, Weight::Decisive, &existed, sought.account, "")
            }
            .holds()
        }
        // The shortest wait before a scheduled deletion is seven days.
        Some(change)
            if matches!(change.edit, Edit::KeyState("PendingDeletion"))
                && case.at.0 - change.time.0 >= 7 * 86_400 =>
        {
            Proof::likely(Weight::Shows, [case.world.cite_change(change, "")]).holds()
        }
        _ => SILENT,
    }
}

pub(super) fn unusable(case: &Case<'_>) -> Outcome {
    let Some(sought) =
        Sought::new(case).filter(|_| !case.symptom.codes.iter().any(|code| code == "notfound"))
    else {
        return SILENT;
    };
    let changes = case
        .world
        .history
        .changes_to(&sought.entity())
        .rev()
        .filter(|change| change.time <= case.at);
    let logged = changes
        .filter_map(|change| {
            if let Edit::KeyState(state) = change.edit {
                Some((state, case.world.cite_change(change, "")))
            } else {
                None
            }
        })
        .next();
    let stored = || {
        let arn = format!(
            "arn:{}:kms:{}:{}:{}",
            case.about.partition, sought.region, sought.account, sought.resource
        );
        let state = case.world.stored_key(&arn)?.state.as_deref()?;
        Some((
            state,
            case.world
                .cite_file(sought.account, &format!("the key is {state}")),
        ))
    };
    match logged.or_else(stored) {
        Some(("Enabled", _)) => Outcome::Fails("the key is enabled".into()),
        Some((_, evidence)) => Proof::likely(Weight::Shows, [evidence]).holds(),
        None => SILENT,
    }
}
